"""Acyclic graphs as arrays of arcs."""

from dataclasses import dataclass

import numpy as np

from lmspn.arrays import Bools, Floats, Ints, starts_of
from rescoring._native import best_from_start, best_to_end, sort_graph


@dataclass(frozen=True)
class Graph:
    """Once sorted: every path runs from node 0 to the last node through rising numbers, and the
    arcs into a node come before the arcs out of it."""

    nodes: int
    src: Ints
    dst: Ints

    @classmethod
    def of_paths(cls, lengths: Ints) -> "Graph":
        """Paths of so many arcs, one after another, that share only their ends."""
        src = np.arange(lengths.sum()) - np.repeat(np.arange(len(lengths)), lengths)
        dst, nodes = src + 1, len(src) - len(lengths) + 2
        src[starts_of(lengths)], dst[np.cumsum(lengths) - 1] = 0, nodes - 1
        return cls(nodes, src, dst)

    def sorted(self, start: int, end: int) -> "tuple[Graph, Ints, Ints] | None":
        """(the sorted graph without dead ends, its nodes' old numbers, its arcs' old numbers).

        None if a path has a cycle.
        """
        if (order := sort_graph(self, start, end)) is None:
            return None
        nodes, arcs = order
        number = np.empty(self.nodes, np.int32)
        number[nodes] = np.arange(len(nodes))
        return Graph(len(nodes), number[self.src[arcs]], number[self.dst[arcs]]), nodes, arcs

    def only(self, kept: Bools) -> "tuple[Graph, Ints]":
        """(the paths that use only kept arcs, their arcs' old numbers)."""
        arcs = np.flatnonzero(kept)
        result = Graph(self.nodes, self.src[arcs], self.dst[arcs]).sorted(0, self.nodes - 1)
        assert result is not None
        return result[0], arcs[result[2]]

    def within(self, beam: float, scores: Floats) -> "tuple[Graph, Ints]":
        """As `only`, for the arcs whose best path is within `beam` of the best of all."""
        before, after = best_from_start(self, scores), best_to_end(self, scores)
        rounding = 1e-9 * abs(after[0]) + 1e-9
        return self.only(before[self.src] + scores + after[self.dst] >= after[0] - beam - rounding)

    def levels(self) -> Ints:
        """The most arcs on any path to each node."""
        return best_from_start(self, np.ones(len(self.src))).astype(np.int32)

    @property
    def is_final(self) -> Bools:
        """Which arcs enter the last node."""
        return self.dst == self.nodes - 1
