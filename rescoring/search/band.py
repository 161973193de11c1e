"""Where to look when a graph's paths are aligned with words, so that the cost stays linear."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from rescoring._native import best_paths, between_anchors
from rescoring.data.graph import Graph

MAX_WORDS = 1_000_000  # of one text
MAX_CELLS = 1_000_000_000  # a byte each, or two for MBR
EXACT_CELLS = 10_000_000  # arcs times words; a larger table is filled only near a guiding path
MIN_MARGIN = 32  # words on either side of the guide

_MAX_GUIDES = 200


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
        [path] = best_paths(graph, scores, word, 1)
        new = anchors[graph.dst[path]] < 0
        anchors[graph.dst[path[new]]] = _progress(word[path], target)[new]
        before, after = between_anchors(graph, anchors)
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
