"""What each column of a CTC model's output writes: the blank, the word separator, and letters."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np

from lmspn.arrays import Ints
from lmspn.errors import LmspnError
from lmspn.text.sentences import is_unknown_marker
from lmspn.text.words import UNSPACED, fold
from rescoring._native import Tokens

_PIECE_MARK = "\u2581"
_UNKNOWN = "\u2047"  # as sentencepiece and pyctcdecode write it
_SPACE = re.compile(r"(?i)[<\[](?:space|sp|spc)[>\]]")
_SPECIAL = re.compile(r"<.+>|\[.+\]")
_BYTE = re.compile(r"<0x\w\w>")
_BLANK = re.compile(r"(?i)|[<\[](?:pad|(?:ctc.?)?blank|blk|eps|epsilon)[>\]]")
_MAY_BE_BLANK = re.compile(r"(?i)[-_~#*\u03b5\u2205]|<.+>|\[.+\]|.?blank.?|pad")
_UNSUPPORTED = re.compile(r".+(?:@@|</w>)|\u0120.+")
_BLANKS_SHARE = 0.15  # of the frames, at least; more is too much for any letter
_RIVAL = 0.1  # of the leader's frames, which no rare last letter has
_ENOUGH_FRAMES = 100


class Kind(IntEnum):
    """As `TokenKind` in native/spellings.h."""

    BLANK = 0
    CONTINUES = 1
    STARTS = 2
    MAY_START = 3  # a character of an unspaced script


class Labels:
    """`texts` has what each column writes: nothing for a blank, and a space before a new word."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self.tokens = Tokens(list(map(_token, texts)))

    def greedy(self, best: Ints) -> list[str]:
        """The words of the likeliest columns."""
        emitted = best[np.flatnonzero(best[1:] != best[:-1]) + 1].tolist()
        return "".join(map(self._texts.__getitem__, best[:1].tolist() + emitted)).split()


def labels_for(names: tuple[str, ...], wins: Ints) -> Labels:
    """`wins` counts the frames in which each column is the likeliest, which is mostly the blank."""
    leader, frames = int(wins.argmax()), int(wins.sum())
    if len(wins) == len(names) + 1 and wins[-1] > _RIVAL * wins[leader]:
        leader = len(wins) - 1  # a margin of spaces can outnumber the blanks
    if wins[leader] <= _BLANKS_SHARE * frames:
        return _labels(names, len(wins), None, False)
    return _labels(names, len(wins), leader, frames >= _ENOUGH_FRAMES and wins[leader] > frames / 2)


@lru_cache(maxsize=256)
def _labels(names: tuple[str, ...], width: int, leader: int | None, is_sure: bool) -> Labels:
    columns = _columns(list(names), width, leader)
    if piece := next(filter(_UNSUPPORTED.fullmatch, columns), None):
        raise LmspnError(
            f"labels such as {piece!r} cannot be read. Write each as its text, with {_PIECE_MARK} "
            "before those that start a word."
        )
    if not any(map(_BLANK.fullmatch, columns)):
        columns[_unnamed_blank(columns, leader)] = ""
    texts = _texts(columns)
    if is_sure and leader is not None and texts[leader].strip():
        raise LmspnError(
            f"most frames have column {leader}, as if it were the blank, but its label is "
            f"{columns[leader]!r}. Give the model's own labels, in order, with <blank> for that."
        )
    return _of_texts(tuple(texts))


_of_texts = lru_cache(maxsize=8)(Labels)


def _columns(names: list[str], width: int, leader: int | None) -> list[str]:
    while len(names) > width and _SPECIAL.fullmatch(names[-1]) and not _BLANK.fullmatch(names[-1]):
        names.pop()  # a tokenizer may have added <s> and </s> that the network lacks
    has_blank = any(map(_BLANK.fullmatch, names))
    if len(names) + 1 == width and (leader == width - 1 or not has_blank):
        return ["", *names] if leader == 0 else [*names, ""]
    if len(names) != width:
        raise LmspnError(
            f"the array has {width} columns, but there are {len(names)} labels. Give the labels of "
            "the model that wrote it."
        )
    return names


def _unnamed_blank(names: list[str], leader: int | None) -> int:
    if leader is not None and _MAY_BE_BLANK.fullmatch(names[leader]):
        return leader
    for column in (0, len(names) - 1):
        if _MAY_BE_BLANK.fullmatch(names[column]):
            return column
    raise LmspnError("no label is the blank. Name its column <blank>, or give it an empty string.")


def _texts(names: list[str]) -> list[str]:
    has_suffixes = sum(name.startswith("##") and len(name) > 2 for name in names) > 1
    has_space = any(_SPACE.fullmatch(x) or x.startswith((" ", _PIECE_MARK)) for x in names)
    separator = None if has_space or has_suffixes else "|" if "|" in names else "_"

    def text(name: str) -> str:
        if name == separator or _SPACE.fullmatch(name) or name.isspace():
            return " "
        if is_unknown_marker(name) or _BYTE.fullmatch(name):
            return _UNKNOWN
        if not name or _SPECIAL.fullmatch(name):
            return ""
        if has_suffixes:
            return name[2:] if name.startswith("##") else f" {name}"
        return name.replace(_PIECE_MARK, " ")

    return list(map(text, names))


def _token(text: str) -> tuple[int, str, str]:
    kind = Kind.STARTS if text[:1] == " " else Kind.CONTINUES if text else Kind.BLANK
    written = keys = ""
    for character in text.strip():
        key = fold(character)
        is_letter = key == "'" or unicodedata.category(character)[0] in "LM"
        keys += (key := key if key and is_letter else "\0")
        written += character.ljust(len(key), "\0")
    is_unspaced = UNSPACED.match(text) and text[0].isalpha()
    return Kind.MAY_START if is_unspaced else kind, written, keys
