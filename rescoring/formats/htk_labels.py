"""HTK's master label files: a quoted name, `[start [end]] label [score] [word]` lines, a stop."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

from lmspn.errors import LmspnError
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import NBest
from rescoring.formats.fields import TOTALS, parse_score
from rescoring.formats.reading import File, Format
from rescoring.formats.slf.reading import unquoted

_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?\s*#!MLF!#")
_NAME = re.compile(r'"([^"]+)"|(\S+\.(?:lab|rec))')
_LABEL = re.compile(
    r"(?:\d+\s+){,2}(?P<label>\S+)(?:\s+(?P<score>-?\d[\d.e+-]*))?(?:\s+(?P<word>\S+).*)?"
)


def _read(file: File) -> Iterator[NBest]:
    id: str | None = None
    alternatives: list[list[re.Match[str]]] = []
    for number, text in file.lines:
        if not (line := text.strip()) or "#!MLF!#" in line:
            continue
        if id is None and (name := _NAME.fullmatch(line)):
            id, alternatives = clean_id(PureWindowsPath(name[1] or name[2]).stem), [[]]
        elif (
            id is None or not (label := _LABEL.fullmatch(line)) or line.endswith(('.lab"', '.rec"'))
        ):
            raise LmspnError(
                f"{file.path}:{number}: this is not how an HTK label file goes on. Each utterance "
                'needs a "NAME.lab" line, its labels, and a line with a full stop.'
            )
        elif line == ".":
            yield _list_of(id, alternatives, f"{file.path}:{number}")
            id = None
        elif line == "///":
            alternatives.append([])
        else:
            alternatives[-1].append(label)
    if id is not None:
        raise LmspnError(f"{file.path}: no full stop ends the labels of {id}. Was it cut short?")


def _list_of(id: str, alternatives: list[list[re.Match[str]]], place: str) -> NBest:
    """Where the labels are phones, each word stands beside its first phone."""
    level = "word" if any(row["word"] for rows in alternatives for row in rows) else "label"
    texts = ([unquoted(row[level]) for row in rows if row[level]] for rows in alternatives)
    scores = (sum(parse_score(row["score"] or 0, place) for row in rows) for rows in alternatives)
    source = replace(TOTALS, is_transcript=len(alternatives) == 1)
    return NBest.of(id, source, zip(texts, scores, [0.0] * len(alternatives), strict=True))


FORMAT = Format("mlf", _read, is_signed=_SIGNATURE.match)
