"""Which spellings count as the same when errors are counted."""

import re
from collections.abc import Callable, Iterable, Sequence

from lmspn.text.words import is_mark

_OPENING = re.compile("['\u2018](?<![^\\s\"\u201c(].)(?=\\w)")
_QUOTED = re.compile(_OPENING.pattern + "(.{,500}?\\S)['\u2019](?!\\w)")


def abbreviations(references: Iterable[Sequence[str]]) -> set[str]:
    """The words that unpunctuated references always write with a stop, as they do `corp.`"""
    texts = [words for words in references if words]
    if 4 * sum(is_mark(words[-1][-1]) for words in texts) > len(texts):
        return set()
    labels = {label.casefold() for label in set().union(*texts)}
    return {label[:-1] for label in labels if label.endswith(".")} - labels


def unquoted(words: Sequence[str]) -> Sequence[str]:
    """Without single quotation marks, which only their pairing tells from apostrophes."""
    text = " ".join(words)
    return _QUOTED.sub(r"\1", text).split() if _OPENING.search(text) else words


def _whisper() -> Callable[[Sequence[str]], list[str]]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalise = EnglishTextNormalizer()
    return lambda words: normalise(" ".join(words)).split()


NORMALISERS = {"whisper": _whisper}
