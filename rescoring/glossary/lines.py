"""Reads a glossary that has an entry or a rule on each line, with whatever people put around it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lmspn.errors import LmspnError
from lmspn.text.words import fold

PLAIN = re.compile("[A-Za-z]+(?: [A-Za-z]+)*")  # needs no cleaning
NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]\d+)?"
# Comments, headings, numbering, bullets, notes in brackets and trade marks.
_ASIDES = re.compile(
    r"""^\s* (?: \# | // | ; | \[[^",]*\]\s*$ | [^:]*:\s*$ ) .*
    | \s (?: \#(?!\d+(?:\s|$)) | // ) .*
    | ^\s* (?: [-*+\u2022\u2013]\s | \u2022 | \(?\d+ (?:[.)](?!\d)|[\u3001\uff09]|\s[-\u2013]\s) )
    | (?<=\S) (?: \s\([^()]*\) | \([^()]{2,}\) | \s?\[[^\[\]"]*\] )
    | \uff08[^\uff08\uff09]*\uff09
    | [®™©℠*]""",
    re.VERBOSE,
)
_WEIGHT = re.compile(rf"[:\uff1a=\t|,;][ \t]?({NUMBER})\s?(?:$|(?<=\s)@.*|(?=[,;}}]))")
_BARE_WEIGHT = re.compile(r" (-?(?:100|\d?\d)(?:\.\d+)?)$")  # FunASR's
_DEFINITION = re.compile(r"(?:: | [-=\u2013\u2014] |\uff1a).*")
_BETWEEN_ENTRIES = re.compile(r"[;\uff0c\uff1b\u3001]|,(?!\d{3})|(?<!\d),")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f]")
_ARROW = re.compile(r"=>|-+>|[\u2192\u21d2]")


class Row(NamedTuple):
    number: int  # of the line
    text: str
    heard: str = ""  # if it is a rule
    is_banned: bool = False  # its weight is zero or less
    with_number: str = ""  # `Apollo 13` may be a name and its weight, or one name


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def cleaned(text: str) -> str:
    if "\u2581" in text:  # sherpa's word pieces
        text = text.replace(" ", "").replace("\u2581", " ")
    return fold(_CONTROLS.sub("", text), keep_case=True).strip(' \t"\u201c\u201d`[]{}')


def without_asides(line: str) -> str:
    return _ASIDES.sub("", re.sub(r"[^\S\t]+", " ", line)).strip()


def head_of(line: str) -> str:
    """Without the definition that may follow a term."""
    return _DEFINITION.sub("", line)


def is_rule(line: str) -> bool:
    return bool(_ARROW.search(line))


def rows_of_lines(lines: Iterable[tuple[int, str]], place: str) -> list[Row]:
    rows = [row for number, line in lines for row in rows_of_line(number, line, place)]
    weights = [None if row.heard else _BARE_WEIGHT.search(row.text) for row in rows]
    are_all_weighted = all(weights)
    for n, weight in enumerate(weights):
        if weight and ((is_banned := float(weight[1]) <= 0) or are_all_weighted):
            number, text, *_ = rows[n]
            rows[n] = Row(number, text[: weight.start()].rstrip(), "", is_banned, text)
    return rows


def rows_of_line(number: int, line: str, place: str) -> Iterator[Row]:
    if PLAIN.fullmatch(line):
        yield Row(number, line)
        return
    line = without_asides(line)
    weights = _WEIGHT.findall(line)
    is_banned = len(weights) == 1 and float(weights[0]) <= 0
    if is_rule(line):
        *heard, written = map(cleaned, _ARROW.split(_WEIGHT.sub("", line) if is_banned else line))
        if len(heard) > 1 or not (heard[0] and written):
            raise LmspnError(f"{place}:{number}: write a rule as `heard => written`.")
        yield from rules_of(number, heard[0], written, is_banned)
        return
    cells = filter(has_letters, re.split(r"[\t|]", _WEIGHT.sub("", line)))
    items = _BETWEEN_ENTRIES.split(head_of(next(cells, line)))
    for item in filter(None, map(cleaned, list(filter(has_letters, items)) or items[:1])):
        yield Row(number, item, "", is_banned)


def rules_of(number: int, heard: str, written: str, is_banned: bool) -> Iterator[Row]:
    """`heard` may list several forms, or none."""
    for form in _BETWEEN_ENTRIES.split(heard.replace("|", ";")):
        yield Row(number, written, cleaned(form), is_banned)
