"""How rare a word is in everyday language, by wordfreq's lists."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from lmspn.text.words import UNSPACED, keys_of_all
from rescoring.data.utterance import Utterance, passage

UNLISTED = 20.7  # the rarity of a word that is in no list: -ln of once in a billion

_WITHOUT_LIST = 13.0  # at most: where no list can have a word, it is not surely rare
_NUMBER, _CODE = 9.0, 12.0  # as 2020 and B12
_CHARACTER = 7.5  # at most, of one unspaced character
_LONGEST_UNSPACED = 6
_SAMPLE = 400  # words, by which a text's language is told
_SHORT = 8  # words, too few to tell it surely
_TELLING_BANDS = 450  # wordfreq's centibels: words down to 3 in 100,000


@cache
def _frequencies(language: str) -> dict[str, float]:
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
        frequency = _frequencies(self.language).get(word, 0.0)
        if word.isascii():  # every language borrows English words
            frequency = max(frequency, _frequencies("en").get(word, 0.0) / 3)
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


rarity_in = cache(Rarity)


@cache
def _telling_words() -> dict[str, list[tuple[str, float]]]:
    """Each language's commonest words, with how much commoner than the cut they are, in nats."""
    import wordfreq

    words = defaultdict(list)
    for language, path in wordfreq.available_languages("small").items():
        if language != "ko":  # its list has morphemes, so that every inflected word seems rare
            for band, own in enumerate(wordfreq.read_cBpack(path)[:_TELLING_BANDS]):
                for word in own:
                    words[word].append((language, 2 + (_TELLING_BANDS - band) * math.log(10) / 100))
    return dict(words)


def rarity_for(words: Sequence[str]) -> Rarity:
    """In the language of these folded words. A few words that tell nothing count as English."""
    sample = [word for word in words[:: len(words) // _SAMPLE + 1] if not word.isdigit()]
    english = rarity_in("en")
    if sum(english[word] < 10.5 for word in sample) >= 0.7 * len(sample):
        return english
    scores: dict[str, float] = defaultdict(float, en=3.0 * "".join(sample).isascii())
    for word in sample:
        for language, score in _telling_words().get(word, ()):
            scores[language] += score
    best = max(scores, key=scores.__getitem__)
    is_short_english = best == "en" and len(sample) < _SHORT and scores[best] > 0
    return rarity_in(best if is_short_english or scores[best] > 1.8 * len(sample) else None)


def rarities_for(utterances: Sequence[Utterance]) -> list[Rarity]:
    """Of each one's language. A short one is taken to be in that of its passage."""
    texts = [keys_of_all(utterance.first_pass()) for utterance in utterances]
    passages: dict[str, list[str]] = defaultdict(list)
    for utterance, words in zip(utterances, texts, strict=True):
        passages[passage(utterance)] += words
    of_passage = cache(lambda name: rarity_for(passages[name]))
    return [
        of_passage(passage(utterance)) if len(words) < 2 * _SHORT else rarity_for(words)
        for utterance, words in zip(utterances, texts, strict=True)
    ]
