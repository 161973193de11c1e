"""Keys that words share if they sound alike. Other scripts are first put in Latin letters."""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

_SPELLINGS = [
    (re.compile(old), new)
    for old, new in {
        "eaux?$": "o",
        "ph": "f",
        "c(?=[eiy])|z": "s",
        "[cs]h": "S",
        "th": "T",
        "[cq]": "k",
        "x": "ks",
        "y|ee": "i",
        "(?<=[aeiou][^aeiou])e$|(?<=.)h": "",
        r"(.)(?=\1)": "",
    }.items()
]
_CLASSES = str.maketrans("bvgdTjSmeiou", "pfkttssnaaaa")
_REPEATS = re.compile(r"(.)(?=\1)")
_BLURRED = re.compile("(?<=[zcs])h|(?<=n)g(?![aeiou])")  # what many accents of Mandarin drop


class Sounds(NamedTuple):
    """From the finest to the coarsest."""

    letters: str
    spoken: str  # one spelling for each sound
    broad: str  # one letter for all vowels, and for each class of consonants


@lru_cache(maxsize=1 << 18)
def sounds_of(word: str) -> Sounds:
    from anyascii import anyascii

    spoken = letters = "".join(filter(str.isalnum, anyascii(word).lower()))
    for pattern, new in _SPELLINGS:
        spoken = pattern.sub(new, spoken)
    return Sounds(letters, spoken, _REPEATS.sub("", spoken.translate(_CLASSES)))


@lru_cache(maxsize=1 << 17)
def sounds_of_phrase(words: tuple[str, ...]) -> Sounds:
    if len(words) == 1:
        return sounds_of(words[0])
    letters, spoken, broad = map("".join, zip(*map(sounds_of, words), strict=True))
    return Sounds(letters, _REPEATS.sub("", spoken), _REPEATS.sub("", broad))


def edits(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """Between two phrases, over all their keys, so that an edit that is also heard counts more."""
    return sum(map(Levenshtein.distance, sounds_of_phrase(first), sounds_of_phrase(second)))


@lru_cache(maxsize=1 << 16)
def syllable_of(character: str) -> str:
    """An unspaced character's sound: for Han, its pinyin without the tone."""
    return _BLURRED.sub("", sounds_of(character).letters) or character
