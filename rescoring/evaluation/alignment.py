"""Aligns words with words, or with a graph's paths, in about linear time and memory.

Words are numbers above 0. Of the alignments with the fewest edits, the one with the fewest
substitutions is taken, as sclite does.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from rescoring import _native
from rescoring.data.graph import Graph

MAX_WORDS = 1_000_000  # of one text
MAX_CELLS = 1_000_000_000  # a byte each, or two for a consensus
EXACT_CELLS = 10_000_000  # arcs times words; a larger table is filled only near a guiding path
MIN_MARGIN = 32  # words on either side of the guide

_MAX_GUIDES = 200
_EDIT = 1 << 20  # an edit's cost; a substitution costs 1 more


class Errors(NamedTuple):
    words: int  # of the reference
    insertions: int
    deletions: int
    substitutions: int

    @property
    def total(self) -> int:
        return self.insertions + self.deletions + self.substitutions


@contextmanager
def naming(id: str) -> Iterator[None]:
    """Says which utterance is past a limit."""
    try:
        yield
    except LmspnError as error:
        raise LmspnError(f"{id}: {error}") from None


def count_errors(reference: Sequence[int], hypothesis: Sequence[int]) -> Errors:
    if len(reference) * len(hypothesis) <= EXACT_CELLS:
        cost = Levenshtein.distance(reference, hypothesis, weights=(_EDIT, _EDIT, _EDIT + 1))
        edits, substitutions = divmod(cost, _EDIT)
        insertions = (edits - substitutions + len(hypothesis) - len(reference)) // 2
        return Errors(len(reference), insertions, edits - substitutions - insertions, substitutions)
    places = partners(reference, hypothesis)
    paired = places >= 0
    wrong = np.array(reference)[paired] != np.array(hypothesis)[places[paired]]
    pairs = int(paired.sum())
    return Errors(len(reference), len(hypothesis) - pairs, len(reference) - pairs, int(wrong.sum()))


def partners(reference: Sequence[int], hypothesis: Sequence[int]) -> Ints:
    """For each reference word, the place of the hypothesis word that it faces, or -1."""
    arcs = np.arange(len(reference))
    chain = Graph(len(arcs) + 1, arcs, arcs + 1)
    return closest_path(chain, np.array(reference, np.int32), np.zeros(len(arcs)), hypothesis)[1]


def closest_path(
    graph: Graph, word: Ints, scores: Floats, target: Sequence[int]
) -> tuple[Ints, Ints]:
    """As `_native.closest_path`. The scores only say where to look in a very large graph."""
    return _native.closest_path(
        graph, word, np.array(target, np.int32), *band(graph, word, scores, target)
    )


def band(graph: Graph, word: Ints, scores: Floats, target: Sequence[int]) -> tuple[Ints, Ints]:
    """The fewest and the most target words that the paths into each node may be aligned with.

    The best path is aligned with the target. Any other node lies between the last node of that
    path that leads to it and the first that it leads to. Where paths stay apart for long, as
    those of a list do, more of them are aligned.
    """
    length, margin = len(target), max(MIN_MARGIN, EXACT_CELLS // max(len(word), 1) // 2)
    if len(word) * length <= EXACT_CELLS:
        return np.zeros(graph.nodes, np.int32), np.full(graph.nodes, length, np.int32)
    anchors = np.full(graph.nodes, -1, np.int32)
    anchors[0], anchors[-1] = 0, length
    for _ in range(_MAX_GUIDES):
        [path] = _native.best_paths(graph, scores, word, 1)
        new = anchors[graph.dst[path]] < 0
        anchors[graph.dst[path[new]]] = _progress(word[path], target)[new]
        before, after = _native.between_anchors(graph, anchors)
        scores = np.abs(after - before)[graph.dst].astype(float)
        if scores.mean() <= margin or not new.any():
            break
    low = np.maximum(np.minimum(before, after) - margin, 0)
    high = np.minimum(np.maximum(before, after) + margin, length)
    if (high[graph.dst] - low[graph.src] + 1).sum(dtype=np.int64) > MAX_CELLS:
        raise LmspnError("the utterance is too large to align. Split it, or give --beam.")
    return low, high


def _progress(word: Ints, target: Sequence[int]) -> Ints:
    """How many target words are used up after each arc of a path."""
    words = word[word > 0].tolist()
    if max(len(words), len(target)) > MAX_WORDS:
        raise LmspnError(f"the text exceeds {MAX_WORDS:,} words or characters. Split it.")
    steps = np.ones(len(words) + 1, np.int32)
    steps[0] = 0
    # With a hint, RapidFuzz's time follows the errors instead of the lengths' product.
    for edit in Levenshtein.editops(words, target, score_hint=64):
        if edit.tag == "insert":
            steps[edit.src_pos] += 1
        elif edit.tag == "delete":
            steps[edit.src_pos + 1] -= 1
    return np.cumsum(steps)[np.cumsum(word > 0)]
