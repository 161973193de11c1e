"""Splits a file into JSON documents, and looks their values up."""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lmspn.errors import LmspnError
from rescoring.formats.reading import File

_CONTENT = re.compile(r"\S")
_CLOCK = re.compile(r"(?:PT)?(?:([\d.]+)[H:])??(?:([\d.]+)[M:])?(?:([\d.]+)S?)?")  # 1.5s, PT1M2S


class Entry(dict[str, Any]):
    """An object, with its keys in lower case."""

    __slots__ = ("pairs",)
    pairs: list[tuple[str, Any]]  # as written, for keys that are ids


def _entry(pairs: list[tuple[str, Any]]) -> Entry:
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


@cache
def keys(names: str) -> tuple[str, ...]:
    """`resultEndTime` stands for that and for `result_end_time`, in any letter case."""
    spellings = (own for name in names.split() for own in (re.sub("(?=[A-Z])", "_", name), name))
    return tuple(dict.fromkeys(map(str.lower, spellings)))


def get(entry: Any, names: str, kinds: Any = object) -> Any:
    """The first value of one of these types under one of these names. `a.b` is b inside a."""
    if isinstance(entry, dict):
        for key in keys(names):
            if "." in key:
                outer, _, inner = key.partition(".")
                value = get(entry.get(outer), inner)
            else:
                value = entry.get(key)
            if value is not None and isinstance(value, kinds):
                return value
    return None


def has(entry: dict[str, Any], names: str) -> bool:
    return not entry.keys().isdisjoint(keys(names))


def objects(entry: Any, names: str) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else {} for item in get(entry, names, list) or ()]


def number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def seconds(value: Any, unit: float) -> float | None:
    """Of a count of units, a clock time, or protobuf's Duration."""
    if value is None:
        return None
    if isinstance(value, dict):
        return (number(value.get("seconds")) or 0) + (number(value.get("nanos")) or 0) / 1e9
    if (count := number(value)) is not None:
        return round(count * unit, 7)
    if isinstance(value, str) and value and (clock := _CLOCK.fullmatch(value.upper())):
        hours, minutes, rest = (number(part) or 0.0 for part in clock.groups())
        return 3600 * hours + 60 * minutes + rest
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
            problem = (
                f"not JSON ({error.msg}: line {first + error.lineno - 1}, column {error.colno}). "
                "Correct it, or copy the file again if it was cut short"
            )
        except ValueError as error:
            problem = f"{error}. Correct it"
        except RecursionError:
            problem = "the JSON is nested too deeply. Flatten it"
        else:
            yield f"{file.path}:{line}", document
            continue
        file.reject(LmspnError(f"{file.path}:{line}: {problem}."))
        return
