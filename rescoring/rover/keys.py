"""What systems vote on: the words as spoken, whatever their case, marks, digits and spaces."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, compress, pairwise
from typing import Any, NamedTuple

from lmspn.text.preparation.number_words import NumberWords, UnsureError, has_number_words
from lmspn.text.preparation.numbers import NumberReader
from lmspn.text.sentences import UNKNOWN, is_unknown_marker
from lmspn.text.words import Words, fold, keys_of

_DIGIT = re.compile(r"\d")
_SIGN = re.compile(r"[^\w.-]*(-\.?|\.)\d")
_SPELT = re.compile(r"(?<!\S)(?:[a-z] ){2,}[a-z](?!\S)")
_HAN = re.compile("[\u3400-\u9fff]")
_COMMON_NUMBERS = (*range(2, 21), *range(30, 100, 10))

_ENGLISH_SCALES = ("hundred", "thousand", "million", "billion")
_ENGLISH_SHORT_FORMS = {
    "ok": "okay",
    "alright": "all right",
    "gonna": "going to",
    "gotta": "got to",
    "kinda": "kind of",
    "wanna": "want to",
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "let's": "let us",
    **{f"{word}'s": f"{word} is" for word in ("he", "she", "it", "that", "there", "here", "what")},
    **{f"{word}'d": f"{word} would" for word in ("i", "you", "he", "she", "it", "we", "they")},
}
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
            phrase += [
                *self.phrase[done:place],
                *[self.phrase[place]] * len(parts[self.keys[place]]),
            ]
            done = place + 1
        return Keyed(keys + self.keys[done:], phrase + self.phrase[done:])


@lru_cache(maxsize=1 << 16)
def has_digit(label: str) -> bool:
    return bool(_DIGIT.search(label))


@lru_cache(maxsize=1 << 16)
def wording_of(label: str) -> Words:
    """Its words without case or marks, but with a number's sign and leading point."""
    keys, sign = keys_of(label), _SIGN.match(fold(label))
    return (sign[1] + keys[0], *keys[1:]) if sign and keys else keys


@cache
def _english_variants() -> dict[str, str]:
    from whisper_normalizer.english import EnglishSpellingNormalizer

    american = EnglishSpellingNormalizer().mapping
    return {old: new for old, new in american.items() if new.isalpha()} | _ENGLISH_SHORT_FORMS


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


class KeyReader:
    """Reads numbers aloud, and gives each word one spelling."""

    def __init__(self, language: str | None) -> None:
        self.language, self.is_english = language, language == "en"
        code = language if language and has_number_words(language) else "en"
        self._variants = _english_variants() if self.is_english else {}
        self.number_words = _number_words(code)
        self._numbers = NumberReader(code)
        self.keys_of = lru_cache(maxsize=1 << 18)(self._keys_of)

    def _keys_of(self, text: str) -> Words:
        if text.isascii() and text.isalpha():
            return tuple(self._variants.get(text.lower(), text.lower()).split())
        if self.is_english and fold(text).rstrip(",") == "'cause":
            return ("because",)
        if is_unknown_marker(text):
            return (UNKNOWN,)
        if has_digit(text) or "&" in text:
            with suppress(UnsureError):
                text = self._numbers(fold(text, keep_case=True)).strip() or text
        if _HAN.search(text):
            text = _simplifier().convert(text)
        words = (key if has_digit(key) else key.replace(".", "") for key in wording_of(text))
        keys = " ".join(self._variants.get(word, word) for word in words)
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
    """Where one system has `health care` or `d v d`, the joined word is those keys for all."""
    vocabulary = set(chain.from_iterable(rows))
    runs: set[Words] = set(chain.from_iterable(map(pairwise, rows)))
    for row in rows:
        for letters in _SPELT.findall(" ".join(row)):
            runs.update(tuple(letters.split()[start:]) for start in (0, 1))  # after `a`, perhaps
    return {word: run for run in sorted(runs) if (word := "".join(run)) in vocabulary}
