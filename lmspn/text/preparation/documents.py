"""Opens each kind of document, and gives the lines of its prose."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice, starmap
from typing import IO, Any, AnyStr
from xml.etree import ElementTree

from lmspn.errors import LmspnError
from lmspn.files import (
    HEAD_BYTES,
    MAX_LINE_CHARACTERS,
    MAX_WHOLE_BYTES,
    PathLike,
    as_text,
    encoding_of,
    natural_order,
    open_binary,
    suffix_of,
)
from lmspn.text.preparation.markup import html_lines, markdown_lines, subtitle_lines

_TEXT_FIELDS = ("text", "sentence", "transcript", "transcription", "content")
_SLIDE = re.compile(r"ppt/(slides|notesSlides)/\w+\.xml")
_SOME_FIELDS = "text or sentence"
_HEADER = re.compile(rf'(?i)(^|[\t;,]) ?"?({"|".join(_TEXT_FIELDS)})"? ?([\t;,]|$)')
# An id has a digit, and is no number such as 1984, 21st or 5-year.
_ID = r"""(?: (?=[\w.-]{0,200}\d) (?! \d+ (?: [.,]\d* | [a-z]{1,2} | -[a-z]+ )? \b(?![\w-]) )
    \w[\w.-]{1,200} | \d{5,} | \d+(?=\t) )"""
_IDS = re.compile(rf"^\s* {_ID} (?!\S) | [ ] \( {_ID} \) \s*$", re.ASCII | re.VERBOSE)

Reader = Callable[[IO[str]], Iterable[str]]


def prose_of(path: PathLike) -> Iterator[str]:
    """A blank line ends a paragraph. A file that is no document is an LmspnError."""
    with open_binary(path) as packed:
        stream = io.BufferedReader(packed, HEAD_BYTES)  # type: ignore[type-var]
        try:
            yield from _lines(stream, stream.peek(), suffix_of(path), path)
        except ImportError:
            raise LmspnError(f"{path}: to read it, run: pip install '.[documents]'") from None
        except (LmspnError, MemoryError, OSError, EOFError):
            raise
        except Exception as error:  # each library has its own
            raise LmspnError(f"{path}: {str(error).rstrip('.')}. Save it as plain text.") from None


def _lines(stream: Any, head: bytes, suffix: str, path: PathLike) -> Iterable[str]:
    if head.startswith(b"%PDF-"):
        return _pdf_lines(_whole(stream))
    if head.startswith(b"PK\3\4") and (suffix == "pptx" or b"ppt/slides" in head):
        return _pptx_lines(_whole(stream))
    if head.startswith(b"PK\3\4") and (suffix == "docx" or b"word/" in head):
        return _docx_lines(_whole(stream))
    if encoding_of(head) is None:
        raise ValueError("this is no document of a kind that can be read")
    text = as_text(stream, path, "replace")
    start = head[:4096].decode(text.encoding, "replace").lstrip("\ufeff \t\r\n")
    readers = chain(
        (read for suffixes, _, read in _KINDS if suffix in suffixes.split()),
        (read for _, opening, read in _KINDS if re.match(opening, start, re.IGNORECASE)),
    )
    return next(readers, _plain_lines)(text)


def _whole(stream: IO[AnyStr]) -> AnyStr:
    if len(content := stream.read(MAX_WHOLE_BYTES + 1)) > MAX_WHOLE_BYTES:
        raise ValueError(f"a document of this kind may have at most {MAX_WHOLE_BYTES >> 20} MB")
    return content


def _at_once(read: Callable[[str], Iterable[str]]) -> Reader:
    return lambda file: read(_whole(file).lstrip("\ufeff"))


def _each_line(file: IO[str]) -> Iterator[str]:
    for line in iter(partial(file.readline, MAX_LINE_CHARACTERS), ""):
        yield line.replace("\ufeff", "")


def _plain_lines(file: IO[str]) -> Iterable[str]:
    """Without ids, if the first lines each have their own, as in Kaldi's `text` and in trn."""
    lines = _each_line(file)
    first = list(islice(lines, 50))
    ids = [match and match[0] for match in map(_IDS.search, filter(str.strip, first))]
    if len(ids) > 1 and all(ids) and len(set(ids)) == len(ids):
        return (part for line in chain(first, lines) for part in (_IDS.sub("", line, 1), ""))
    return chain(first, lines)


def _record_lines(records: Iterable[object]) -> Iterator[str]:
    for number, record in enumerate(records, 1):
        if isinstance(record, dict):
            fields = {str(key).strip().lower(): value for key, value in record.items()}
            record = next((fields[key] or "" for key in _TEXT_FIELDS if key in fields), None)
        if not isinstance(record, str):
            raise ValueError(f"record {number} has no field called {_SOME_FIELDS}")
        yield from (*record.splitlines(), "")


def _jsonl_lines(file: IO[str]) -> Iterator[str]:
    def parsed(number: int, line: str) -> object:
        try:
            return json.loads(line) if line.strip() else ""
        except ValueError:
            raise ValueError(f"line {number} is not JSON, so the rest is not read") from None

    return _record_lines(starmap(parsed, enumerate(_each_line(file), 1)))


def _json_lines(text: str) -> Iterator[str]:
    if re.match(r"\s*\{.*\}\s*\n\s*\{", text):
        return _jsonl_lines(io.StringIO(text))
    content = json.loads(text)
    return _record_lines(content if isinstance(content, list) else [content])


def _table_lines(file: IO[str]) -> Iterable[str]:
    lines = _each_line(file)
    header = next(filter(_HEADER.search, islice(lines, 20)), None)  # titles may come first
    if header is None:
        raise ValueError(f"no column is called {_SOME_FIELDS}")
    rows, delimiter = chain([header], lines), max("\t;,", key=header.count)
    if delimiter == "\t" and '"' not in header:  # Common Voice and its like leave quotes unpaired
        return _record_lines(csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_NONE))
    return _record_lines(csv.DictReader(rows, delimiter=delimiter))


def _rtf_lines(text: str) -> Iterable[str]:
    from striprtf.striprtf import rtf_to_text

    return re.sub(r"[\n|]", "\n\n", rtf_to_text(text, errors="replace")).split("\n")


def _opened_zip(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    sizes = (part.file_size for part in archive.infolist() if "/media/" not in part.filename)
    if sum(sizes) > MAX_WHOLE_BYTES:
        raise ValueError(f"it unpacks to over {MAX_WHOLE_BYTES >> 20} MB")
    return archive


def _pptx_lines(content: bytes) -> Iterator[str]:
    """The slides, and the speaker's notes."""
    archive = _opened_zip(content)
    for name in sorted(filter(_SLIDE.fullmatch, archive.namelist()), key=natural_order):
        for paragraph in ElementTree.fromstring(archive.read(name)).iterfind(".//{*}p"):
            runs = (run.findtext("{*}t", " ") for run in paragraph)  # a break has no text
            yield from ("".join(runs).strip(), "")


def _docx_lines(content: bytes) -> Iterable[str]:
    import mammoth

    _opened_zip(content)
    no_image = mammoth.images.img_element(lambda _: {})
    page = mammoth.convert_to_html(io.BytesIO(content), convert_image=no_image).value
    return html_lines(page)


def _pdf_lines(content: bytes) -> Iterator[str]:
    """Without what stands at the head or foot of most pages: their numbers and running titles."""
    import pypdfium2

    with closing(pypdfium2.PdfDocument(content)) as document:
        texts = [page.get_textpage().get_text_range() for page in document]
    # PDFium marks a hyphen at a line's end, and drops the break.
    pages = [re.sub("[\ufffe\2]", "-\n", text).strip().splitlines() for text in texts]
    if not any(pages):
        raise ValueError("it has no text, so it may be a scan")
    shape = partial(re.compile(r"\d+").sub, "0")
    edges = Counter(line for lines in pages for line in set(map(shape, lines[:2] + lines[-2:])))
    for lines in pages:
        for number, line in enumerate(lines):
            is_running = edges[shape(line)] > max(len(pages) / 3, 1) or not line.strip(
                "-0123456789 "
            )
            if 2 <= number < len(lines) - 2 or not is_running:
                yield line


def _no_prose(file: IO[str]) -> Iterable[str]:
    raise ValueError("this is code or data, not prose")


def _subtitles(kind: str) -> Reader:
    return _at_once(partial(subtitle_lines, kind=kind))


# Suffixes; a pattern of how a file with none of those starts; the reader.
_KINDS: list[tuple[str, str, Reader]] = [
    (
        "html htm xhtml",
        r"(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)\b",
        _at_once(html_lines),
    ),
    ("md markdown", "(?!)", _at_once(markdown_lines)),
    ("rtf", r"\{\\rtf", _at_once(_rtf_lines)),
    ("vtt", "WEBVTT", _subtitles("vtt")),
    ("srt", r"(\d+\s+)?\d+:\d\d:\d\d[.,]\d+ *--> *\S+[ \t]*\r?\n", _subtitles("srt")),
    ("ass ssa", r"\[Script Info\]", _subtitles("ass")),
    ("ttml dfxp", r"(<\?xml[^>]*>\s*)?<tt\b", _subtitles("ttml")),
    ("jsonl ndjson", r'\{\s*".*\}\s*\n\s*\{', _jsonl_lines),
    ("json", r'(\[\s*)?\{\s*"', _at_once(_json_lines)),
    ("csv tsv", "(?!)", _table_lines),
    (
        "arpa c cpp css ctm eml h ini ipynb java js lat py sh slf sql stm sub svg tex textgrid "
        "toml xml yaml yml",
        r"<\?xml|#!/|%!PS|\\data\\|\\documentclass"
        r"|(\S+ ){2,3}\d+\.\d+ \d+\.\d+ .*\n(\S+ ){2,3}\d+\.",
        _no_prose,
    ),
]
