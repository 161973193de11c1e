"""The search for near spellings in a long list of words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

_NEIGHBOURS = 10
_NONE = np.zeros(0, int)
_PAIRS = 1 << 23  # compared at once, a byte each


def reach(letters: int) -> int:
    """The most letter edits between a word and a near spelling."""
    return 1 if letters < 4 else 2 if letters < 7 else 3


class WordList:
    def __init__(self, words: Iterable[str]) -> None:
        self._by_length: dict[int, list[str]] = defaultdict(list)
        places = defaultdict(list)
        for place, word in enumerate(words):
            self._by_length[len(word)].append(word)
            places[len(word)].append(place)
        self._words = set(chain.from_iterable(self._by_length.values()))
        self._places = {length: np.array(listed) for length, listed in places.items()}

    def near(self, words: Collection[str]) -> dict[str, list[str]]:
        return self.within({word: reach(len(word)) for word in words})

    def within(self, reaches: Mapping[str, int]) -> dict[str, list[str]]:
        """The closest few within so many edits of each word; of equals, those listed last."""
        found: dict[str, list[str]] = {word: [] for word in reaches}
        groups = defaultdict(list)
        for word, most in reaches.items():
            if most:
                groups[len(word), most].append(word)
            elif word in self._words:
                found[word].append(word)
        for (length, most), queries in groups.items():
            sizes = range(length - min(most, 2), length + min(most, 2) + 1)
            choices = list(chain.from_iterable(self._by_length.get(size, ()) for size in sizes))
            places = np.concatenate([self._places.get(size, _NONE) for size in sizes])
            step = _PAIRS // (len(choices) + 1) + 1
            for first in range(0, len(queries) if choices else 0, step):
                some = queries[first : first + step]
                distances = cdist(
                    some, choices, scorer=Levenshtein.distance, score_cutoff=most, dtype=np.uint8
                )
                rows, columns = np.divmod(np.flatnonzero(distances <= most), len(choices))
                order = np.lexsort((-places[columns], distances[rows, columns], rows))
                rows, columns = rows[order], columns[order]
                is_kept = np.arange(len(rows)) - np.searchsorted(rows, rows) <= _NEIGHBOURS
                for row, column in zip(
                    rows[is_kept].tolist(), columns[is_kept].tolist(), strict=True
                ):
                    found[some[row]].append(choices[column])
        return found
