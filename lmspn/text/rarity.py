"""How rare a word is in everyday language, by wordfreq's lists."""

import math
from collections.abc import Sequence
from functools import cache

from lmspn.text.words import UNSPACED

UNLISTED = 20.7  # the rarity of a word that is in no list: -ln of once in a billion

_WITHOUT_LIST = 13.0  # at most: where no list can have a word, it is not surely rare
_NUMBER, _CODE = 9.0, 12.0  # as 2020 and B12
_CHARACTER = 7.5  # at most, of one unspaced character
_LONGEST_UNSPACED = 6


@cache
def frequencies_in(language: str) -> dict[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(language)


class Rarity(dict[str, float]):
    """-ln of the frequency of a folded word: 3 for "the", 10 for "garden", 15 for "trowel"."""

    def __init__(self, language: str | None) -> None:
        self.language = language

    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]

    def __missing__(self, word: str) -> float:
        if any(map(str.isdigit, word)):
            return _NUMBER if word.isdigit() else _CODE
        if self.language is None:  # short words are common in every language
            return min(2 + 1.5 * len(word), _WITHOUT_LIST)
        frequency = frequencies_in(self.language).get(word, 0.0)
        if word.isascii():  # every language borrows English words
            frequency = max(frequency, frequencies_in("en").get(word, 0.0) / 3)
        if not frequency:
            return UNLISTED  # and not kept, as there is no end to those
        self[word] = -math.log(frequency)
        return self[word]

    def of_phrase(self, words: Sequence[str]) -> float:
        """Unspaced characters count as the likeliest words that they make."""
        if not UNSPACED.match(words[0]):
            return sum(self[word] for word in words)
        best = [0.0]
        for end in range(1, len(words) + 1):
            begins = range(max(end - _LONGEST_UNSPACED, 0), end) if self.language else ()
            known = [(b, self["".join(words[b:end])]) for b in begins]
            best.append(
                min([best[-1] + _CHARACTER, *(best[b] + r for b, r in known if r < UNLISTED)])
            )
        return best[-1]


@cache
def listed_languages() -> dict[str, str]:
    """The path of each language's short list."""
    import wordfreq

    paths = dict(wordfreq.available_languages("small"))
    del paths["ko"]  # its list has morphemes, so that every inflected word seems rare
    return paths


@cache
def rarity_in(language: str | None) -> Rarity:
    if language is not None and language not in listed_languages():
        return rarity_in(None)
    return Rarity(language)
