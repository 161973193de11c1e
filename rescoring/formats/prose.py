"""A transcript with no ids. Each paragraph, or turn of a speaker, is a list of one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lmspn.text.words import is_unspaced
from rescoring.data.utterance import NBest, Place, Speaker
from rescoring.formats.fields import id_from_name, transcript
from rescoring.formats.reading import File, Format
from rescoring.formats.speakers import LABEL, NAME, is_name, speakers_among
from rescoring.formats.transcripts import are_scored, count_ids, has_scores
from rescoring.formats.verbatim import Span, Text, excerpts

_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_TIMES = rf"{_CLOCK}(?: *(?:-->|[-\u2013]) *{_CLOCK})?"
_STAMP = rf"(?:[\[(]{_TIMES}[\])]|{_TIMES})"
# A time that opens a line, unless it could be said: "10:30 suits me".
_STAMPED = re.compile(rf"\s*(?:(?!\d+:\d\d +[^-\s]){_STAMP}(?:\s+|$))?")
_OPENINGS = (
    re.compile(rf"\**{LABEL}\**\s*"),
    re.compile(
        rf"\[?(?P<name>{NAME}?)\]?\s+{_STAMP}(?::\s+|:?\s*$|\s\s+|\t)"
    ),  # Zoom's, Otter's and Rev's
)
_SENTENCE = re.compile(r"[\"'\u201c\u00bf\u00a1(]?[^\W\d_]+(?:['\u2019-][^\W\d_]+)*[,.?!:]?")
_OPENERS = re.compile(
    r"(?i)(and|but|good|he|hello|hey|hi|how|i|if|in|it|let|my|no|now|oh|ok|okay|our|please|she|so"
    r"|thanks?|that|the|there|they|this|today|uh|um|we|welcome|well|what|when|yeah|yes|you)"
    r"(['\u2019]\w+)?"
)


def _opening(line: str) -> tuple[int, re.Match[str] | None]:
    """(where a line goes on after any time, what may be a speaker's name there)."""
    start = next(_STAMPED.finditer(line)).end()
    return start, next(filter(None, (opening.match(line, start) for opening in _OPENINGS)), None)


def _sign_of_prose(line: str) -> float:
    """From 0 to 1. An everyday first word says less than a capital, as it could be an id."""
    start, name = _opening(line)
    if line[:start].strip() or (name and is_name(name["name"])):
        return 1
    first, *rest = line.split()
    if line.lstrip().startswith(f"{first}\t"):
        return 0
    if is_unspaced(first):
        return 0 if rest or count_ids([first]) else 1
    if not _SENTENCE.fullmatch(first):
        return 0
    # After an id, a sentence would start with a capital of its own.
    has_capital = first != first.lower() and not "".join(rest)[:1].isupper()
    is_written = has_capital and not line.isupper() and re.search(r"[,.?!]", line)
    return 1 if is_written or first[-1] in ",.?!" else 0.6 if _OPENERS.fullmatch(first) else 0


def is_prose(lines: Sequence[str]) -> bool:
    """Whether some lines, none of them blank, plainly have no ids."""
    rows = [line.split() for line in lines]
    return 3 * sum(map(_sign_of_prose, lines)) > len(lines) and not are_scored(rows)


def _paragraphs(file: File) -> Iterator[tuple[Span, str]]:
    """Each with its speaker, who goes on until another is named."""
    spans = list(file.data_spans)
    openings = [_opening(file.whole[start:end]) for start, end in spans]
    speakers = speakers_among([name and name["name"] for _, name in openings])
    speaker, first, last = "", None, 0
    for (start, end), (skipped, name) in zip(spans, openings, strict=True):
        if name and name["name"] not in speakers:
            name = None
        skipped = name.end() if name else skipped
        goes_on = start == last + 1 and not file.whole[start : start + skipped].strip()
        if first is not None and not goes_on:
            yield (first, last), speaker
            first = None
        speaker, last = name["name"] if name else speaker, end
        if first is None and start + skipped < end:
            first = start + skipped
    if first is not None:
        yield (first, last), speaker


def _read(file: File) -> Iterator[NBest]:
    name, paragraphs, layout = id_from_name(file.path), list(_paragraphs(file)), file.layout()
    found = excerpts(file.whole, [span for span, _ in paragraphs])
    for number, (excerpt, (_, speaker)) in enumerate(zip(found, paragraphs, strict=True), 1):
        text, id = Text(layout, excerpt), f"{name}-{number}" if len(found) > 1 else name
        place = Place(name, speakers=(Speaker(speaker),) if speaker else ())
        yield replace(transcript(id, text.words(), place), markup=text)


PLAINLY = Format("prose", _read, lambda file: is_prose(file.content))
PERHAPS = Format("prose", _read, lambda file: not has_scores(file))
