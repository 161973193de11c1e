"""Whether an utterance is like a dev set, judged by itself alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from statistics import NormalDist, fmean, pstdev

from lmspn.errors import LmspnError
from lmspn.text.language import rarity_for
from lmspn.text.words import keys_of, keys_of_all

_UNSTORED = 0.3  # sightings of a word that is not stored, as it was seen once at most
_ANY_LENGTH = NormalDist(2.5, 0.8)  # of ln (words + 1), in speech of any kind
_LEAST_SPREAD = 0.3
_SHORT = -3.0  # nats
_FEW, _OWED = 5, 0.6
_OF_NUMBERS = 3.0  # nats at most: wordfreq's text has them in digits, so any speech has too many
_SAMPLE = 400  # words, by which the language is told


def lengths_of(sentences: Iterable[Sequence[str]]) -> tuple[float, float]:
    """The mean and spread of the ln of their lengths."""
    logs = [math.log(len(keys_of_all(words)) + 1) for words in sentences] or [0.0]
    return round(fmean(logs), 1), round(max(pstdev(logs), _LEAST_SPREAD), 1)


class InDomainScorer:
    def __init__(self, counts: Mapping[str, float], total: float, lengths: Sequence[float]) -> None:
        """The dev set's stored words, of `total` in all."""
        self._counts: dict[str, float] = defaultdict(float)
        for word, count in counts.items():
            for key in keys_of(word):
                self._counts[key] += count
        self._total, self._lengths = total, NormalDist(*lengths)
        step = sum(self._counts.values()) / _SAMPLE
        self.rarity = rarity_for([k for k, n in self._counts.items() for _ in range(int(n / step))])
        # A narrow dev set's words are each very telling, so a few of them would carry a long
        # utterance from elsewhere. Each further word owes some nats.
        typical = sum(n * self._of_word(key) for key, n in self._counts.items()) / max(total, 1)
        self._owed = _OWED * max(typical - 1, 0)

    def evidence(self, words: Sequence[str]) -> float:
        """In nats: how much likelier the words are in the dev set than in everyday language."""
        heard = keys_of_all(words)
        length = math.log(len(heard) + 1)
        evidence = 2 * (_density(self._lengths, length) - _density(_ANY_LENGTH, length))
        if length < self._lengths.mean:  # every kind of speech has some short utterances
            evidence = max(evidence, _SHORT)
        numbers = _number_words(self.rarity.language)
        of_numbers = sum(max(self._of_word(key), 0) for key in heard if key in numbers)
        evidence += sum(map(self._of_word, heard)) - max(of_numbers - _OF_NUMBERS, 0)
        return evidence - self._owed * max(len(heard) - _FEW, 0)

    def _of_word(self, key: str) -> float:
        expected = self._total * math.exp(-self.rarity[key])
        seen = self._counts.get(key) or min(expected, _UNSTORED)
        return math.log((seen + 1) / (expected + 1))


@cache
def _number_words(language: str | None) -> frozenset[str]:
    from lmspn.text.preparation.number_words import NumberWords, UnsureError

    try:
        say = NumberWords(language or "").whole
        texts = [say(str(number)) for number in (*range(101), 10**3, 10**6, 10**9)]
    except (LmspnError, UnsureError):
        return frozenset()
    return frozenset(keys_of_all(" ".join(texts).split()))


def _density(normal: NormalDist, value: float) -> float:
    return -(normal.zscore(value) ** 2) / 2 - math.log(normal.stdev)
