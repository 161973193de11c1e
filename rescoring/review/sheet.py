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
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")
# What a spreadsheet would take for a formula, and the apostrophe that prevents it.
_NOT_TEXT = re.compile(r"[=+\-@\uff1d\uff0b\uff0d\uff20']")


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
        cells = [source, id, clock(time), before, after, "no" if source == SUGGESTION else "yes"]
        writer.writerow([*map(_as_text, [*cells, f"{left}[{before}]{right}".strip()]), offset])
    text = file.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # or Excel takes a code page


def _as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell, 1) else cell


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
    if offset and not offset.isdecimal():
        raise LmspnError(f"{place}: the offset is {offset!r}. Restore it, or clear it.")
    return Decision(
        place, id, before, after, int(offset) if offset else None, answer.lower() in _YES
    )
