"""Reads SRT and WebVTT: each cue is a list of one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from lmspn.errors import LmspnError
from lmspn.text.words import as_labels
from rescoring.data.utterance import NBest, Place
from rescoring.formats.cues import SUBRIP, WEBVTT, Cue, Kind
from rescoring.formats.fields import id_from_name, transcript
from rescoring.formats.reading import File, Format

_LIKE_TIMES = re.compile(r"^[ \t]*-?\d+:\d+[:.][\d:.,]+([^\w\n]*>|[^\w\n:.,]+\d+:\d+:).*", re.M)


def _read(file: File, kind: Kind) -> Iterator[NBest]:
    whole = "".join(line for _, line in file.lines).removesuffix("\n") + "\n"

    def refusal(place: int) -> LmspnError:
        line = whole.count("\n", 0, place) + 1
        example = " --> ".join(map(kind.times.ms_to_timestamp, (1000, 2500)))
        return LmspnError(f"{file.path}:{line}: a cue's times must stand here, as in {example}.")

    def milliseconds(head: re.Match[str], which: str) -> int:
        if not (stamp := kind.times.TIMESTAMP.fullmatch(head[which])):
            raise refusal(head.start(which))
        return int(kind.times.timestamp_to_ms(stamp.groups()))

    heads = list(kind.head.finditer(whole))
    edges = [0, *(edge for head in heads for edge in head.span()), len(whole)]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    for start, end in gaps:
        if misspelt := _LIKE_TIMES.search(whole, start, end):
            raise refusal(misspelt.start())
    header = whole[: edges[1]]
    if not header.lstrip().startswith(kind.header.strip()):
        header = kind.header + header
    name = id_from_name(re.sub(rf"(?i)\.{kind.name}(?=(\.\w+)?$)", "", str(file.path)))
    for number, head in enumerate(heads, 1):
        rest = whole[slice(*gaps[number])]
        cut = next(kind.tail.finditer(rest)).start()
        start, end = milliseconds(head, "start"), milliseconds(head, "end")
        cue = Cue(kind, header, head[0], rest[:cut], rest[cut:], start, end)
        place = Place(name, None, start / 1000, max(start, end) / 1000)
        yield replace(transcript(f"{name}-{number}", as_labels(cue.words()), place), markup=cue)


def _starts_with_a_cue(file: File) -> bool:
    return any(SUBRIP.head.match(line) for line in file.content[:4])


SRT = Format(
    "srt", partial(_read, kind=SUBRIP), lambda f: f.has_suffix(".srt") or _starts_with_a_cue(f)
)
VTT = Format(
    "vtt", partial(_read, kind=WEBVTT), lambda f: f.content[0].lstrip().startswith("WEBVTT")
)
