"""NIST's STM: `recording channel speaker start end [<labels>] words`. A line is a list of one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from lmspn.errors import LmspnError
from rescoring.data.utterance import NBest, Place, Speaker
from rescoring.formats.fields import is_log_score, transcript
from rescoring.formats.reading import File, Format
from rescoring.formats.verbatim import Syntax, Text, excerpts

# Seconds, with either decimal mark, or hours:minutes:seconds.
TIME = r"(?:\d+:){,2}\d+(?:[.,]\d*)?(?:[eE][-+]?\d{1,2})?|\.\d+"
NOBODY = "unknown"  # as the speaker

_ROW = re.compile(
    rf"\s*(?P<recording>\S+)\s+(?P<channel>\S+)\s+(?P<speaker>(?:\S+\s+){{1,4}}?)"
    rf"(?P<start>-?(?:{TIME}))\s+(?P<end>{TIME})(?:\s+<[^<>]*>)?(?:\s+|$)(?P<words>.*)",
    re.DOTALL,
)
_CHANNEL = re.compile(r"[A-Z]|(?i:[ab]|(?:ch|channel)?_?\d\d?)")
_IGNORE = re.compile("IGNORE_?TIME_?SEGMENT_?IN_?SCORING", re.IGNORECASE)
_SYNTAX = Syntax(enclose=lambda old, new: new if old else f" {new}")
_FORM = "`recording channel speaker start end words`"


def seconds(time: str) -> float:
    return reduce(lambda a, b: 60 * a + b, map(float, time.replace(",", ".").split(":")))


def is_ignored(words: Sequence[str]) -> bool:
    """Whether a segment marks a stretch that is not to be scored."""
    return bool(_IGNORE.search(" ".join(words)))


def _is_row(line: str) -> bool:
    """Words may be numbers, so whole times need the usual speaker and channel before them."""
    if not (row := _ROW.fullmatch(line)) or any(map(is_log_score, line.split()[1:3])):
        return False
    speaker = row["speaker"].split()
    is_usual = bool(_CHANNEL.fullmatch(row["channel"]))
    if not (row["start"] + row["end"]).isdigit():
        return is_usual or (len(speaker) == 1 and _is_name(row["channel"] + speaker[0]))
    is_named = len(speaker) == 1 and not speaker[0].isdigit()
    return is_usual and is_named and row["channel"] not in "abI" and _span(row) > 0


def _is_name(text: str) -> bool:
    return not text.isalpha() and any(map(str.isalpha, text))


def _span(row: re.Match[str]) -> float:
    return seconds(row["end"]) - seconds(row["start"])


def _fits(file: File) -> bool:
    has_header = not any(map(str.isdigit, file.first_line))
    is_most = 2 * sum(map(_is_row, file.content)) > len(file.content)
    return file.has_suffix(".stm") or (is_most and not has_header)


def _rows(file: File) -> Iterator[re.Match[str]]:
    for start, end in file.data_spans:
        if not (row := _ROW.fullmatch(file.whole, start, end)):
            raise LmspnError(f"{file.place_of(start)}: this line is not STM's {_FORM}. Correct it.")
        if _span(row) < 0:
            raise LmspnError(
                f"{file.place_of(start)}: the segment ends before it starts. STM has {_FORM}."
            )
        if file.reading.wants_references or not is_ignored([row["words"]]):
            yield row


def _read(file: File) -> Iterator[NBest]:
    rows, layout = list(_rows(file)), file.layout()
    recordings: dict[str, dict[str, list[tuple[Place, Text]]]] = {}
    for row, excerpt in zip(
        rows, excerpts(file.whole, [r.span("words") for r in rows]), strict=True
    ):
        speaker, times = row["speaker"].strip(), map(seconds, row.group("start", "end"))
        place = Place(row["recording"], row["channel"], next(times), next(times))
        place = replace(place, speakers=() if speaker == NOBODY else (Speaker(speaker),))
        channels = recordings.setdefault(row["recording"], {})
        channels.setdefault(row["channel"], []).append((place, Text(layout, excerpt, _SYNTAX)))
    for recording, channels in recordings.items():
        for channel, segments in channels.items():
            name = f"{recording}-{channel}" if len(channels) > 1 else recording
            segments.sort(key=lambda segment: segment[0].start or 0.0)
            for number, (place, text) in enumerate(segments, 1):
                yield replace(transcript(f"{name}-{number}", text.words(), place), markup=text)


FORMAT = Format("stm", _read, _fits)
