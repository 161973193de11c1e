"""Scores a dev set and fits weights, in turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from rescoring.data.results import Rescored
from rescoring.data.weights import FLAG_WEIGHTS, Weights, WeightVector
from rescoring.engine.engine import Engine
from rescoring.engine.feature_set import BUILT_IN
from rescoring.engine.settings import Settings
from rescoring.evaluation.error_rates import ErrorRate
from rescoring.evaluation.tally import Tally
from rescoring.tuning.candidates import Pool, Table
from rescoring.tuning.dev_set import DevSet
from rescoring.tuning.mwer import L2, MwerObjective
from rescoring.tuning.validation import Option, Selection, Trial, select

_MOST_FITS = 3
_SETTLED = 1.005  # a pass's errors, over those that the fit before it foresaw


@dataclass(frozen=True)
class Outcome:
    weights: Weights
    selection: Selection
    pool: Pool
    table: Table
    tally: Tally  # of the weights, on all the dev set

    @property
    def trial(self) -> Trial:
        """Only where the dev set has folds."""
        assert self.selection.trial
        return self.selection.trial

    @property
    def cross_validated(self) -> ErrorRate:
        return self.pool.score(self.table, self.trial.rows)


def search(
    dev: DevSet,
    settings: Settings,
    score: Callable[[Weights], Iterable[Rescored]],
    start: Weights | None = None,
    fits: int | None = None,
) -> Outcome:
    """Makes so many `fits`; or, with None, until a pass gives what the fit before it foresaw.

    The settings' own weights are held fixed.
    """
    engine, default = Engine(settings), settings.weights
    if engine.replaces_graph_cost(dev.source):
        default = default.updated({"old_lm_weight": 0.5} | engine.given)
    prior = Engine(replace(settings, weights=default)).given_weights(dev.source)
    pool = Pool(dev.references)
    tally = pool.add(score(start or default))
    for fit in range(1, _MOST_FITS + 1):
        table = pool.table()
        # An early fit only steers the next pass, which should still look everywhere.
        selection = _select(dev, table, engine, prior, drops=fits in (None, fit))
        weights = _weights(selection.weights, table, engine)
        vector = Engine(replace(settings, weights=weights)).weights_for(dev.source)
        totals = vector.total(table.scores)
        totals[~selection.rows] = -float("inf")
        foreseen = pool.score(table, table.choices(totals))
        if fit == fits:
            tally.rescored = foreseen
            return Outcome(weights, selection, pool, table, tally)
        outcome = Outcome(weights, selection, pool.copy(), table, pool.add(score(weights)))
        if not fits and outcome.tally.rescored.errors <= _SETTLED * foreseen.errors:
            break
    return outcome


def _select(
    dev: DevSet, table: Table, engine: Engine, prior: WeightVector, drops: bool
) -> Selection:
    features = [name for name in table.scores.extra if dev.folds or name not in BUILT_IN]
    free = [name for name in (*FLAG_WEIGHTS, *features) if name not in engine.given]
    objective = MwerObjective(table, prior, free)
    if not drops:
        return select(objective, None, {}, L2)
    options = {name: Option((name,)) for name in objective.names if name in features}
    for names in engine.sources.values():  # a source of candidates stands or falls as a whole
        is_free = names[0] in options
        options = {name: option for name, option in options.items() if name not in names}
        if is_free:
            options[names[0]] = Option(names, table.scores[names[0]] != 0)
    # Too few utterances to validate are also too few to outweigh the usual penalty.
    return select(objective, dev.folds, options, L2 if dev.folds else L2 / 10)


def _weights(fitted: WeightVector, table: Table, engine: Engine) -> Weights:
    """A feature that earned no weight keeps its default one, unless that does harm."""
    flags = fitted.flags()
    weights = {name: flags.get(name, 0.0) for name in (*FLAG_WEIGHTS, *table.scores.extra)}
    for group in engine.default_weights(fitted):
        if group.keys() <= weights.keys() and not any(map(weights.get, group)):
            tried = fitted.updated(group)
            if table.errors_under(tried) <= table.errors_under(fitted):
                fitted, weights = tried, {n: w for n, w in weights.items() if n not in group}
    return engine.settings.weights.updated(weights | engine.given)
