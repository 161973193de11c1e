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

class Lexicon:
    """Each word of the text ends in a zero. Those above `least_counted` teach it to spell."""

    def __init__(self, text: str, logprobs: Floats, least_counted: float, /) -> None: ...

class Tokens:
    """By column: (its kind, the letters that it writes, the lexicon's letter for each)."""

    def __init__(self, rows: list[tuple[int, str, str]], /) -> None: ...

def likely_columns(logits: Floats, beam: float, most: int, /) -> tuple[Ints, Ints, Floats]:
    """(how many each frame has, the columns, their probabilities), the likeliest first."""

def ctc_lattice(
    counts: Ints,
    columns: Ints,
    probabilities: Floats,
    tokens: Tokens,
    words: Lexicon,
    glossary: Lexicon,
    weights: tuple[float, float, float, float],
    limits: tuple[float, float, int],
    merges: bool,
    /,
) -> tuple[list[str], Ints, Ints, Ints, Floats, Floats, Ints, Ints, Ints]:
    """(labels, src, dst, label, acoustic, lm, each node's frame, each arc's first and end frame).

    `weights` are the scale, the word bonus, and the log probabilities of an unlisted word and of
    the sentence end. `limits` are the beams of the search and of the lattice, and the most states.
    Unless it `merges` nodes, the paths of one text add up to exactly its CTC probability.
    """

def expand_on_ngrams(
    graph: Graph,
    words: Ints,
    fixed: Floats,
    mixing: tuple[Floats, Floats],
    tokens: list[tuple[str, ...]],
    log_shares: Floats,
    kenlm: tuple[object, object, object],
    weight: float,
    beam: float,
    /,
) -> tuple[int, Ints, Ints, Ints, Floats]:
    """(nodes, src, dst, the arc that each copies, its log probability), as `expand` gives them.

    A word is an index into `tokens` and `log_shares`, or -1. `kenlm` is a model's BaseScore, the
    class of states, and the first state. The beam is among the paths into one node.
    """
