"""Lists in, longer lists out: each source of candidates makes offers, and one search tries them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from lmspn.arrays import batched
from rescoring.data.results import RescoredLattice, RescoredList, Widened
from rescoring.search.list_lattice import ListLattice

NEW_PATHS = 10  # of each lattice, that every term then scores

_SEARCH_BATCH = 20_000  # arcs
_BEAM = 12.0  # in nats of the LM's score

Search = Callable[[list[RescoredLattice], float | None], list[RescoredLattice]]


class Proposer(ABC):
    """Offers replacements for spans of words."""

    # The columns that it fills, with their untuned weights in nats of the total.
    terms: Mapping[str, float]

    @abstractmethod
    def propose(self, lattices: Sequence[ListLattice], recordings: Sequence[int] | None) -> None:
        """`recordings` has a number for each list, if context is carried."""


def widen(
    lists: Sequence[RescoredList],
    proposers: Sequence[Proposer],
    recordings: Sequence[int] | None,
    search: Search,
) -> list[Widened]:
    """`lists` have their weights, and the terms that only a list gives. `search` adds the rest."""
    columns = [name for proposer in proposers for name in proposer.terms]
    lattices = [ListLattice(x.input, x.terms, x.ranking, columns) for x in lists]
    for proposer in proposers:
        proposer.propose(lattices, recordings)
    tasks = ((n, lattice.lattice()) for n, lattice in enumerate(lattices) if lattice.has_new_paths)
    paths, ranking = {}, lists[0].ranking
    for some in batched(tasks, lambda task: task[1].input.size, _SEARCH_BATCH):
        results = search([x for _, x in some], _BEAM * ranking.lm_scale / ranking.unit or None)
        for (number, _), r in zip(some, results, strict=True):
            paths[number] = [r.origin[path] for path in r.paths(r.totals, NEW_PATHS)]
    return [lattice.widened(paths.get(n, [])) for n, lattice in enumerate(lattices)]
