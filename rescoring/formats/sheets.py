"""Tables as spreadsheets save them: a workbook, or text with any common delimiter and encoding."""

import csv
import io
from collections import Counter
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_bytes, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE = 50  # lines, that show the delimiter

Sheet = list[list[str]]  # rows of cells; a blank row keeps its place


def sheets_of(path: PathLike) -> list[Sheet]:
    if Path(path).suffix.lower() in WORKBOOKS:
        return _workbook(path)
    return [table_of(read_text(path), path)]


def table_of(text: str, place: PathLike) -> Sheet:
    lines = io.StringIO(text, newline=None).readlines()
    if lines and lines[0].lower().startswith("sep="):  # as Excel is told the delimiter
        lines[0] = "\n"
    try:
        delimiter = max("\t,;|", key=lambda delimiter: _regularity(lines[:_SAMPLE], delimiter))
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise LmspnError(f"{place}: {error}. Save it again as CSV.") from None


def _regularity(lines: list[str], delimiter: str) -> int:
    """How many rows the delimiter cuts into one same number of cells."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if row[1:])
    return max(widths.values(), default=0)


def _workbook(path: PathLike) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        sheets = [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
        return [[list(map(_text, row)) for row in sheet] for sheet in sheets]
    except CalamineError as error:
        raise LmspnError(f"{path}: {error}. Save it again as xlsx or CSV.") from None


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
