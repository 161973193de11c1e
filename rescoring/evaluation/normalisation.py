"""Which spellings count as the same, where one word alone cannot tell."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from lmspn.errors import LmspnError
from lmspn.text.words import is_mark, spoken_words

_OPENING = re.compile("['\u2018](?<![^\\s\"\u201c(].)(?=\\w)")
_QUOTED = re.compile(_OPENING.pattern + "(.{,500}?\\S)['\u2019](?!\\w)", re.DOTALL)
_BRACKET = re.compile(r"[\[(*]")


def abbreviations(references: Iterable[Sequence[str]]) -> set[str]:
    """The words that unpunctuated references always write with a stop, as they do `corp.`"""
    texts = [words for words in references if words]
    labels = {label.casefold() for label in set().union(*texts)}
    found = {label[:-1] for label in labels if label.endswith(".")} - labels
    ends_sentences = 4 * sum(is_mark(words[-1][-1]) for words in texts) > len(texts)
    has_commas = 4 * sum(label[-1] in ",?!" for label in labels) > len(found)
    return set() if ends_sentences or has_commas else found


def said(labels: Sequence[str]) -> Sequence[str]:
    """Each label without sound descriptions and single quotation marks, which span several.

    Only their pairing tells those marks from apostrophes.
    """
    text = "\n".join(labels)
    if _BRACKET.search(text):
        text = "\n".join(labels := spoken_words(labels))
    return _QUOTED.sub(r"\1", text).split("\n") if _OPENING.search(text) else labels


def _whisper() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    # A recogniser that loops can write more digits than Python converts, which would crash it.
    normalise, digits = EnglishTextNormalizer(), re.compile(r"(\d[\d,.]{1000})[\d,.]+")
    return lambda text: normalise(digits.sub(r"\1", text))


NORMALISERS = {"whisper": _whisper}


def normaliser_named(name: str) -> Callable[[str], str]:
    """It remembers its answers, as each system is scored against the same references."""
    if name not in NORMALISERS:
        raise LmspnError(f"there is no normaliser {name!r}. Give {', '.join(NORMALISERS)}.")
    return cache(NORMALISERS[name]())
