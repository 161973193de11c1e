"""SRT and WebVTT: each cue is a list of one."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from lmspn.errors import LmspnError
from lmspn.text.preparation.markup import rolled_lines
from rescoring.data.utterance import NBest, Place, Speaker
from rescoring.formats.fields import id_from_name, transcript
from rescoring.formats.reading import File, Format
from rescoring.formats.speakers import LABEL, Label, speakers_among
from rescoring.formats.stm import seconds
from rescoring.formats.verbatim import Excerpt, Span, Syntax, Text, excerpts

_JOINER = "\u2060"  # invisible; SRT has no escapes, so this keeps text from being taken for markup
_LIKE_MARKUP = re.compile(r"<(?!\d)|\{(?=\\|\w:|$)|\\(?=[Nnh]|$)|--(?=>)|^(?=>)|&(?=#?\w+;)")
_TIME = r"(?:(?:\d+:){,2}\d+[.,]\d+|\d+:\d+:\d+|\d+)(?![\d:.,])"
_TIMING = rf"[ \t]*(?P<start>{_TIME})[ \t]*-->[ \t]*(?P<end>{_TIME}).*\n?"
_LIKE_TIMES = re.compile(
    r"^[ \t]*-?\d+(:\d+[:.][\d:.,]+([^\w\n]*>|[^\w\n:.,]+\d+:\d+:)"
    r"|(?:[:.,][\d:.,]+s?|s)[ \t]*-->[ \t]*\d).*"
    r"|(?P<note>^NOTE\b.*(\n.*\S.*)*)",
    re.MULTILINE,
)
_UNPADDED = re.compile(r"\d+:\d:")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]+([^<>\n]+)>")
# A later line opens a turn only after a dash, or after the end of a sentence.
_LABEL = re.compile(
    rf"(?:\A\s*|(?<=[.?!\]>])\n|\n(?=-))(?:<[^<>\n]*>|\{{[^{{}}\n]*\}}|&gt;|[-> ])*({LABEL})"
)


def _show(markup: str) -> str:
    if markup[0] == "&":
        return html.unescape(markup)
    return "\n" if re.match(r"(?i)<br\b", markup) else ""


def _in_own_lines(old: str, new: str) -> str:
    return new if old else f"{new}\n"


@dataclass(frozen=True)
class Kind:
    name: str
    header: str
    decimal_mark: str
    head: re.Pattern[str]  # a cue's number or name, and its line of times
    tail: re.Pattern[str]  # from where what follows the head is no longer text
    syntax: Syntax

    def timing(self, start: int, end: int) -> str:
        """From milliseconds."""
        return " --> ".join(
            f"{time // 3_600_000:02}:{time // 60_000 % 60:02}:{time // 1000 % 60:02}"
            f"{self.decimal_mark}{time % 1000:03}"
            for time in (start, end)
        )


SUBRIP = Kind(
    "srt",
    "",
    ",",
    re.compile(rf"^(?:[ \t]*\d+[ \t]*\n)?(?=.*\d[:.,]\d){_TIMING}", re.MULTILINE),
    re.compile(r"(?<!\s)\s*\Z"),
    Syntax(
        re.compile(
            rf"</?(?:[bius]|br|font|span)(?: [^<>\n]*|/)?>|\{{\\[^{{}}\n]*\}}|&#?\w+;|{_JOINER}",
            re.IGNORECASE,
        ),
        _show,
        partial(_LIKE_MARKUP.sub, r"\g<0>" + _JOINER),
        enclose=_in_own_lines,
    ),
)
WEBVTT = Kind(
    "vtt",
    "WEBVTT\n\n",
    ".",
    re.compile(rf"^(?:(?<=\s\n)(?!.*-->)[ \t]*\S.*\n)?{_TIMING}", re.MULTILINE),
    re.compile(r"(?<!\s)\s*(\Z|^[ \t]*\n(?=NOTE|STYLE|REGION|WEBVTT))", re.MULTILINE),
    Syntax(
        re.compile(r"<rt\b[^<>\n]*>[^<>]*|<[/\w][^<>\n]*>|&#?\w+;"),  # a ruby's reading is a tag
        _show,
        partial(html.escape, quote=False),
        lambda speaker: f"<v {html.escape(' '.join(speaker.split()), quote=False)}>",
        _in_own_lines,
    ),
)


def _cues(file: File, kind: Kind) -> Iterator[tuple[Place, Span]]:
    """Each one's times, and where its text lies."""
    whole = file.whole
    heads = list(kind.head.finditer(whole))
    edges = [0, *(edge for head in heads for edge in head.span()), len(whole)]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    for misspelt in (match for gap in gaps for match in _LIKE_TIMES.finditer(whole, *gap)):
        if not misspelt["note"]:
            raise LmspnError(
                f"{file.place_of(misspelt.start())}: a cue's times must stand here, as in "
                f"{kind.timing(1000, 2500)}."
            )
    # Teams pads no field, not even the milliseconds: 0:0:5.60 comes before 0:0:5.320.
    is_teams = any(_UNPADDED.match(head["end"]) and head["end"][-4] == "." for head in heads)
    name = id_from_name(file.path)
    for head, (first, stop) in zip(heads, gaps[1:], strict=True):
        start, end = (
            round(seconds(re.sub(r"\.(\d+)", _padded, time) if is_teams else time), 3)
            for time in head.group("start", "end")
        )
        length = next(kind.tail.finditer(whole[first:stop])).start()
        yield Place(name, None, start, max(start, end)), (first, first + length)


def _padded(milliseconds: re.Match[str]) -> str:
    return f".{milliseconds[1]:0>3}"


def _read(file: File, kind: Kind) -> Iterator[NBest]:
    whole, cues = file.whole, list(_cues(file, kind))
    layout = file.layout("" if whole.lstrip().startswith(kind.header.strip()) else kind.header)

    def lines_in(start: int, end: int) -> dict[Span, list[str]]:
        """The words of each line that has any."""
        lines = re.compile(".+").finditer(whole, start, end)
        texts = {m.span(): Text(layout, Excerpt(0, "", m[0], ""), kind.syntax) for m in lines}
        return {span: words for span, text in texts.items() if (words := text.words())}

    # What is new in a cue is an utterance. A line that is still on show echoes an earlier one's.
    lines = [lines_in(*span) for _, span in cues]
    spans: list[Span] = []
    owned: list[tuple[Place, int, list[tuple[int, int]]]] = []  # with its span, and its echoes
    shown: list[tuple[list[tuple[int, int]], int]] = []  # each line's owner's echoes, and number
    counts = rolled_lines([list(of_cue.values()) for of_cue in lines])
    for (place, (start, end)), of_cue, count in zip(cues, lines, counts, strict=True):
        shown = shown[len(shown) - count :]
        for span, (echoes, number) in zip(of_cue, shown, strict=False):
            echoes.append((number, len(spans)))
            spans.append(span)
        new = [first for first, _ in islice(of_cue, count, None)]
        if new or not count:
            start, echoes = new[0] if count else start, []
            owned.append((place, len(spans), echoes))
            spans.append((start, end))
            shown += [(echoes, whole.count("\n", start, first)) for first in new]

    speakers = speakers_among([_name_at_start(whole[slice(*spans[n])]) for _, n, _ in owned])
    texts = [
        Text(layout, excerpt, kind.syntax, _labels(excerpt.text, speakers, kind))
        for excerpt in excerpts(whole, spans)
    ]
    for number, (place, own, echoes) in enumerate(owned, 1):
        text = replace(texts[own], echoes=[(line, texts[n]) for line, n in echoes])
        begin, length = place.start or 0.0, (place.end or 0.0) - (place.start or 0.0)
        turns = tuple(Speaker(name, begin + share * length) for name, share in text.turns())
        place = replace(place, speakers=turns)
        yield replace(transcript(f"{place.recording}-{number}", text.words(), place), markup=text)


def _name_at_start(text: str) -> str | None:
    return match["name"] if (match := _LABEL.match(text)) else None


def _labels(text: str, speakers: set[str], kind: Kind) -> list[Label]:
    if kind is WEBVTT and (voices := list(_VOICE.finditer(text))):
        return [Label(*voice.span(), html.unescape(voice[1].strip())) for voice in voices]
    found = (Label(*match.span(1), match["name"]) for match in _LABEL.finditer(text))
    return [
        label for label in found if label.speaker in speakers or speakers_among([label.speaker])
    ]


def _starts_with_a_cue(file: File) -> bool:
    heads = map(SUBRIP.head.fullmatch, file.content[:4])
    return any(head and ":" in head["start"] for head in heads)


SRT = Format(
    "srt", partial(_read, kind=SUBRIP), lambda f: f.has_suffix(".srt") or _starts_with_a_cue(f)
)
VTT = Format(
    "vtt", partial(_read, kind=WEBVTT), lambda f: f.content[0].lstrip().startswith("WEBVTT")
)
