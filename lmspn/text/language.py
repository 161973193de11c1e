"""Tells the language of a text, by its commonest words or else by its script."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from lmspn.text.rarity import Rarity, listed_languages, rarity_in

SHORT = 8  # words, too few to tell a language surely

_SAMPLE = 400  # words
_COMMON_IN_ENGLISH, _ENGLISH_SHARE = 10.5, 0.7  # a rarity, and the share of words below it
_TELLING_BANDS = 450  # wordfreq's centibels: words down to 3 in 100,000
_ASCII_PRIOR = 3.0  # nats for English
_LEAST_EVIDENCE = 1.8  # nats a word
# Of languages that have no usable word list.
_SCRIPTS = {
    "ARMENIAN": "hy",
    "ETHIOPIC": "am",
    "GEORGIAN": "ka",
    "GUJARATI": "gu",
    "HANGUL": "ko",
    "KHMER": "km",
    "LAO": "lo",
    "MYANMAR": "my",
    "THAI": "th",
}


def language_of(words: Sequence[str]) -> str | None:
    """The code for some folded words, or None. A few words that tell nothing count as English."""
    sample = [word for word in words[:: len(words) // _SAMPLE + 1] if not word.isdigit()]
    english = rarity_in("en")
    if sum(english[word] < _COMMON_IN_ENGLISH for word in sample) >= _ENGLISH_SHARE * len(sample):
        return "en"
    evidence: dict[str, float] = defaultdict(float)
    evidence["en"] = _ASCII_PRIOR if "".join(sample).isascii() else 0.0
    for word in sample:
        for language, nats in _telling_words().get(word, ()):
            evidence[language] += nats
    best = max(evidence, key=evidence.__getitem__)
    is_short_english = best == "en" and len(sample) < SHORT and evidence[best] > 0
    if is_short_english or evidence[best] > _LEAST_EVIDENCE * len(sample):
        return best
    scripts = Counter(unicodedata.name(word[0], "").partition(" ")[0] for word in sample)
    return _SCRIPTS.get(scripts.most_common(1)[0][0])


def rarity_for(words: Sequence[str]) -> Rarity:
    """In the language of these folded words."""
    return rarity_in(language_of(words))


@cache
def _telling_words() -> dict[str, list[tuple[str, float]]]:
    """Each language's commonest words, with how much commoner than the cut they are, in nats."""
    import wordfreq

    words = defaultdict(list)
    for language, path in listed_languages().items():
        for band, in_band in enumerate(wordfreq.read_cBpack(path)[:_TELLING_BANDS]):
            nats = 2 + (_TELLING_BANDS - band) * math.log(10) / 100
            for word in in_band:
                words[word].append((language, nats))
    return dict(words)
