"""Minimum-Bayes-risk (MBR) decoding, word confidences and word times."""

import numpy as np

from lmspn.arrays import Ints
from lmspn.errors import naming
from rescoring._native import align_to_slots, oracle_path
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import TimedWord
from rescoring.search.band import band

_BEAM = 15.0  # a path this far behind the best has under a millionth of its probability
_MAX_ROUNDS = 20


def timed_words(result: RescoredLattice, minimum_risk: bool) -> list[TimedWord]:
    """The best path's words, or those with the fewest expected errors.

    A word's confidence is the posterior of the paths that align it to its place; paths with the
    same words add up. Times are 0 if the input has none.
    """
    lattice = result.input
    if lattice.confidences is None:
        return _aligned_words(result, minimum_risk)
    arcs = chosen_path(result, minimum_risk)
    arcs = arcs[lattice.word[arcs] != 0]
    words = [lattice.words[word] for word in lattice.word[arcs].tolist()]
    begins, ends = lattice.spans(arcs)
    confidences = lattice.confidences[arcs].tolist()
    return list(map(TimedWord, words, begins.tolist(), ends.tolist(), confidences))


def chosen_path(result: RescoredLattice, minimum_risk: bool) -> Ints:
    """The input's arcs. The words stay a path, so that each keeps the input's own confidence."""
    if not minimum_risk:
        return result.origin[result.best_path]
    lattice = result.input
    number = {word: place for place, word in enumerate(lattice.words)}
    words = [number[word.word] for word in _aligned_words(result, True)]
    with naming(lattice.id):
        limits = band(lattice.graph, lattice.word, lattice.first_pass_scores, words)
    return oracle_path(lattice.graph, lattice.word, np.array(words, np.int32), *limits)[0]


def _aligned_words(result: RescoredLattice, minimum_risk: bool) -> list[TimedWord]:
    result = result.within(_BEAM)
    lattice, scores = result.input, result.totals / result.weights.unit
    begins, ends = lattice.spans(result.origin)
    path = result.best_path[result.word[result.best_path] != 0]
    words = result.word[path].tolist()
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        slots = np.zeros(2 * len(words) + 1, np.int32)  # with an empty slot around each word
        slots[1::2] = words
        with naming(lattice.id):
            low, high = band(result.graph, result.word, scores, words)
        found = align_to_slots(
            result.graph, scores, result.word, begins, ends, slots, 2 * low, 2 * high + 1
        )
        likeliest = [
            _likeliest(slot, word) for slot, word in zip(found, slots.tolist(), strict=True)
        ]
        if not (minimum_risk and rounds_left) or likeliest == slots.tolist():
            break
        words = [word for word in likeliest if word]

    timed: list[TimedWord] = []
    for place, (word, slot) in enumerate(zip(words, found[1::2], strict=True)):
        confidence, begin, end = slot.get(word, (0.0, 0.0, 0.0))
        if not minimum_risk:
            begin, end = begins[path[place]], ends[path[place]]
        begin = max(begin, timed[-1].end if timed else 0.0)
        timed.append(TimedWord(lattice.words[word], begin, max(begin, end), min(confidence, 1.0)))
    return timed


def _likeliest(slot: dict[int, tuple[float, float, float]], current: int) -> int:
    return max(slot, key=lambda word: (slot[word][0], word == current))
