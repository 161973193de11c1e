"""Scores are per arc and higher is better. Word 0 is no word. A path is an array of arcs."""

from lmspn.arrays import Floats, Ints
from rescoring.graph import Graph

def sort_graph(graph: Graph, start: int, end: int, /) -> tuple[Ints, Ints] | None:
    """The nodes and arcs on paths from start to end, in topological order; None for a cycle."""

def best_from_start(graph: Graph, scores: Floats, /) -> Floats: ...
def best_to_end(graph: Graph, scores: Floats, /) -> Floats: ...
def best_paths(graph: Graph, scores: Floats, words: Ints, count: int, /) -> list[Ints]:
    """The best path of each of the `count` best distinct word sequences, best first."""

def closest_path(graph: Graph, words: Ints, target: Ints, /) -> Ints:
    """The path with the least edit distance to the target."""

def align_to_slots(
    graph: Graph, scores: Floats, words: Ints, begins: Floats, ends: Floats, slots: Ints, /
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
