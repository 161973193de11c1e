"""Aligns words with words, or with a graph's paths, in about linear time and memory.

Words are numbers above 0. Of the alignments with the fewest edits, the one with the fewest
substitutions is taken, as sclite does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Floats, Ints
from rescoring._native import oracle_path as native_oracle_path
from rescoring.data.graph import Graph
from rescoring.search import band

_EDIT = 1 << 20  # an edit's cost; a substitution costs 1 more


class Errors(NamedTuple):
    words: int  # of the reference
    insertions: int
    deletions: int
    substitutions: int

    @property
    def total(self) -> int:
        return self.insertions + self.deletions + self.substitutions


def count_errors(reference: Sequence[int], hypothesis: Sequence[int]) -> Errors:
    if len(reference) * len(hypothesis) <= band.EXACT_CELLS:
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
    return oracle_path(chain, np.array(reference, np.int32), np.zeros(len(arcs)), hypothesis)[1]


def oracle_path(
    graph: Graph, word: Ints, scores: Floats, target: Sequence[int]
) -> tuple[Ints, Ints]:
    """As `_native.oracle_path`. The scores only say where to look in a very large graph."""
    return native_oracle_path(
        graph, word, np.array(target, np.int32), *band.band(graph, word, scores, target)
    )
