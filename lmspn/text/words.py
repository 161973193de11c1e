"""What a word is: which labels count, how they split, and which spellings are the same."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from lmspn.text.sentences import UNKNOWN, is_sentence_marker, is_unknown_marker

Words = tuple[str, ...]

NO_WORD = "<eps>"

_FILLER = re.compile(r"<[^<>]+>|\[[^\[\]]+\]|\+\+.+\+\+|!(sil|null)|-pau-|@reject@", re.IGNORECASE)
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# One character of a script without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana or Han.
UNSPACED = re.compile(
    "([\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff])"
)
# Punctuation to Unicode, but read aloud.
_SPOKEN_MARKS = "#%&@§\u066a\u2030\u2031\uff03\uff05\uff06\uff20"
_PLAIN = str.maketrans("\u2019\u02bc\u2010\u2011", "''--")
_DISPLAY_FORMS = re.compile("[\ufb00-\uffef]+")  # ligatures, Arabic's shapes, full and half width
_BREAK = re.compile("--+|\\.\\.\\.+|[\u2012-\u2015\u2026]")  # dashes and ellipses
# Marks at a word's edge that belong to it: dogs', 'em, th-, -5, .5
_START = re.compile(r"(['-](?=\w)|\.(?=\d))")
_IN_WORDS = "'\u2019-"  # as in 'em, dogs' and th-


@lru_cache(maxsize=1 << 18)
def is_silent(label: str) -> bool:
    """Epsilons and sentence markers: never printed and never scored."""
    return label.lower() in (NO_WORD, "!null") or is_sentence_marker(label)


@lru_cache(maxsize=1 << 18)
def spoken(label: str) -> str | None:
    """The word without its pronunciation variant, as in `the(2)`; None for silence and noise."""
    word = _VARIANT.sub("", label)
    if is_silent(word) or (_FILLER.fullmatch(word) and not is_unknown_marker(word)):
        return None
    return word


@lru_cache(maxsize=1 << 18)
def split_marks(label: str) -> tuple[str, str, str]:
    """(the punctuation before a word, the word, the punctuation after it)."""
    inside = [n for n, c in enumerate(label) if not unicodedata.category(c).startswith("P")]
    begin, end = (inside[0], inside[-1] + 1) if inside else (0, 0)
    return label[:begin], label[begin:end], label[end:]


@lru_cache(maxsize=1 << 18)
def bare(label: str) -> str:
    """The word in lower case and one Unicode form, without punctuation; empty for a filler."""
    word = unicodedata.normalize("NFKC", spoken(label) or "").replace("\u2019", "'")
    return split_marks(word)[1].lower()


@lru_cache(maxsize=1 << 18)
def parts_of(label: str) -> tuple[str, str, str]:
    """(the marks before a word, the plain word, the marks after it). A filler has no word."""
    before, word, after = split_marks(spoken(label) or "")
    lead, trail = before.rstrip(_IN_WORDS), after.lstrip(_IN_WORDS)
    word = word and before[len(lead) :] + word + after[: len(after) - len(trail)]
    return lead, unicodedata.normalize("NFC", word).lower().replace("\u2019", "'"), trail


def plain(labels: Sequence[str]) -> Words:
    return tuple(filter(None, (parts_of(label)[1] for label in labels)))


def units(label: str, cer: bool) -> list[str]:
    """The words, or characters, that a label counts as."""
    word = spoken(label) or ""
    if is_unknown_marker(word):
        return [UNKNOWN]
    if word.isascii() and word.isalnum():
        return list(word.lower()) if cer else [word.lower()]
    # Folding leaves a dot on the Turkish capital's i.
    word = unicodedata.normalize("NFD", word).casefold().replace("i\u0307", "i").translate(_PLAIN)
    word = "".join(
        character
        for character in _BREAK.sub(" ", word)
        if not (is_mark(character) and (cer or not character.isascii()))
        and unicodedata.category(character) != "Cf"  # invisible: joiners, direction marks
    )
    word = _DISPLAY_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), word)
    words = filter(None, map(_stripped, unicodedata.normalize("NFC", word).split()))
    return list("".join(words)) if cer else list(words)


def is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _SPOKEN_MARKS


def _stripped(word: str) -> str:
    kept = [place for place, character in enumerate(word) if not is_mark(character)]
    if not kept:
        return ""
    start, end = kept[0], kept[-1] + 1
    start -= bool(start and _START.match(word, start - 1))
    return word[start : end + word.startswith(("'", "-"), end)]


def is_unspaced(text: str) -> bool:
    """Whether most letters are of a script that is written without spaces."""
    return 2 * len(UNSPACED.findall(text)) > sum(map(str.isalpha, text))
