"""WeNet's n-best file, and icefall's recogs."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby

from lmspn.errors import LmspnError
from rescoring.data.utterance import NBest
from rescoring.formats.fields import TOTALS, clean_id, parse_score, transcript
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


def _recogs(file: File) -> Iterator[tuple[str, str, list[str]]]:
    for number, line in file.data_lines:
        try:
            if not (match := _RECOG.fullmatch(line)):
                raise ValueError
            if match[2] in ("ref", "hyp"):  # Python's lists; in old recipes, bare text
                is_list = re.match(r"""\[(['"]|\]$)""", match[3])
                text = " ".join(ast.literal_eval(match[3])) if is_list else match[3]
                yield clean_id(match[1]), match[2], text.split()
        except (ValueError, SyntaxError, TypeError, RecursionError):
            raise LmspnError(
                f"{file.path}:{number}: expected icefall's `ID:<TAB>hyp=[...]`. Was the file cut "
                "short?"
            ) from None


def _read_icefall(file: File) -> Iterator[NBest]:
    sides = {match[2] for line in file.content if (match := _RECOG.fullmatch(line))}
    side = "ref" if file.reading.wants_references else "hyp"
    if side == "ref" and "ref" not in sides:  # one system as another's reference
        side = "hyp"
    for id, rows in groupby(_recogs(file), lambda row: row[0]):
        if not (texts := [words for _, own, words in rows if own == side]):
            raise LmspnError(f"{file.path}: {id} has no `{side}=` line. Was the file cut short?")
        yield from (transcript(id, words) for words in texts)


WENET = Format("wenet", _read_wenet, _is_wenet)
ICEFALL = Format("icefall", _read_icefall, lambda file: _RECOG.fullmatch(file.content[0]))
