"""The CSV file of changes, which a person edits in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from rescoring.formats.sheets import sheets_of
from rescoring.review.rows import SUGGESTION, Row, clock

# A BOM clings to the first name, so that is one which no program needs.
_COLUMNS = ("source", "id", "time", "before", "after", "apply", "context", "offset")
_NEEDED = ("id", "before", "after", "apply")
_WHOLE = re.compile(r"\d{1,12}([.,]0*)?|\d([.,]\d+)?E\+0\d")  # as a spreadsheet writes one
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")
# What a spreadsheet would take for a formula, and the apostrophe that prevents it.
_NOT_TEXT = re.compile(r"[=+\-@\uff1d\uff0b\uff0d\uff20']")
# And what it would save in another form: a date, a time, 007, .25 or a truth value.
_NOT_KEPT = re.compile(r"(?i)(\d+([-/:]\d+)+|0\d+|\.\d+|\d+[.,]\d*0|true|false)$")


class Decision(NamedTuple):
    place: str
    id: str
    before: str
    after: str
    offset: int | None
    is_accepted: bool


def written(rows: Iterable[Row]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(_COLUMNS)
    for source, id, time, (offset, before, after), (left, right) in rows:
        texts = [
            f"'{text}" if _NOT_KEPT.match(text) else _as_text(text) for text in (before, after)
        ]
        answer, context = "no" if source == SUGGESTION else "yes", f"{left}[{before}]{right}"
        writer.writerow(
            [source, _as_text(id), clock(time), *texts, answer, _as_text(context), offset]
        )
    text = file.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # or Excel takes a code page


def _as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _unescaped(cell: str) -> str:
    is_escaped = cell.startswith("'") and (_NOT_TEXT.match(cell, 1) or _NOT_KEPT.match(cell, 1))
    return cell[1:] if is_escaped else cell


def read(path: PathLike) -> list[Decision]:
    for sheet in sheets_of(path):
        for number, cells in enumerate(sheet, 1):
            if set(_NEEDED) <= set(names := [cell.lower() for cell in cells]):
                return [
                    _decision(f"{path}:{n}", dict(zip(names, map(_unescaped, row), strict=False)))
                    for n, row in enumerate(sheet[number:], number + 1)
                    if any(row)
                ]
    raise LmspnError(f"{path}: no row names the columns {', '.join(_NEEDED)}. See --changes.")


def _decision(place: str, cells: dict[str, str]) -> Decision:
    id, before, after, answer, offset = (cells.get(name, "") for name in (*_NEEDED, "offset"))
    if answer.lower() not in (*_YES, *_NO):
        raise LmspnError(f"{place}: apply is {answer!r}. Write yes or no.")
    if offset and not _WHOLE.fullmatch(offset):
        raise LmspnError(f"{place}: the offset is {offset!r}. Restore it, or clear it.")
    return Decision(
        place,
        id,
        before,
        after,
        round(float(offset.replace(",", "."))) if offset else None,
        answer.lower() in _YES,
    )
