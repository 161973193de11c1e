"""Speakers' names: told from speech where they open a turn, and written there."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lmspn.text.words import is_unspaced
from rescoring.data.utterance import Speaker

NAME = r"[^\W\d_](?:[^\n:\uff1a<>\[\]{}*!?;\"\u3001\u3002\uff0c]{0,58}[\w.)])?"
LABEL = rf"\[?(?P<name>{NAME})\]? ?(?::(?=[\s<*]|$)|\uff1a)[ \t]*"

_NUMBERED = re.compile(r"(?i)(speaker|spk|spkr|s)[-_ ]?(\d+|[a-z]\b(?<=[-_ ].))")
_PARTICLES = re.compile(r"\(.*\)|\b(?:al|bin|d[aeiou]|de[lnr]|dos|el|l[ae]|te[nr]|v[ao]n)\b| \d+$")
_ADDRESSES = re.compile(
    "(?i)again|also|attention|example|first|important|listen|look|note|ok|okay|remember|second"
    "|so|step \\d+|subject|third|tip|warning|well"
)
_MAX_WORDS = 4
_MAX_UNSPACED = 5  # characters


class Label(NamedTuple):
    start: int
    end: int
    speaker: str


def is_name(text: str) -> bool:
    """By its looks alone: a few words with capitals, or a numbered speaker."""
    if _NUMBERED.fullmatch(text):
        return True
    words = _PARTICLES.sub(" ", text).split()
    if is_unspaced(text):
        return len("".join(words)) <= _MAX_UNSPACED
    most = _MAX_WORDS if text[0].isupper() else 2
    is_speech = _ADDRESSES.fullmatch(text) or any(w[0].islower() for w in words)
    return 0 < len(words) <= most and not is_speech and not re.search(r"\d", "".join(words))


def speakers_among(openings: Sequence[str | None]) -> set[str]:
    """Of what stands before a colon at the start of each of a file's turns.

    Where most turns open with a name, those that are not written like one count too. Only then do
    those in a script with no capitals, where "he said" looks like a name.
    """
    found = [text for text in openings if text and len(text.split()) <= _MAX_WORDS + 2]
    names = set(filter(is_name, found))
    is_labelled = 2 * len(found) > len(openings) and (
        len(set(found)) < len(found) or len(names) > 1
    )
    return set(found) if is_labelled else {name for name in names if name.lower() != name.upper()}


def label_of(speaker: str) -> str:
    """So that it is read as one again. Services mostly number their speakers."""
    name = " ".join(re.sub(r"[:<>{}\\]", " ", speaker).split())
    return f"Speaker {name}: " if name.isdecimal() else f"{name}: "


def turns_of(speakers: Iterable[Speaker]) -> tuple[Speaker, ...]:
    """In time order, and only where the speaker changes."""
    turns: list[Speaker] = []
    for speaker in sorted(speakers, key=lambda speaker: speaker.since):
        if speaker.name and not (turns and turns[-1].name == speaker.name):
            turns.append(speaker)
    return tuple(turns)
