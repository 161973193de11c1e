"""What systems vote on: the words as spoken, whatever their case, marks, digits and spaces."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, compress, pairwise
from typing import NamedTuple

from lmspn.text.language import language_of
from lmspn.text.preparation.number_words import NumberWords, UnsureError, has_number_words
from lmspn.text.preparation.numbers import NumberReader
from lmspn.text.words import Words, fold, keys_of, keys_of_all

_DIGIT = re.compile(r"\d")
_COMMON_NUMBERS = (*range(2, 21), *range(30, 100, 10))

_ENGLISH_SCALES = ("hundred", "thousand", "million", "billion")
_ENGLISH_ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am"}
_ENGLISH_ENDING = re.compile(rf"(?<=\w)(?<!\bca)(?<!\bwo)(?<!\bai)({'|'.join(_ENGLISH_ENDINGS)})\b")


class Keyed(NamedTuple):
    """The keys of a text. A phrase is some labels that are read together, as `$5 million`."""

    keys: list[str]
    phrase: list[int]  # for each key, the first label of its phrase

    def split(self, parts: Mapping[str, Words]) -> "Keyed":
        keys, phrase, done = [], [], 0
        for place in [place for place, key in enumerate(self.keys) if key in parts]:
            keys += [*self.keys[done:place], *parts[self.keys[place]]]
            phrase += [*self.phrase[done : place + 1], self.phrase[place]]
            done = place + 1
        return Keyed(keys + self.keys[done:], phrase + self.phrase[done:])


@lru_cache(maxsize=1 << 16)
def has_digit(label: str) -> bool:
    return bool(_DIGIT.search(label))


class KeyReader:
    """Reads numbers aloud, in the language of all the labels."""

    def __init__(self, labels: Sequence[str]) -> None:
        code = language_of(keys_of_all(labels)) if any(map(has_digit, set(labels))) else None
        code = code if code and has_number_words(code) else "en"
        self.number_words = _number_words(code)
        self._numbers = NumberReader(code)
        self.keys_of = lru_cache(maxsize=1 << 18)(self._keys_of)

    def _keys_of(self, text: str) -> Words:
        if text.isascii() and text.isalpha():
            return (text.lower(),)
        if has_digit(text) or "&" in text:
            with suppress(UnsureError):
                text = self._numbers(fold(text, keep_case=True)).strip() or text
        keys = " ".join(key if has_digit(key) else key.replace(".", "") for key in keys_of(text))
        keys = keys.replace("\u0451", "\u0435")  # Russian's dots on e are optional
        return tuple(_ENGLISH_ENDING.sub(lambda end: f" {_ENGLISH_ENDINGS[end[0]]}", keys).split())

    def __call__(self, labels: Sequence[str]) -> Keyed:
        read = list(map(self.keys_of, labels))
        numeric = list(compress(range(len(labels)), map(has_digit, labels)))
        for place in sorted({*numeric, *(place - 1 for place in numeric)} - {-1, len(read) - 1}):
            if read[place]:
                together = self.keys_of(f"{labels[place]} {labels[place + 1]}")
                if together and together != read[place] + read[place + 1]:
                    read[place : place + 2] = together, ()
        keys = list(chain.from_iterable(read))
        phrase = [place for place, of_label in enumerate(read) for _ in of_label]
        return self._in_one_english_reading(keys, phrase)

    def _in_one_english_reading(self, keys: list[str], phrase: list[int]) -> Keyed:
        """`a hundred and five` is `one hundred five`, and `two thousand ten` is `twenty ten`."""
        unsaid = set()
        for place in [place for place, key in enumerate(keys) if key in _ENGLISH_SCALES]:
            before, after = keys[place - 1] if place else "", [*keys[place + 1 : place + 3], "", ""]
            if after[0] == "and" and after[1] in _english_numbers(1):
                unsaid.add(place + 1)
                del after[0]
            if before == "a":
                keys[place - 1] = "one"
            elif (before, keys[place]) == ("two", "thousand") and after[0] in _english_numbers(10):
                keys[place - 1] = "twenty"
                unsaid.add(place)
        if not unsaid:
            return Keyed(keys, phrase)
        kept = [place for place in range(len(keys)) if place not in unsaid]
        return Keyed([keys[place] for place in kept], [phrase[place] for place in kept])


@lru_cache
def _english_numbers(least: int) -> set[str]:
    return set(map(NumberWords("en").whole, map(str, (*range(least, 20), *range(20, 100, 10)))))


@lru_cache
def _number_words(code: str) -> set[str]:
    say = NumberWords(code).whole
    return {key for number in _COMMON_NUMBERS for key in keys_of(say(str(number)))}


def compounds(rows: Sequence[list[str]]) -> dict[str, Words]:
    """Where one system has `health care`, `healthcare` is those two keys for all."""
    vocabulary = set(chain.from_iterable(rows))
    pairs = set(chain.from_iterable(map(pairwise, rows)))
    return {a + b: (a, b) for a, b in sorted(p for p in pairs if p[0] + p[1] in vocabulary)}
