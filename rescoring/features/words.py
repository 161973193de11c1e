"""Features that add up a number for each word, whatever its neighbours."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import filterfalse

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.words import UNSPACED, spoken
from rescoring.data.results import RescoredLattice
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.features.spelling import Speller

_UNKNOWN_LETTER = 0.5  # nats, in a baseline, so that a model does not favour unknown words
_REMEMBERED = 1 << 18  # labels


@lru_cache(maxsize=_REMEMBERED)
def is_word(label: str) -> bool:
    return bool(spoken(label))


@lru_cache(maxsize=_REMEMBERED)
def length_of(label: str) -> int:
    """In words; in a script without spaces, each character is one."""
    return is_word(label) and (len(UNSPACED.findall(label)) or 1)


class WordFeature(Feature):
    scope = Scope.ARC

    def __init__(self, of_labels: Callable[[Sequence[str]], Floats]) -> None:
        self.of_labels = of_labels

    @classmethod
    def each(cls, value_of: Callable[[str], float]) -> "WordFeature":
        return cls(lambda labels: np.fromiter(map(value_of, labels), float, len(labels)))

    def of_lists(self, batch: Batch) -> Floats:
        return batch.sums(self.of_labels(batch.labels)[batch.label])

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        index: dict[str, int] = {}
        numbers = []  # of each lattice's arcs
        for labels, label in (result.labels_in_use() for result in results):
            numbers.append(np.array([index.setdefault(x, len(index)) for x in labels])[label])
        values = self.of_labels(list(index))
        return [r.with_column(name, values[n]) for r, n in zip(results, numbers, strict=True)]


def oov_letters(speller: Speller) -> WordFeature:
    """With only a flat cost for an unknown word, gluing two into one would pay."""
    return WordFeature.each(lambda x: speller.is_oov(x) and sum(map(str.isalnum, spoken(x) or "")))


def baseline(frequency: WordFeature, speller: Speller) -> WordFeature:
    letters = oov_letters(speller)
    known: dict[str, float] = {}

    def of_labels(labels: Sequence[str]) -> Floats:
        nonlocal known
        if len(known) >= _REMEMBERED:
            known = {}
        table = known  # another thread may replace `known`
        if new := list(filterfalse(table.__contains__, labels)):
            values = frequency.of_labels(new) + _UNKNOWN_LETTER * letters.of_labels(new)
            table.update(zip(new, values.tolist(), strict=True))
        return np.fromiter(map(table.__getitem__, labels), float, len(labels))

    return WordFeature(of_labels)
