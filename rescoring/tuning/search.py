"""Scores a dev set and fits weights, in turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rescoring.api.rescorer import Rescorer
from rescoring.data.results import Rescored
from rescoring.data.scores import FORMULA_WEIGHTS, WeightVector
from rescoring.engine.weighing import Weighing
from rescoring.engine.weights import Weights
from rescoring.evaluation.tally import Tally
from rescoring.features.table import BUILT_IN
from rescoring.search.list_lattice import SOURCES
from rescoring.tuning.candidates import Pool, Table
from rescoring.tuning.dev_set import DevSet
from rescoring.tuning.mwer import L2, MwerObjective
from rescoring.tuning.validation import Option, Selection, select

_MOST_FITS = 3
_SETTLED = 1.005  # a pass's errors, over those that the fit before it foresaw


@dataclass(frozen=True)
class Outcome:
    weights: Weights
    selection: Selection
    pool: Pool
    table: Table
    tally: Tally  # of the weights, on all the dev set


def search(
    dev: DevSet,
    score: Callable[[Weights], Iterable[Rescored]],
    rescorer: Rescorer,
    fixed: Weights,
    start: Weights | None = None,
    fits: int | None = None,
) -> Outcome:
    """Makes so many `fits`; or, with None, until a pass gives what the fit before it foresaw."""

    def weighing(weights: Weights) -> Weighing:
        return Weighing(weights, rescorer.terms, rescorer.proposers)

    default = fixed
    if rescorer.replaces_graph_cost(dev.source):
        default = fixed.with_weights({"old_lm_weight": 0.5} | fixed.given())
    pool = Pool(dev.references)
    tally = pool.add(score(start or default))
    for fit in range(1, _MOST_FITS + 1):
        table = pool.table()
        # An early fit only steers the next pass, which should still look everywhere.
        drops = fits in (None, fit)
        selection = _select(dev, table, weighing(default).formula(dev.source), fixed, drops)
        weights = _weights(selection.ranking, table, rescorer.weighing, fixed)
        totals = weighing(weights).ranking(dev.source).total(table.terms)
        totals[~selection.rows] = -float("inf")
        foreseen = pool.score(table, table.choices(totals))
        if fit == fits:
            tally.rescored = foreseen
            return Outcome(weights, selection, pool, table, tally)
        outcome = Outcome(weights, selection, pool.copy(), table, pool.add(score(weights)))
        if not fits and outcome.tally.rescored.sum.total <= _SETTLED * foreseen.sum.total:
            break
    return outcome


def _select(
    dev: DevSet, table: Table, default: WeightVector, fixed: Weights, drops: bool
) -> Selection:
    terms = [name for name in table.terms.extra if dev.folds or name not in BUILT_IN]
    free = [name for name in (*FORMULA_WEIGHTS, *terms) if name not in fixed.given()]
    problem = MwerObjective(table, default, free)
    if not drops:
        return select(problem, None, {}, L2)
    alone, options = [name for name in problem.names if name in terms], {}
    for names in SOURCES.values():
        if names[0] in alone:
            options[names[0]] = Option(names, table.terms[names[0]] != 0)
        alone = [name for name in alone if name not in names]
    # Too few utterances to validate are also too few to outweigh the usual penalty.
    return select(
        problem,
        dev.folds,
        {name: Option((name,)) for name in alone} | options,
        L2 if dev.folds else L2 / 10,
    )


def _weights(ranking: WeightVector, table: Table, weighing: Weighing, fixed: Weights) -> Weights:
    """A term that earned no weight keeps its default one, unless that does harm."""
    weights = {name: ranking.weight(name) for name in (*FORMULA_WEIGHTS, *table.terms.extra)}
    for group in weighing.defaults(ranking):
        if group.keys() <= weights.keys() and not any(map(weights.get, group)):
            tried = ranking.with_weights(group)
            if table.errors_under(tried) <= table.errors_under(ranking):
                ranking, weights = tried, {n: w for n, w in weights.items() if n not in group}
    return fixed.with_weights(weights | fixed.given())
