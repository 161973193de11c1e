"""Which utterances are the same speech: recordings' names, their channels and their parts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from lmspn.text.words import fold
from rescoring.data.utterance import Place, Utterance

AUDIO_SUFFIXES = (
    "3gp|aac|ac3|aif|aifc|aiff|amr|ape|au|avi|caf|flac|flv|m4a|m4b|m4v|mka|mkv|mov|mp2|mp3|mp4|mpeg"
    "|mpg|oga|ogg|ogv|opus|sph|spx|w64|wav|wave|webm|wma|wmv|wv"
)
SAME_TIME = 0.05  # seconds

_SUFFIX = re.compile(rf"\.(?:{AUDIO_SUFFIXES})$")
_SUFFIX_BEFORE_OFFSET = re.compile(rf"(?i)\.(?:{AUDIO_SUFFIXES})(?=-[\d.]+$)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CHANNEL_NUMBERS = {"a": "1", "b": "2"}

RecordingOf = Callable[[str], str]  # from an id
T = TypeVar("T")


def clean_id(text: str) -> str:
    return "_".join(text.split())


def recording_of(utterance: Utterance) -> str:
    return utterance.place.recording or utterance.id


def recording_in_id(id: str) -> str:
    return re.sub(r"(?<=.)[-_][^-_]*$", "", id)


def recording_for_context(given: RecordingOf, utterance: Utterance) -> str:
    """The user knows best, then the input. The id is a last resort."""
    if given is recording_in_id and utterance.place.recording:
        return utterance.place.recording
    return given(utterance.id)


def known_recording(given: RecordingOf | None, utterance: Utterance) -> str | None:
    """None if it is not known. A list that is named as its own recording is just a data set's."""
    name = recording_for_context(given, utterance) if given else utterance.place.recording
    is_whole = utterance.source.is_transcript and utterance.place.recording
    return name if name != utterance.id or is_whole else None


def passage_of(utterance: Utterance) -> str:
    """The text that it is part of: a transcript's segments are one, and others stand alone."""
    return recording_of(utterance) if utterance.source.is_transcript else utterance.id


def wholes_of(id: str) -> list[str]:
    """The names that an id may be a part of, longest first: `a-b-1` gives `a-b` and `a`."""
    return [id[: mark.start()] for mark in re.finditer("[-_.]", id)][::-1]


def channel_number(channel: str | None) -> str:
    name = (channel or "").lower()
    return _CHANNEL_NUMBERS.get(name, name)


def are_simultaneous(one: Place, other: Place) -> bool | None:
    """None if they have no start or end to compare."""
    pairs = (one.start, other.start), (one.end, other.end)
    gaps = [abs(a - b) for a, b in pairs if a is not None and b is not None]
    return max(gaps) <= SAME_TIME if gaps else None


def differ_only_in_numbers(ids: Iterable[str]) -> bool:
    return len({_NUMBER.sub("0", id) for id in ids}) == 1


def numbers_in(id: str) -> list[float]:
    """A key that sorts such ids."""
    return list(map(float, _NUMBER.findall(id)))


def _path(name: str) -> tuple[str, ...]:
    """Its folders, and then its stem."""
    return tuple(re.split(r"[/\\]", _SUFFIX.sub("", fold(clean_id(name)))))


class Names(Generic[T]):
    """Finds what a recording's name stands for, however it is spelt: `audio/Talk.wav` is `talk`.

    A looser spelling counts only where it leaves no doubt. `bynames` always count as loose.
    """

    def __init__(self, named: Mapping[str, T], bynames: Sequence[tuple[str, T]] = ()) -> None:
        self._named, self._bynames = named, bynames

    @cached_property
    def _folded(self) -> dict[str, T]:
        return {fold(clean_id(name)): value for name, value in self._named.items()}

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[tuple[str, ...], T]]]:
        by_stem = defaultdict(list)
        for name, value in [*self._named.items(), *self._bynames]:
            for path in {_path(name), _path(_SUFFIX_BEFORE_OFFSET.sub("", name))}:
                by_stem[path[-1]].append((path, value))
        return by_stem

    def get(self, name: str | None) -> T | None:
        """Two paths name one recording only if one is the end of the other."""
        if not name:
            return None
        return self._closely(name) or self._loosely(name, in_any_folder=False)

    def paired(self, names: Iterable[str]) -> dict[str, T]:
        """For all the names of another input, whose folders may then differ. No two share."""
        names = dict.fromkeys(names)
        found = {name: self._named[name] for name in names if name in self._named}
        for find in (self._closely, self.get, lambda name: self._loosely(name, in_any_folder=True)):
            new = {name: value for name in names if name not in found and (value := find(name))}
            uses = Counter([*found.values(), *new.values()])
            found |= {name: value for name, value in new.items() if uses[value] == 1}
        return found

    def _closely(self, name: str) -> T | None:
        return self._named.get(name) or self._folded.get(fold(clean_id(name)))

    def _loosely(self, name: str, in_any_folder: bool) -> T | None:
        path = _path(name)
        values = {
            value
            for other, value in self._by_stem.get(path[-1], ())
            if in_any_folder or other[-len(path) :] == path[-len(other) :]
        }
        return values.pop() if len(values) == 1 else None
