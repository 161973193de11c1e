"""Splits a file into JSON documents."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lmspn.errors import LmspnError
from rescoring.formats.reading import File

_CONTENT = re.compile(r"\S")


class Entry(dict[str, Any]):
    """An object, with its keys in lower case."""

    __slots__ = ("pairs",)
    pairs: list[tuple[str, Any]]  # as written, for keys that are ids


def _entry(pairs: list[tuple[str, Any]]) -> Entry:
    entry = Entry(pairs)
    if not "".join(entry).islower():
        entry = Entry([(key.lower(), value) for key, value in pairs])
    entry.pairs = pairs
    if len(entry) < len(pairs):
        written = dict(pairs)
        for key, value in pairs:
            if written[key] is not value and written[key] != value:  # json would keep the last
                raise ValueError(f"the key {key!r} appears twice in one object")
            if key in entry:  # a user's `id` beside a service's `Id`
                entry[key] = value
    return entry


_DECODER = json.JSONDecoder(object_pairs_hook=_entry)


def decoded(value: Any) -> Any:
    """What a string holds, for servers that send JSON inside JSON."""
    try:
        return _DECODER.decode(value) if isinstance(value, str) else value
    except ValueError:
        return None


def documents(file: File) -> Iterator[tuple[str, Any]]:
    """(place, value), of one document, one a line, or several after one another."""
    pending: list[str] = []  # the lines of a document that has not ended
    first, is_array = 0, file.first_line.lstrip().startswith("[")
    for line_number, line in file.lines:
        if pending and file.is_live and line[0] == "{" and not is_array:
            yield from _joined(file, pending, first)
        is_closed = line.rstrip() == "}" and bool(pending) and pending[-1][0].isspace()
        if not pending:
            if not line.strip():
                continue
            first = line_number
            try:
                document = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                is_closed = getattr(error, "pos", 0) < len(line.rstrip())
            else:
                yield f"{file.path}:{first}", document
                continue
        pending.append(line)
        if is_closed and file.is_live and not is_array:
            yield from _joined(file, pending, first)
    yield from _joined(file, pending, first)


def _joined(file: File, lines: list[str], first: int) -> Iterator[tuple[str, Any]]:
    """Empties `lines`."""
    text, line, start, end = "".join(lines), first, 0, 0
    lines.clear()
    while content := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, content.start()), content.start()
        try:
            document, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = f"line {first + error.lineno - 1}, column {error.colno}"
            problem = f"not JSON ({error.msg}: {at}). Correct it, or copy it again if it is cut"
        except ValueError as error:
            problem = f"{error}. Correct it"
        except RecursionError:
            problem = "the JSON is nested too deeply. Flatten it"
        else:
            yield f"{file.path}:{line}", document
            continue
        file.reject(LmspnError(f"{file.path}:{line}: {problem}."))
        return
