"""What a word is: which labels count, how they split, and which spellings are the same."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from lmspn.text.sentences import UNKNOWN, is_sentence_marker, is_unknown_marker

Words = tuple[str, ...]

NO_WORD = "<eps>"

# One character of a script without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana or Han.
UNSPACED = re.compile(
    "([\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U0003ffff])"
)
# What a recogniser writes to itself, as Whisper, ESPnet, NeMo and whisper.cpp spell it.
CONTROL = re.compile(
    r"<\|[^<>|]{1,40}\|> | </?s> | <(?:sos/eos|[sbe]os|eo[ub]|pad|blank|blk)> | \[_[a-z]+_\d*\]",
    re.VERBOSE | re.IGNORECASE,
)
# Round brackets mostly hold speech, so they describe a sound only if they name one.
DESCRIPTION = re.compile(
    r"""\[ (?!unk\]) [^\[\]]{1,100} \]
    | [(*] [ ]? (?:\w+[ ]){0,2} (?: music | applause | laugh(?:s|ter|ing) | chuckles | silence
        | inaudible | crosstalk | cough(?:s|ing) | sighs ) (?:[ ]\w+)? [ ]? [)*]""",
    re.VERBOSE | re.IGNORECASE,
)
_FILLER = re.compile(
    rf"{DESCRIPTION.pattern} | <(?!unk>)[^<>]+> | ^(?:\+\+.+\+\+|!sil|!null|-pau-|@reject@)$",
    DESCRIPTION.flags,
)
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")

# Punctuation to Unicode, but read aloud; and symbols to Unicode, but never read.
_SPOKEN_MARKS = "#%&@§\u066a\u2030\u2031\uff03\uff05\uff06\uff20"
_SILENT_SIGNS = "®™©℠♩♪♫♬"
_IN_WORDS = "'\u2019-"  # as in 'em, dogs' and th-
_THAI_AM_IN_TWO = "\u0e4d\u0e32"
_TYPED_APOSTROPHE = re.compile("[`\u00b4\u02bb\u2018\u2032](?<=\\w.)(?=\\w)")


class CharacterTable(dict[int, str]):
    """A table for str.translate that fills itself."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self._rule(chr(code))
        return self[code]


class Piece(NamedTuple):
    key: str  # folded
    start: int  # text[start:end] is the piece as it was written
    end: int


@lru_cache(maxsize=1 << 18)
def is_silent(label: str) -> bool:
    """Epsilons and sentence markers: never printed and never scored."""
    return label.lower() in (NO_WORD, "!null") or is_sentence_marker(label)


@lru_cache(maxsize=1 << 18)
def spoken(label: str) -> str | None:
    """The word without its pronunciation variant, as in `the(2)`; None for silence and noise."""
    if label.isalpha():
        return label
    word, fillers = _FILLER.subn("", _VARIANT.sub("", CONTROL.sub(" ", label).strip()))
    if is_silent(word) or (fillers and not any(map(str.isalnum, word))):
        return None
    return word.strip() if word.strip("♩♪♫♬") else None


def _may_be_special(text: str) -> bool:
    return (
        "[" in text or "(" in text or "*" in text or "!" in text or "<" in text.replace(UNKNOWN, "")
    )


def as_labels(words: Sequence[str]) -> list[str]:
    """A transcript without its control tokens and silent labels, and otherwise as it was.

    A description such as `[MUSIC PLAYING]` becomes one label, which is then a filler.
    """
    text = " ".join(words)
    if not _may_be_special(text):
        return list(words)
    text = DESCRIPTION.sub(lambda match: match[0].replace(" ", "\0"), CONTROL.sub(" ", text))
    return [label.replace("\0", " ") for label in text.split() if not is_silent(label)]


def spoken_words(words: Sequence[str]) -> list[str]:
    """What is said in each label of a transcript, which is "" for all of `[MUSIC PLAYING]`."""
    text = "\0".join(words)
    if _may_be_special(text):
        spaced = text.replace("\0", " ")
        kept, start = [], 0
        for match in DESCRIPTION.finditer(spaced):
            if breaks := text.count("\0", *match.span()):
                kept += [text[start : match.start()], "\0" * breaks]
                start = match.end()
        words = "".join([*kept, text[start:]]).split("\0")
    return [spoken(label) or "" for label in words]


def is_mark(character: str) -> bool:
    is_punctuation = unicodedata.category(character)[0] == "P" and character not in _SPOKEN_MARKS
    return is_punctuation or character in _SILENT_SIGNS


def is_unspaced(text: str) -> bool:
    """Whether most letters are of a script that is written without spaces."""
    return 2 * len(UNSPACED.findall(text)) > sum(map(str.isalpha, text))


def _standard(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return ""
    if category in ("No", "So", "Sk") or character in "ºª\u0e33\u0eb3":
        return character  # NFKC would make 102 of 10², and two letters of one Thai vowel
    plain = unicodedata.normalize("NFKC", character)
    return {"\u2019": "'", "\u02bc": "'", "\u2010": "-", "\u2212": "-"}.get(plain, plain)


_STANDARD = CharacterTable(_standard)


def fold(text: str, keep_case: bool = False) -> str:
    """The one spelling that all texts which count as the same share.

    With `keep_case` it is fit to be written; without, it is only a key, as ß becomes ss.
    """
    if text.isascii() and "`" not in text:
        return text if keep_case else text.lower()
    text = _TYPED_APOSTROPHE.sub("'", text).translate(_STANDARD).replace(_THAI_AM_IN_TWO, "\u0e33")
    if not keep_case:  # folding leaves a dot on the Turkish capital's i
        text = unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", text)


def lower(text: str) -> str:
    """Lower case that is fit to be written. Python leaves a dot on the Turkish capital's i."""
    return text.replace("\u0130", "i").lower()


def _kind(character: str) -> str:
    """A letter for the part that a character plays, so that patterns can match by position.

    w is part of a word, d a digit and u a word alone; c clings to what precedes it; p is a mark
    and a space is a break. The apostrophe, hyphen and full stop stand for themselves.
    """
    plain = _standard(character)[:1]
    if plain in ("", "\u3099", "\u309a"):  # invisible, or a kana's voicing
        return "c"
    if character.isspace() or character in "\u2012\u2013\u2014\u2015\u2026":
        return " "
    if plain in "'-.":
        return plain
    if is_mark(plain):
        is_wide = unicodedata.east_asian_width(character) in "WFH"  # no space follows those
        return " " if is_wide and plain != ":" else "p"
    return "u" if UNSPACED.match(plain) else "d" if plain.isdigit() else "w"


_KINDS = CharacterTable(_kind)
_BREAK = re.compile(r"--+|\.\.\.+")
# Marks at a word's edge may belong to it: dogs', 'em, th-, -5, .5
_WORD = re.compile(r"uc* | (?:['-]|\.(?=d))? [wd] (?:[pc'.-]*[wd])* c* (?:['-](?!u))?", re.VERBOSE)
_PIECE = re.compile(r"uc* | [wd] (?:[pc'.]*[wd])* c*", re.VERBOSE)
_INNER_MARKS = CharacterTable(lambda c: "" if is_mark(c) and not c.isascii() else c)


def _split(text: str, pattern: re.Pattern[str], keep_case: bool) -> Iterator[Piece]:
    kinds = text.replace(_THAI_AM_IN_TWO, "\u0e33\u200b").translate(_KINDS)
    for match in pattern.finditer(_BREAK.sub(lambda dash: " " * len(dash[0]), kinds)):
        start, end = match.span()
        if key := fold(text[start:end], keep_case).translate(_INNER_MARKS).strip():
            yield Piece(key, start, end)


def units(label: str, cer: bool = False, keep_case: bool = False) -> list[str]:
    """The words, or characters, that a label counts as. An unspaced character is a word."""
    word = spoken(label) or ""
    if is_unknown_marker(word):
        return [UNKNOWN]
    words = [piece.key for piece in _split(word, _WORD, keep_case)]
    return [c for c in "".join(words) if not is_mark(c)] if cer else words


def pieces_of(text: str, keep_case: bool = False) -> list[Piece]:
    """What a label or a whole text is matched by: its `units`, cut at hyphens, with no outer marks.

    So `Anne-Marie,` matches `anne marie`. Fillers and control tokens have no pieces.
    """
    text = _FILLER.sub(lambda match: " " * len(match[0]), _VARIANT.sub("", text))
    return [] if is_silent(text) else list(_split(text, _PIECE, keep_case))


@lru_cache(maxsize=1 << 18)
def keys_of(label: str) -> Words:
    return tuple(piece.key for piece in pieces_of(label))


def keys_of_all(labels: Iterable[str]) -> Words:
    return tuple(key for label in labels for key in keys_of(label))


@lru_cache(maxsize=1 << 18)
def split_marks(label: str) -> tuple[str, str, str]:
    """(the punctuation before a word, the word, the punctuation after it)."""
    inside = [n for n, c in enumerate(label) if not unicodedata.category(c).startswith("P")]
    begin, end = (inside[0], inside[-1] + 1) if inside else (0, 0)
    return label[:begin], label[begin:end], label[end:]


@lru_cache(maxsize=1 << 18)
def bare(label: str) -> str:
    """The folded word without punctuation; empty for a filler."""
    return split_marks(fold(spoken(label) or ""))[1]


@lru_cache(maxsize=1 << 18)
def parts_of(label: str) -> tuple[str, str, str]:
    """(the marks before a word, the word in lower case, the marks after it). A filler has none."""
    before, word, after = split_marks(spoken(label) or "")
    lead, trail = before.rstrip(_IN_WORDS), after.lstrip(_IN_WORDS)
    word = word and before[len(lead) :] + word + after[: len(after) - len(trail)]
    return lead, lower(fold(word, keep_case=True)), trail


def plain(labels: Sequence[str]) -> Words:
    return tuple(filter(None, (parts_of(label)[1] for label in labels)))
