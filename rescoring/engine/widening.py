"""Lists in, longer lists out: each plugin makes offers, and one search tries them."""

from collections.abc import Sequence

from lmspn.arrays import Ints, batched
from rescoring.data.results import RescoredLattice, Widened
from rescoring.data.scores import Scores
from rescoring.data.utterance import NBest
from rescoring.engine.engine import Engine
from rescoring.engine.lattices import score_arcs
from rescoring.engine.lists import score_lists
from rescoring.features.feature import Batch, Scope
from rescoring.search.list_lattice import ListLattice

NEW_PATHS = 10  # of each lattice, that every feature then scores

_SEARCH_BATCH = 20_000  # arcs
_BEAM = 12.0  # in nats of the LM's score


def widen(
    engine: Engine, lists: Sequence[NBest], recordings: Sequence[int] | None
) -> list[Widened]:
    """`recordings` has a number for each list, if context is carried."""
    for plugin in engine.settings.plugins:
        lists = list(map(plugin.rewritten, lists))
    results, lattices = score_lists(engine, Batch(lists), [Scope.LIST]), []
    listed = ["acoustic", "first_lm"]
    listed += [name for name, feature in engine.features.items() if feature.scope is Scope.LIST]
    for result in results:
        scores = Scores({name: result.scores[name] for name in listed if name in result.scores})
        lattices.append(ListLattice(result.input, scores, result.weights, engine.sources))
    for plugin in engine.settings.plugins:
        plugin.propose(lattices, recordings)

    paths: dict[int, list[Ints]] = {}
    tasks = ((n, lattice.lattice()) for n, lattice in enumerate(lattices) if lattice.has_new_paths)
    for batch in batched(tasks, lambda task: task[1].input.size, _SEARCH_BATCH):
        numbers, unscored = zip(*batch, strict=True)
        paths.update(zip(numbers, _best_paths(engine, list(unscored)), strict=True))
    return [lattice.widened(paths.get(n, [])) for n, lattice in enumerate(lattices)]


def _best_paths(engine: Engine, results: list[RescoredLattice]) -> list[list[Ints]]:
    """By the models of bounded context. The others score what these find."""
    needed = engine.features.needed((result.weights for result in results), Scope.ARC)
    features = {n: quick for n, f in needed.items() if (quick := engine.bounded.get(n, f))}
    weights = results[0].weights
    results = score_arcs(results, features, _BEAM * weights.lm_scale / weights.unit or None, {})
    return [[r.origin[path] for path in r.paths(r.totals, NEW_PATHS)] for r in results]
