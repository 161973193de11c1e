"""Makes fitted corrections wary: of changing what is right, and of speech from elsewhere."""

from dataclasses import replace

import numpy as np

from lmspn.arrays import Bools, Floats, Ints, starts_of
from rescoring.corrections.features import CHANGED
from rescoring.data.weights import WeightVector
from rescoring.tuning.search import Outcome
from rescoring.tuning.validation import Folds

_LEFT_ALONE = 0.98  # of the dev set's correct first passes

# The least and most evidence of likeness to ask for, in nats, and what that may cost the dev set,
# in standard errors. Other speech seldom passes for a dev set whose median is above _DISTINCT.
_USUALLY, _IF_DISTINCT, _DISTINCT = (0.0, 6.0, 0.75), (-1.0, 3.0, 0.25), 10.0
_OF_GAIN = 0.2  # nor may it cost more than this share


def priced(outcome: Outcome, folds: Folds) -> Outcome:
    """With a price on each changed word, which spares correct transcripts and adds no errors."""
    table, selection = outcome.table, outcome.selection
    firsts, changed = starts_of(table.counts), table.scores[CHANGED]

    def choices(weights: WeightVector, judged: Bools) -> tuple[float, Ints]:
        totals = np.where(selection.rows, weights.total(table.scores), -np.inf)
        kept = np.maximum.reduceat(np.where(changed == 0, totals, -1e30), firsts)
        leads = (totals - np.repeat(kept, table.counts)) / np.maximum(changed, 1)
        leads = np.maximum.reduceat(leads, firsts)[judged & (table.errors[firsts] == 0)]
        most = max(float(np.quantile(leads, _LEFT_ALONE)), 0.0) if len(leads) else 0.0
        tried = [(x, table.choices(totals - x * changed)) for x in (most, most / 2, most / 4, 0.0)]
        errors = [table.errors[rows[judged]].sum() for _, rows in tried]
        return next(x for x, count in zip(tried, errors, strict=True) if count <= errors[-1])

    if not (scale := selection.weights.lm_scale):
        return outcome
    price, _ = choices(selection.weights, np.ones(len(firsts), bool))
    by_fold = [
        choices(fitted, folds.fold != n)[1] for n, fitted in enumerate(selection.fold_weights)
    ]
    weights = outcome.weights.updated({CHANGED: float(f"{0 - price / scale:.4g}")})
    return _choosing(replace(outcome, weights=weights), np.choose(folds.fold, by_fold))


def confined(outcome: Outcome, folds: Folds, evidence: Floats) -> tuple[float, Outcome]:
    """The most evidence of likeness that half the dev set has, and that costs it little."""
    table, trial = outcome.table, outcome.trial
    firsts = starts_of(table.counts)
    gains = table.errors[firsts] - trial.errors
    median = np.floor(2 * np.median(evidence)) / 2
    floor, most, cost = _IF_DISTINCT if median > _DISTINCT else _USUALLY
    tried = np.arange(min(most, median), floor, -0.5)
    allowed = min(cost * folds.standard_error(trial.errors), _OF_GAIN * gains.sum())
    least = float(next((x for x in tried if gains[evidence < x].sum() <= allowed), floor))
    totals = WeightVector.of_flags(
        outcome.selection.weights.flags() | outcome.weights.given()
    ).total(table.scores)
    rows = table.choices(np.where(outcome.selection.rows, totals, -np.inf))
    outcome.tally.rescored = outcome.pool.score(table, np.where(evidence >= least, rows, firsts))
    return least, _choosing(outcome, np.where(evidence >= least, trial.rows, firsts))


def _choosing(outcome: Outcome, rows: Ints) -> Outcome:
    """As if these rows had been chosen out of fold."""
    selection, errors = outcome.selection, outcome.table.errors[rows]
    shift = (
        errors - outcome.trial.errors
    )  # so that each feature is still credited with its own gain
    without = {name: replace(x, errors=x.errors + shift) for name, x in selection.without.items()}
    trial = replace(outcome.trial, rows=rows, errors=errors)
    return replace(outcome, selection=replace(selection, trial=trial, without=without))
