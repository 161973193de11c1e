"""SRILM's three n-best forms. A file holds one utterance, and its name is the id."""

import math
from collections.abc import Iterator

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from rescoring.formats.fields import Lines, id_from_name, is_number, parse_score, split_rows
from rescoring.utterance import FirstPass, NBest, Source

_BYTELOG = 1024 / 10000.5  # nats
_ENTRY_FIELDS = 11  # word ( st: S et: E g: LM a: AC )

_Hypothesis = tuple[list[str], float, float]


def has_header(fields: list[str]) -> bool:
    return fields[0].lower() in ("nbestlist1.0", "nbestlist2.0")


def fits_columns(fields: list[str]) -> bool:
    """`acoustic lm nwords words`. Pauses and sentence markers need not be counted."""
    counted = len(fields) > 2 and fields[2].isdecimal() and len(fields[2]) < 9
    return counted and all(map(is_number, fields[:2])) and int(fields[2]) <= len(fields) - 3


def read_srilm(lines: Lines, name: PathLike) -> Iterator[NBest]:
    rows = list(split_rows(lines))
    version = rows.pop(0)[1][0][-3:] if rows and has_header(rows[0][1]) else ""
    parse = {"": _columns, "1.0": _total, "2.0": _backtrace}[version]
    hypotheses = [parse(fields, f"{name}:{number}") for number, fields in rows]
    source = Source(FirstPass.TOTAL if version == "1.0" else FirstPass.LM)
    said = [([w for w in words if w != "-pau-"], ac, lm) for words, ac, lm in hypotheses]
    yield NBest.of(id_from_name(name), source, said or [([], 0, 0)])


def _columns(fields: list[str], place: str) -> _Hypothesis:
    if not fits_columns(fields):
        raise LmspnError(f"{place}: expected `acoustic lm nwords words`. Was the file cut short?")
    acoustic, lm = (parse_score(field, place) * math.log(10) for field in fields[:2])
    return fields[3:], acoustic, lm


def _total(fields: list[str], place: str) -> _Hypothesis:
    return fields[1:], parse_score(fields[0].strip("()"), place) * _BYTELOG, 0.0


def _backtrace(fields: list[str], place: str) -> _Hypothesis:
    words, acoustic, lm, last_start, last_end = [], 0.0, 0.0, -math.inf, -math.inf
    for first in range(1, len(fields), _ENTRY_FIELDS):
        entry = fields[first : first + _ENTRY_FIELDS]
        if len(entry) < _ENTRY_FIELDS or [x.lower() for x in entry[2::2]] != [
            "st:",
            "et:",
            "g:",
            "a:",
            ")",
        ]:
            raise LmspnError(
                f"{place}: expected `word ( st: S et: E g: LM a: AC )`. Was the file cut short?"
            )
        start, end, word_lm, word_acoustic = (parse_score(field, place) for field in entry[3:10:2])
        if start >= last_start and end <= last_end:
            continue  # a phone or state of the last word
        words.append(entry[0])
        acoustic, lm, last_start, last_end = acoustic + word_acoustic, lm + word_lm, start, end
    return words, acoustic * _BYTELOG, lm * _BYTELOG
