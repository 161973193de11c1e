"""Transcripts in CSV or TSV. A header says which column is which; with none, there must be two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import NamedTuple

from lmspn.errors import LmspnError
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import NBest, Place, Speaker
from rescoring.formats.fields import (
    are_milliseconds,
    id_from_name,
    is_log_score,
    is_number,
    transcript,
)
from rescoring.formats.reading import File, Format
from rescoring.formats.stm import TIME, seconds
from rescoring.formats.verbatim import Span, Syntax, Text, excerpts

# Each column's names, without case, spaces or marks.
_NAMES = {
    "id": r"id|key|(utt|utterance|segment|seg|sample|clip)(id|name)|utt",
    "audio": r"(audio|wav|file)(file)?(path|name|id)?|path",
    "recording": r"(recording|rec)(id|name)?",
    "channel": r"channel",
    "speaker": r"(speaker|spk)(id|name|label)?",
    "start": r"(start|begin|offset)(time)?(s|sec|seconds)?",
    "end": r"(end|stop)(time)?(s|sec|seconds)?",
    "duration": r"duration(s|sec|seconds)?",
    "reference": r"(ref|reference|groundtruth|truth|target)(text|transcript)?",
    "result": r"(hyp|hypothesis|pred|prediction|predicted)(text|transcript)?",
    "text": r"text|transcript|transcription|sentence|words|wrd|normali[sz]edtext",
    "score": r"score|acoustic",
}
_IDS = ("id", "audio", "recording")
_TEXTS = ("reference", "text", "result")
_WHISPERS = [{"start", "end", "text"}, {"start", "end", "speaker", "text"}]  # in milliseconds
_DELIMITERS = "\t,;|"
_MAX_TITLES = 6  # lines, the header among them
_MAX_HEADER, _MAX_TITLE = 1000, 20  # characters, of the line and of a column's name
_FIRST_CELL = re.compile(r'(?:"[^"]*"|[^\s,;|"]+)([,;|])|[^\t]+(\t)\s*\S')
_TIME = re.compile(TIME)
_FRACTION = r"\d+[.:,][\d.:,]*\d"
# After an id: a start and an end, behind at most three other fields; or a speaker.
_TIMES = re.compile(rf"\s*(?:\S+\s+){{1,4}}(?:{_FRACTION}\s+(?:{TIME})|\d+\s+{_FRACTION})(?!\S)")
_SPEAKER = re.compile(r"(?i)\s*\S+\s+(?:(?:spk|speaker)[-_]?\d\S*|[^\s\d]+\d*:)(?!\S)")
_QUOTED = Syntax(re.compile('""'), lambda _: '"', lambda text: text.replace('"', '""'))
_REMEDY = (
    "Keep only the id and the text, or name the columns in a header, such as id, speaker, text."
)


class _Columns(NamedTuple):
    delimiter: str
    header: int  # its line number; 0 if there is none
    columns: dict[str, int]
    width: int


def _header(file: File) -> _Columns | None:
    """A row near the top that names a text, and an id, a start or some first column."""
    for delimiter in f"{_DELIMITERS} ":
        rows = (_names(line[:_MAX_HEADER], delimiter) for line in file.head[:_MAX_TITLES])
        several = [(n, cells) for n, cells in enumerate(rows, 1) if sum(map(bool, cells)) > 1]
        for number, cells in several:
            columns = {
                role: column
                for column, cell in reversed(list(enumerate(cells)))
                for role, names in _NAMES.items()
                if re.fullmatch(names, cell)
            }
            ids, texts = ([columns[r] for r in roles if r in columns] for roles in (_IDS, _TEXTS))
            is_first = number == several[0][0]
            if delimiter == " " and not (is_first and 0 in ids and texts == [len(cells) - 1]):
                continue
            if texts and not ids and is_first and 0 not in columns.values() and _is_title(cells[0]):
                columns["id"] = 0
            if texts and columns.keys() & {*_IDS, "start"}:
                return _Columns(delimiter, number, columns, len(cells))
    return None


def _is_title(cell: str) -> bool:
    return cell.isalpha() and len(cell) <= _MAX_TITLE


def _names(line: str, delimiter: str) -> list[str]:
    if line.rstrip().endswith((".", "?", "!")):  # a sentence
        return []
    cells = line.split() if delimiter == " " else line.split(delimiter)
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def _delimiter(file: File) -> str | None:
    found = [match[1] or match[2] for line in file.content if (match := _FIRST_CELL.match(line))]
    commonest = max(_DELIMITERS, key=found.count)
    return commonest if 2 * found.count(commonest) > len(file.content) else None


def _fits_with_header(file: File) -> bool:
    header = _header(file)
    return header is not None and (file.reading.expects_text or "score" not in header.columns)


def _fits(file: File) -> bool:
    heads = [re.findall(r'[^\s,;|"]+', line[:200])[1:3] for line in file.content]
    if _header(file) or _most([any(map(is_log_score, head)) for head in heads]):
        return False
    if not file.reading.expects_text and _most([any(map(is_number, head[:1])) for head in heads]):
        return False
    return _fits_without_header(file)


def _fits_without_header(file: File) -> bool:
    """Refuses a further column, as `id words` would count it as words."""
    if delimiter := _delimiter(file):
        cells = _rows("".join(file.content), 0, delimiter)
        rows = [[cell.text for cell in row if cell.text.strip()] for row in cells]
        widths = [len(row) for row in rows if row]
        has_words_apart = len(set(widths)) > 1 and not any(" " in c for row in rows for c in row)
        if delimiter == "\t" and has_words_apart:
            return False
        if _most([width > 2 for width in widths]):
            raise LmspnError(
                f"{file.path}: this has {max(widths)} columns, and no header to say which is the "
                f"text. {_REMEDY}"
            )
    for pattern, name, least in (
        (_TIMES, "a start and an end time", 1),
        (_SPEAKER, "a speaker", 2),
    ):
        if len(file.content) >= least and _most(list(map(pattern.match, file.content))):
            raise LmspnError(f"{file.path}: its lines have {name} before their words. {_REMEDY}")
    # Unlike this reader, that of `id words` answers a pipe line by line.
    is_plain = delimiter == "\t" and file.is_live and not file.reading.expects_text
    return bool(delimiter) and not (is_plain and '"' not in file.first_line)


def _most(found: Sequence[object]) -> bool:
    return 2 * sum(map(bool, found)) > len(found)


class _Cell(NamedTuple):
    text: str
    span: Span  # within any quotation marks
    is_quoted: bool


def _rows(whole: str, start: int, delimiter: str) -> Iterator[list[_Cell]]:
    """Unlike the csv module, this tells where each cell lies. A stray quotation mark is text."""
    mark = r"[ \t]" if delimiter == " " else re.escape(delimiter)
    # Between tabs, one that spans rows is more likely two strays.
    limit = r'(?![^"]*\n[^"]*\t)' if delimiter == "\t" else ""
    pattern = re.compile(
        rf' *(?:"{limit}(?P<quoted>[^"]*(?:""[^"]*)*)"|(?P<bare>.*?))(?P<end>{mark}|\n|\Z)'
    )
    row = []
    for match in pattern.finditer(whole, start):
        group = "bare" if (quoted := match["quoted"]) is None else "quoted"
        text = match["bare"] if quoted is None else quoted.replace('""', '"')
        row.append(_Cell(text, match.span(group), quoted is not None))
        if match["end"] in ("\n", ""):
            yield row
            row = []


def _enclosed(delimiter: str, missing: int, old: str, new: str) -> str:
    if delimiter != " " and (
        new.count(delimiter) > old.count(delimiter) or new[:1] == '"' != old[:1]
    ):
        new = f'"{_QUOTED.escape(new)}"'
    return delimiter * missing + new


def _cells(
    file: File, table: _Columns, start: int
) -> Iterator[tuple[dict[str, str], Span, Syntax]]:
    """Each row's cells by their roles, and where and how its text is written."""
    roles = _TEXTS if file.reading.wants_references else _TEXTS[::-1]
    column = next(table.columns[role] for role in roles if role in table.columns)
    for row in _rows(file.whole, start, table.delimiter):
        first, last = row[0].span[0], row[-1].span[1]
        line = file.whole[first - row[0].is_quoted : last]
        if not "".join(cell.text for cell in row).strip() or file.is_comment(line):
            continue
        if table.delimiter in ",;" and any(c.text[:1] == '"' and not c.is_quoted for c in row):
            raise LmspnError(
                f"{file.place_of(first)}: the quotation marks do not pair up. Double those within "
                "a cell, or save it as TSV."
            )
        if any(cell.text.strip() for cell in row[table.width :]):
            if column < table.width - 1:
                raise LmspnError(
                    f"{file.place_of(first)}: more cells than the header has. Quote the text."
                )
            begin = row[column].span[0] - row[column].is_quoted
            row[column] = _Cell("", (begin, last + row[-1].is_quoted), False)
        elif len(row) == 1 and table.delimiter == "\t" and " " in row[0].text.strip():
            id = row[0].text.split()[0]
            row = [row[0]._replace(text=id), _Cell("", (first + len(id), last), False)]
        missing, end = max(column + 1 - len(row), 0), last + row[-1].is_quoted
        _, span, is_quoted = _Cell("", (end, end), False) if missing else row[column]
        bare = Syntax(enclose=partial(_enclosed, table.delimiter, missing))
        cells = {role: row[n].text.strip() for role, n in table.columns.items() if n < len(row)}
        yield cells, span, _QUOTED if is_quoted else bare


def _read(file: File) -> Iterator[NBest]:
    table = _header(file) or _Columns(_delimiter(file) or "\t", 0, {"id": 0, "text": 1}, 2)
    header = "".join(file.head[: table.header])
    rows = list(_cells(file, table, len(header)))
    layout = file.layout(header, "tsv" if table.delimiter == "\t" else "csv")
    found = excerpts(file.whole, [span for _, span, _ in rows], len(header))
    texts = [Text(layout, excerpt, row[2]) for excerpt, row in zip(found, rows, strict=True)]
    unit = _unit(file, table, [cells for cells, _, _ in rows], texts)
    counts: dict[str, int] = {}
    for (cells, (start, _), _), text in zip(rows, texts, strict=True):
        if not table.columns.keys() & _IDS:  # the segments of one recording
            cells["recording"] = id_from_name(file.path)
        try:
            place = _place(cells, unit)
            if not (id := next(filter(None, map(cells.get, _IDS)), None)):
                raise LmspnError("the row has no id. Give it one.")
        except LmspnError as error:
            raise LmspnError(f"{file.place_of(start)}: {error}") from None
        if place.start is not None and "id" not in table.columns:
            id = place.recording or id
            counts[id] = counts.get(id, 0) + 1
            id = f"{id}-{counts[id]}"
        yield replace(transcript(clean_id(id), text.words(), place), markup=text)


def _unit(file: File, table: _Columns, rows: list[dict[str, str]], texts: list[Text]) -> int:
    """How many of its times make a second."""
    pairs = [(cells.get("start", ""), cells.get("end", "")) for cells in rows]
    if not all(start.isdecimal() and end.isdecimal() for start, end in pairs):
        return 1
    length = sum(float(end) - float(start) for start, end in pairs)
    if not are_milliseconds(length, sum(len(text.words()) for text in texts)):
        return 1
    if set(table.columns) in _WHISPERS:
        return 1000
    raise LmspnError(f"{file.path}: its times are too long to be seconds. Give seconds.")


def _place(cells: dict[str, str], unit: int) -> Place:
    times = {role: cells[role] for role in ("start", "end", "duration") if cells.get(role)}
    if "start" not in times:
        times = {}
    if wrong := next((time for time in times.values() if not _TIME.fullmatch(time)), None):
        raise LmspnError(f"{wrong[:40]!r} is not a time. Give seconds.")
    start, end, duration = (
        seconds(times[role]) / unit if role in times else None
        for role in ("start", "end", "duration")
    )
    if end is None and start is not None and duration is not None:
        end = start + duration
    audio, channel = cells.get("audio") or None, cells.get("channel") or None
    recording = cells.get("recording") or (audio and PureWindowsPath(audio).stem)
    speakers = (Speaker(cells["speaker"]),) if cells.get("speaker") else ()
    return Place(recording and clean_id(recording), channel, start, end, audio, speakers)


WITH_HEADER = Format("table", _read, _fits_with_header)
BARE = Format("table", _read, _fits)
