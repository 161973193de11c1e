"""CTM: `recording channel start duration word [confidence]`. Each channel is a list of one."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from lmspn.errors import LmspnError
from rescoring.data.utterance import NBest, Place, TimedWord
from rescoring.formats.fields import is_number, transcript
from rescoring.formats.reading import File, Format

_TIME = r"(-?(?:\d+\.?\d*(?:e[-+]?\d{1,2})?|\.\d+))"
# After the confidence, NIST's later form has a type and a speaker.
_ROW = re.compile(
    rf"(?i)\s*(\S+)\s+(\S+)\s+{_TIME}\s+{_TIME}\s+(\S+)(?:\s+([-+.\de]+|NA|<NA>)(?:\s+\S+){{,2}})?\s*"
)
_ALTERNATIVE = re.compile(r"(?is)\s*(\S+)\s+(\S+)\s+\S+\s+\S+\s+<ALT(_BEGIN|_END|)>(\s.*)?")
_CHANNEL = re.compile(r"\w[\w-]*")  # and no score
_MARKS = {"_BEGIN": "{", "": "/", "_END": "}"}


def _fits(file: File) -> bool:
    """Words may be whole numbers, so without the suffix a start needs a decimal point."""
    lines = [line for line in file.content if not _ALTERNATIVE.fullmatch(line)]
    rows = [row for row in map(_ROW.fullmatch, lines) if row and _CHANNEL.fullmatch(row[2])]
    return 2 * sum(file.has_suffix(".ctm") or "." in row[3] for row in rows) > len(lines)


def _read(file: File) -> Iterator[NBest]:
    recordings: dict[str, dict[str, list[TimedWord]]] = {}
    for number, line in file.data_lines:
        if mark := _ALTERNATIVE.fullmatch(line):
            row, word = mark, TimedWord(_MARKS[mark[3].upper()], math.nan, math.nan)
        elif match := _ROW.fullmatch(line):
            row, begin = match, float(match[3])
            confidence = float(row[6]) if row[6] and is_number(row[6]) else None
            word = TimedWord(row[5], begin, round(begin + float(row[4]), 6), confidence)
        else:
            raise LmspnError(
                f"{file.path}:{number}: this line is not `recording channel start duration word "
                "[confidence]`. Give all one format."
            )
        recordings.setdefault(row[1], {}).setdefault(row[2], []).append(word)
    for recording, channels in recordings.items():
        for channel, rows in channels.items():
            words = sorted(_first_alternatives(rows), key=lambda word: word.begin)
            span = (words[0].begin, max(word.end for word in words)) if words else (None, None)
            id = f"{recording}-{channel}" if len(channels) > 1 else recording
            nbest = transcript(id, [w.word for w in words], Place(recording, channel, *span), words)
            # For WER, which takes the alternative that fits best.
            has_marks = any(math.isnan(row.begin) for row in rows)
            yield replace(nbest, markup=rows) if has_marks else nbest


def _first_alternatives(rows: list[TimedWord]) -> Iterator[TimedWord]:
    is_passed_by = False
    for row in rows:
        if math.isnan(row.begin):
            is_passed_by = row.word == "/"
        elif row.word != "@" and not is_passed_by:
            yield row


FORMAT = Format("ctm", _read, _fits)
