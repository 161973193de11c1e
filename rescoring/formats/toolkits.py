"""WeNet's n-best file, and icefall's recogs."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from lmspn.errors import LmspnError
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import NBest, TimedWord
from rescoring.formats.fields import TOTALS, parse_score, transcript
from rescoring.formats.reading import File, Format

_RECOG = re.compile(r"(.+?):\s+(ref|hyp|timestamp_ref|timestamp_hyp)=(.*?)\s*", re.DOTALL)


def _is_wenet(file: File) -> bool:
    rows = file.rows
    is_long = len(rows) > 1 or file.is_live
    return (
        is_long and rows[0][0] == "wav" and all(row[0] in ("wav", "candidate") for row in rows[:2])
    )


def _read_wenet(file: File) -> Iterator[NBest]:
    """`wav ID`, and then `candidate SCORE TEXT` lines, of which silence has none."""
    id, rows = "", list[tuple[list[str], float, float]]()
    for number, line in file.data_lines:
        kind, *fields = line.split()
        if not fields or kind not in ("wav", "candidate" if id else "wav"):
            raise LmspnError(
                f"{file.path}:{number}: expected WeNet's `wav ID` or `candidate SCORE TEXT`. "
                "Remove the line."
            )
        if kind == "candidate":
            rows.append((fields[1:], parse_score(fields[0], f"{file.path}:{number}"), 0.0))
            continue
        if id:
            yield NBest.of(id, TOTALS, rows or [([], 0, 0)]).as_ranked()
        id, rows = "_".join(fields), []
    if id:
        yield NBest.of(id, TOTALS, rows or [([], 0, 0)]).as_ranked()


def _recogs(file: File) -> Iterator[tuple[str, str, Any]]:
    """(id, key, value). Values are Python's lists, or in old recipes bare text."""
    for number, line in file.data_lines:
        try:
            if not (match := _RECOG.fullmatch(line)):
                raise ValueError
            if match[2].startswith("timestamp"):  # each word's start, or its start and end
                value: Any = [
                    np.array(t, float).ravel().tolist() for t in ast.literal_eval(match[3])
                ]
            else:
                is_list = re.match(r"""\[(['"]|\]$)""", match[3])
                value = (" ".join(ast.literal_eval(match[3])) if is_list else match[3]).split()
        except (ValueError, SyntaxError, TypeError, RecursionError):
            raise LmspnError(
                f"{file.path}:{number}: expected icefall's `ID:<TAB>hyp=[...]`. Was the file cut "
                "short?"
            ) from None
        yield clean_id(match[1]), match[2], value


def _read_icefall(file: File) -> Iterator[NBest]:
    has_references = any((m := _RECOG.fullmatch(line)) and m[2] == "ref" for line in file.content)
    side = "ref" if file.reading.wants_references and has_references else "hyp"
    for id, group in groupby(_recogs(file), lambda row: row[0]):
        rows = [row[1:] for row in group]
        if not (texts := [words for key, words in rows if key == side]):
            raise LmspnError(f"{file.path}: {id} has no `{side}=` line. Was the file cut short?")
        times = dict(rows).get(f"timestamp_{side}", ())
        for words in texts:  # a second is refused as a repeated id
            pairs = (
                zip(words, times, strict=True) if len(words) == len(times) and all(times) else ()
            )
            yield transcript(id, words, timed=[TimedWord(word, t[0], t[-1]) for word, t in pairs])


WENET = Format("wenet", _read_wenet, _is_wenet)
ICEFALL = Format("icefall", _read_icefall, lambda file: _RECOG.fullmatch(file.content[0]))
