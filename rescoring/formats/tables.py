"""Transcripts in CSV or TSV. A header says which column is which; with none, there must be two."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

from lmspn.errors import LmspnError
from lmspn.files import MAX_LINE_CHARACTERS
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import NBest, Place
from rescoring.formats.fields import id_from_name, is_log_score, is_number, transcript
from rescoring.formats.reading import File, Format
from rescoring.formats.stm import TIME, seconds

# Each column's names, without case, spaces or marks.
_NAMES = {
    "id": r"id|key|(utt|utterance|segment|seg|sample|clip)(id|name)|utt",
    "audio": r"(audio|wav|file)(file)?(path|name|id)?|path",
    "recording": r"(recording|rec)(id|name)?",
    "channel": r"channel",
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
_WHISPERS = {"start": 0, "end": 1, "text": 2}  # its TSV, whose times are whole milliseconds
_DELIMITERS = "\t,;|"
_MAX_TITLES = 6  # lines, the header among them
_MAX_HEADER = 1000  # characters
_FIRST_CELL = re.compile(r'(?:"[^"]*"|[^\s,;|"]+)([,;|])|[^\t]+(\t)\s*\S')
_TIME = re.compile(TIME)
_FRACTION = r"\d+[.:,][\d.:,]*\d"
# After an id: a start and an end, behind at most three other fields; or a speaker.
_TIMES = re.compile(rf"\s*(?:\S+\s+){{1,4}}(?:{_FRACTION}\s+(?:{TIME})|\d+\s+{_FRACTION})(?!\S)")
_SPEAKER = re.compile(r"(?i)\s*\S+\s+(?:(?:spk|speaker)[-_]?\d\S*|[^\s\d]+\d*:)(?!\S)")
_REMEDY = (
    "Keep only the id and the text, or name the columns in a header, such as id, speaker, text."
)


class _Layout(NamedTuple):
    delimiter: str
    header: int  # its line number; 0 if there is none
    columns: dict[str, int]
    width: int


def _header(file: File) -> _Layout | None:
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
            if texts and not ids and is_first and 0 not in columns.values() and cells[0].isalpha():
                columns["id"] = 0
            if texts and columns.keys() & {*_IDS, "start"}:
                return _Layout(delimiter, number, columns, len(cells))
    return None


def _names(line: str, delimiter: str) -> list[str]:
    cells = line.split() if delimiter == " " else line.split(delimiter)
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def _delimiter(file: File) -> str | None:
    found = [match[1] or match[2] for line in file.content if (match := _FIRST_CELL.match(line))]
    commonest = max(_DELIMITERS, key=found.count)
    return commonest if 2 * found.count(commonest) > len(file.content) else None


def _fits(file: File) -> bool:
    """Refuses a further column with no header, as `id words` would count it as words."""
    if layout := _header(file):
        return file.reading.expects_text or "score" not in layout.columns
    heads = [re.findall(r'[^\s,;|"]+', line[:200])[1:3] for line in file.content]
    if _most([any(map(is_log_score, head)) for head in heads]):
        return False
    if not file.reading.expects_text and _most([any(map(is_number, head[:1])) for head in heads]):
        return False
    return _fits_without_header(file)


def _fits_without_header(file: File) -> bool:
    if delimiter := _delimiter(file):
        rows = [list(filter(str.strip, row)) for _, row in _rows(file.content, delimiter, file)]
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


def _rows(lines: list[str], delimiter: str, file: File) -> list[tuple[int, list[str]]]:
    """(the line on which it ends, its cells). Between tabs, a stray quotation mark is text."""
    if delimiter == " ":
        return list(enumerate(map(str.split, lines), 1))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, row) for row in reader]
        cells = (cell for _, row in rows for cell in row)
        if delimiter != "\t" or not any("\n" in cell and "\t" in cell for cell in cells):
            return rows
    except csv.Error:
        if delimiter in ",;" and lines is not file.content:
            raise LmspnError(
                f"{file.path}:{reader.line_num}: the quotation marks do not pair up. Double those "
                "within a cell, or save it as TSV."
            ) from None
    return [(number, line.rstrip("\n").split(delimiter)) for number, line in enumerate(lines, 1)]


def _read(file: File) -> Iterator[NBest]:
    layout = _header(file) or _Layout(_delimiter(file) or "\t", 0, {"id": 0, "text": 1}, 2)
    roles = _TEXTS if file.reading.wants_references else _TEXTS[::-1]
    text = next(layout.columns[role] for role in roles if role in layout.columns)
    lines = [line if number > layout.header else "\n" for number, line in file.lines]
    counts: dict[str, int] = {}
    for number, row in _rows(lines, layout.delimiter, file):
        where = f"{file.path}:{number}"
        if not "".join(row).strip() or file.is_comment(lines[number - 1]):
            continue
        if any(map(str.strip, row[layout.width :])):
            if text < layout.width - 1:
                raise LmspnError(f"{where}: more cells than the header has. Quote the text.")
            row[text] = f"{layout.delimiter} ".join(row[text:])
        elif len(row) == 1 and layout.delimiter == "\t":
            row = row[0].split(maxsplit=1)
        cells = {role: "".join(row[n : n + 1]).strip() for role, n in layout.columns.items()}
        if not layout.columns.keys() & _IDS:  # the segments of one recording
            cells["recording"] = re.sub(r"(?i)\.[ct]sv$", "", id_from_name(file.path))
        place = _place(cells, where, in_milliseconds=layout.columns == _WHISPERS)
        if not (id := next(filter(None, map(cells.get, _IDS)), None)):
            raise LmspnError(f"{where}: the row has no id. Give it one.")
        if place.start is not None and "id" not in cells:
            id = place.recording or id
            counts[id] = counts.get(id, 0) + 1
            id = f"{id}-{counts[id]}"
        yield transcript(clean_id(id), "".join(row[text : text + 1]).split(), place)


def _place(cells: dict[str, str], where: str, in_milliseconds: bool) -> Place:
    times = {role: cells[role] for role in ("start", "end", "duration") if cells.get(role)}
    if "start" not in times:
        times = {}
    if wrong := next((time for time in times.values() if not _TIME.fullmatch(time)), None):
        raise LmspnError(f"{where}: {wrong[:40]!r} is not a time. Give seconds.")
    unit = 1000 if in_milliseconds and all(map(str.isdigit, times.values())) else 1
    start, end, duration = (
        seconds(times[role]) / unit if role in times else None
        for role in ("start", "end", "duration")
    )
    if end is None and start is not None and duration is not None:
        end = start + duration
    audio = cells.get("audio") or None
    recording = cells.get("recording") or (audio and PureWindowsPath(audio).stem)
    return Place(recording and clean_id(recording), cells.get("channel") or None, start, end, audio)


FORMAT = Format("table", _read, _fits)
