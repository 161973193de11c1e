"""Makes fitted corrections wary of changing what is right."""

from dataclasses import replace

import numpy as np

from lmspn.arrays import Bools, Ints, starts_of
from rescoring.corrections.features import CHANGED
from rescoring.data.weights import WeightVector
from rescoring.tuning.search import Outcome
from rescoring.tuning.validation import Folds

_LEFT_ALONE = 0.98  # of the dev set's correct first passes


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
    vector = WeightVector.of_flags(selection.weights.flags() | weights.given())
    rows = table.choices(np.where(selection.rows, vector.total(table.scores), -np.inf))
    outcome.tally.rescored = outcome.pool.score(table, rows)
    return _choosing(replace(outcome, weights=weights), np.choose(folds.fold, by_fold))


def _choosing(outcome: Outcome, rows: Ints) -> Outcome:
    """As if these rows had been chosen out of fold."""
    selection, errors = outcome.selection, outcome.table.errors[rows]
    shift = (
        errors - outcome.trial.errors
    )  # so that each feature is still credited with its own gain
    without = {name: replace(x, errors=x.errors + shift) for name, x in selection.without.items()}
    trial = replace(outcome.trial, rows=rows, errors=errors)
    return replace(outcome, selection=replace(selection, trial=trial, without=without))
