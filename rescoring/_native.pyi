"""Scores are per arc and higher is better. Word 0 is no word. A path is an array of arcs."""

from typing import Protocol

from lmspn.arrays import Floats, Ints

class Graph(Protocol):
    @property
    def nodes(self) -> int: ...
    @property
    def src(self) -> Ints: ...
    @property
    def dst(self) -> Ints: ...

def sort_graph(graph: Graph, start: int, end: int, /) -> tuple[Ints, Ints] | None:
    """The nodes and arcs on paths from start to end, in topological order; None for a cycle."""

def best_from_start(graph: Graph, scores: Floats, /) -> Floats: ...
def best_to_end(graph: Graph, scores: Floats, /) -> Floats: ...
def best_paths(graph: Graph, scores: Floats, words: Ints, count: int, /) -> list[Ints]:
    """The best path of each of the `count` best distinct word sequences, best first."""

def between_anchors(graph: Graph, anchors: Ints, /) -> tuple[Ints, Ints]:
    """For each node, the greatest anchor on a path to it, and the least on a path from it.

    A node's anchor is a number, or -1 for none.
    """

def oracle_path(
    graph: Graph, words: Ints, target: Ints, low: Ints, high: Ints, /
) -> tuple[Ints, Ints]:
    """The path with the fewest edits to the target, then the fewest substitutions; and for each
    of its arcs, the place of the target word that it faces, or -1.

    The paths into a node face from `low` to `high` target words; neither may fall along an arc.
    Word -1 is no word too, but loses a tie with a substitution.
    """

def align_to_slots(
    graph: Graph,
    scores: Floats,
    words: Ints,
    begins: Floats,
    ends: Floats,
    slots: Ints,
    low: Ints,
    high: Ints,
    /,
) -> list[dict[int, tuple[float, float, float]]]:
    """For each slot of a hypothesis, the words that align to it: (posterior, begin, end)."""

def read_states(
    data: bytes, states: int, compact: bool, doubles: bool, max_arcs: int, /
) -> tuple[int, Ints, Ints, Ints, Floats, Floats, Ints, Ints] | None:
    """(bytes used, src, dst, word, graph cost, acoustic cost, frame counts, frames).

    Final weights become arcs to node `states`. None if the data ends too soon.
    """

def write_states(
    graph: Graph,
    words: Ints,
    graph_costs: Floats,
    acoustic_costs: Floats,
    frame_starts: Ints,
    frame_counts: Ints,
    frames: Ints,
    /,
) -> bytes:
    """A CompactLattice's states. Arcs to the last node become final weights."""
