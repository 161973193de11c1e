"""Tells what kind of file a glossary is: a list, a table or a document."""

import logging
import re
from pathlib import Path

from lmspn.files import PathLike, read_text
from rescoring.formats.sheets import WORKBOOKS, sheets_of, table_of
from rescoring.glossary.lines import Row, is_rule, rows_of_lines
from rescoring.glossary.tables import has_header, rows_of_table
from rescoring.glossary.terms import is_prose, terms_of

_DOCUMENTS = (".pdf", ".docx", ".pptx", ".rtf", ".html", ".htm", ".srt", ".vtt")
_SHOWN = 40  # terms

log = logging.getLogger(__name__)


def rows_of_file(path: PathLike) -> list[Row]:
    place, suffixes = str(path), {suffix.lower() for suffix in Path(path).suffixes}
    if suffixes.intersection(WORKBOOKS):
        return [row for sheet in sheets_of(path) for row in rows_of_table(sheet, place)]
    if suffixes.intersection(_DOCUMENTS):
        from lmspn.text.preparation.documents import prose_of

        return _terms(list(prose_of(path)), place)
    text = read_text(path)
    lines = text.splitlines()
    if _is_table([line for line in lines if line.strip()], bool(suffixes & {".csv", ".tsv"})):
        return list(rows_of_table(table_of(text, place), place))
    prose = [line for line in lines if is_prose(line)]
    if 2 * sum(map(len, prose)) > len(text):  # these are notes, with headings and fragments
        prose = [line for line in lines if not is_rule(line)]
    is_taken = set(prose).__contains__
    listed = [(n, line) for n, line in enumerate(lines, 1) if not is_taken(line)]
    return rows_of_lines(listed, place) + (_terms(prose, place) if prose else [])


def _is_table(lines: list[str], is_named_so: bool) -> bool:
    if not lines or any(map(is_rule, lines)):
        return False
    has_tabs = 2 * sum("\t" in line.strip() for line in lines) > len(lines)
    cells = re.split(r"[\t|]|[,;](?! )", lines[0])
    # A lone line is more likely a list of entries than a row.
    return (len(lines) > 1 and (is_named_so or has_tabs)) or (len(cells) > 1 and has_header(cells))


def _terms(lines: list[str], place: str) -> list[Row]:
    terms = terms_of(lines)
    shown = terms if log.isEnabledFor(logging.DEBUG) else terms[:_SHOWN]
    rest = ", ... (-v shows them all)" if len(shown) < len(terms) else ""
    log.info("terms taken from %s: %s%s", place, ", ".join(shown) or "none", rest)
    return [Row(0, term) for term in terms]
