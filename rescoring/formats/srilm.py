"""SRILM's three n-best forms. A file holds one utterance, and its name is the id."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lmspn.errors import LmspnError
from lmspn.text.words import spoken
from rescoring.data.utterance import FirstPass, NBest, Source, TimedWord
from rescoring.formats.fields import id_from_name, is_number, parse_score, split_rows
from rescoring.formats.reading import File, Format

_BYTELOG = 1024 / 10000.5  # nats
_DECIPHER_LM_SCALE = 8.0  # which `g:` holds already; rescore-decipher's default
_ENTRY_FIELDS = 11  # word ( st: S et: E g: LM a: AC )
_STATE = re.compile(r".*-\d")

_Hypothesis = tuple[list[str], float, float, list[TimedWord]]


def _has_header(fields: list[str]) -> bool:
    return fields[0].lower() in ("nbestlist1.0", "nbestlist2.0")


def _fits_columns(fields: list[str]) -> bool:
    """`acoustic lm nwords words`. Pauses and sentence markers need not be counted."""
    counted = len(fields) > 2 and fields[2].isdecimal() and len(fields[2]) < 9
    return counted and all(map(is_number, fields[:2])) and int(fields[2]) <= len(fields) - 3


def _fits(file: File) -> bool:
    first = file.rows[0]
    if not all(map(_fits_columns, file.rows)):
        return _has_header(first) or (first[0].startswith("-") and _fits_columns(first))
    if all(row[0].isdecimal() for row in file.rows):
        if file.reading.expects_text:
            return False
        raise LmspnError(f"{file.path}: the first column could be an id or a score. Give --format.")
    return True


def _read(file: File) -> Iterator[NBest]:
    rows = list(split_rows(file.lines))
    version = rows.pop(0)[1][0][-3:] if rows and _has_header(rows[0][1]) else ""
    parse, source = {
        "": (_columns, Source(FirstPass.LM)),
        "1.0": (_total, Source(FirstPass.TOTAL)),
        "2.0": (_backtrace, Source(FirstPass.LM, _DECIPHER_LM_SCALE)),
    }[version]
    hypotheses = [parse(fields, f"{file.path}:{number}") for number, fields in rows]
    said = [([w for w in words if w != "-pau-"], ac, lm) for words, ac, lm, _ in hypotheses]
    timed = [word for hypothesis in hypotheses[:1] for word in hypothesis[3] if spoken(word.word)]
    yield replace(NBest.of(id_from_name(file.path), source, said or [([], 0, 0)]), timed=timed)


FORMAT = Format("srilm", _read, _fits)


def _columns(fields: list[str], place: str) -> _Hypothesis:
    if not _fits_columns(fields):
        raise LmspnError(f"{place}: expected `acoustic lm nwords words`. Was the file cut short?")
    acoustic, lm = (parse_score(field, place) * math.log(10) for field in fields[:2])
    return fields[3:], acoustic, lm, []


def _total(fields: list[str], place: str) -> _Hypothesis:
    return fields[1:], parse_score(fields[0].strip("()"), place) * _BYTELOG, 0.0, []


def _backtrace(fields: list[str], place: str) -> _Hypothesis:
    """The acoustic score is what the LM leaves of the total, which may sum pronunciations."""
    timed: list[TimedWord] = []
    lm, last_start, last_end, has_parts = 0.0, -math.inf, -math.inf, False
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
        start, end, word_lm, _ = (parse_score(field, place) for field in entry[3:10:2])
        # A phone or state of the last word. Decipher gives some states times outside it.
        if (start >= last_start and end <= last_end) or (has_parts and _STATE.fullmatch(entry[0])):
            has_parts = True
            continue
        timed.append(TimedWord(entry[0], start, end))
        lm, last_start, last_end = lm + word_lm * _BYTELOG, start, end
    # Whole multiples of a power of two add exactly, so that equal totals stay tied.
    total, lm = (float(np.round(score * 2**20) / 2**20) for score in (_total(fields, place)[1], lm))
    acoustic = total - lm if lm > -math.inf else lm
    return [word.word for word in timed], acoustic, lm / _DECIPHER_LM_SCALE, timed
