"""The features that judge corrected candidates."""

from collections import Counter
from collections.abc import Callable
from typing import cast

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lmspn.arrays import Floats
from rescoring.data.results import OTHER_HYPOTHESIS, Widened
from rescoring.data.utterance import NBest
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.search.list_lattice import MAX_HYPOTHESES, aligned

SOURCES = {
    OTHER_HYPOTHESIS: ("correction_recombined",),
    "edit": ("correction_edits", "correction_edit_odds"),
    "spelling": (
        "correction_spellings",
        "correction_letter_odds",
        "correction_distance",  # letter edits for each letter
        "correction_certainty",  # the share of the hypotheses that have the word replaced
        "correction_known",  # a model knows that word
    ),
}
CHANGED = "correction_changed"


class _OfList(Feature):
    def __init__(self, scope: Scope, of_list: Callable[[NBest], Floats]) -> None:
        self.scope, self._of_list = scope, of_list

    def of_lists(self, batch: Batch) -> Floats:
        return np.concatenate(list(map(self._of_list, batch.lists)))


def _support(nbest: NBest) -> Floats:
    """ln of the share of the hypotheses that agree, slot by slot."""
    rows, slots = aligned(nbest)
    counts = [[slot.count(words) for words in slot] for slot in slots if len(set(slot)) > 1]
    support = np.log(np.reshape(counts, (-1, len(rows))) / len(rows)).sum(0)
    column = np.full(len(nbest.hypotheses), support.min())
    column[rows] = support
    return column


def _risk(nbest: NBest) -> Floats:
    """The word edits to the list's own hypotheses, on average."""
    listed = nbest.hypotheses[: min(cast(Widened, nbest).listed, MAX_HYPOTHESES)]
    voters = Counter(map(tuple, listed))
    distances = cdist(nbest.hypotheses, list(voters), scorer=Levenshtein.distance)
    return np.average(distances, axis=1, weights=list(voters.values()))


def _changed(nbest: NBest) -> Floats:
    """The word edits to the first pass."""
    return np.array([Levenshtein.distance(h, nbest.first_pass()) for h in nbest.hypotheses], float)


FEATURES = {
    "correction_support": _OfList(Scope.LIST, _support),
    "correction_risk": _OfList(Scope.SENTENCE, _risk),
    CHANGED: _OfList(Scope.SENTENCE, _changed),
}
