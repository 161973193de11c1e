"""Minimum-Bayes-risk decoding, word confidences and word times."""

import numpy as np

from rescoring import _native
from rescoring.data.alignment import band, naming
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import TimedWord

_BEAM = 15.0  # a path this far behind the best has under a millionth of its probability
_MAX_ROUNDS = 20


def timed_words(result: RescoredLattice, minimum_risk: bool) -> list[TimedWord]:
    """The best path's words, or those with the fewest expected errors.

    A word's confidence is the posterior of the paths that align it to its place; paths with the
    same words add up. Times are 0 if the input has none.
    """
    result = result.within(_BEAM)
    lattice, scores = result.input, result.totals / result.ranking.unit
    times = np.zeros(lattice.graph.nodes) if lattice.times is None else lattice.times
    begins, ends = times[lattice.graph.src[result.origin]], times[lattice.graph.dst[result.origin]]
    path = result.best_path[result.word[result.best_path] != 0]
    words = result.word[path].tolist()
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        slots = np.zeros(2 * len(words) + 1, np.int32)  # with an empty slot around each word
        slots[1::2] = words
        with naming(lattice.id):
            low, high = band(result.graph, result.word, scores, words)
        found = _native.align_to_slots(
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
