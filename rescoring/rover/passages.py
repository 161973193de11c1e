"""Finds each system's utterances for the same speech: by recording and channel, or by id."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from lmspn.errors import LmspnError
from lmspn.text.words import fold
from rescoring.data.utterance import Place, Utterance

_PATH = re.compile(r"^.*[/\\]|\.(wav|flac|mp3|ogg|opus|m4a|mp4|sph)$", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CHANNEL_NUMBERS = {"a": "1", "b": "2"}
_SAME_TIME = 0.05  # seconds
_SHOWN_IDS = 3

Systems = Mapping[str, Sequence[Utterance]]  # by name
Channels = dict[str, list[Utterance]]


class Passage(NamedTuple):
    """One stretch of speech."""

    id: str
    place: Place
    segments: list[list[Utterance]]  # each system's, in order; none if it lacks the stretch


def name_of(utterance: Utterance) -> str:
    return utterance.place.recording or utterance.id


def match(systems: Systems, one_name: str | None = None) -> list[Passage]:
    """In the order of the first system. With `one_name`, all is one recording of that name."""
    key_of = _loosest_key(systems)
    recordings: dict[str, tuple[str, list[Channels]]] = {}
    for number, placed in enumerate(_placed(systems, key_of)):
        for utterance in placed:
            name = one_name or name_of(utterance)
            _, channels = recordings.setdefault(key_of(name), (name, [{} for _ in systems]))
            channels[number].setdefault(utterance.place.channel or "", []).append(utterance)
    shared = [own for _, own in recordings.values() if sum(map(bool, own)) > 1]
    if not all(any(own[number] for own in shared) for number in range(len(systems))):
        raise not_shared(systems)
    return [
        passage for name, own in recordings.values() for passage in _divided(name, own, systems)
    ]


def not_shared(systems: Systems) -> LmspnError:
    seen = []
    for name, utterances in systems.items():
        ids = list(dict.fromkeys(map(name_of, utterances)))
        seen.append(f"{name} has {some(ids) or 'none'}")
    return LmspnError(
        f"an input shares no recording with the others: {'; '.join(seen)}. Give transcripts of "
        "the same speech, under the same ids."
    )


def some(ids: Sequence[str]) -> str:
    rest = len(ids) - _SHOWN_IDS
    return ", ".join(ids[:_SHOWN_IDS]) + f" and {rest:,} more" * (rest > 0)


def _loosest_key(systems: Systems) -> Callable[[str], str]:
    """`audio/Talk.wav` is `talk`, unless that makes one of two recordings."""

    @cache
    def loose(name: str) -> str:
        return fold(_PATH.sub("", name))

    names = [set(map(name_of, utterances)) for utterances in systems.values()]
    return loose if all(len(set(map(loose, own))) == len(own) for own in names) else str


def _placed(systems: Systems, key_of: Callable[[str], str]) -> Iterator[list[Utterance]]:
    """A bare id, such as `call-A` or `talk-7`, joins a recording that another system has."""
    places: dict[str, Place] = {}
    for utterances in systems.values():
        for own in (own for own in utterances if own.place.recording):
            places[f"{own.place.recording}-{own.place.channel}"] = places[own.id] = own.place
    names = [{key_of(name_of(own)) for own in utterances} for utterances in systems.values()]

    def placed(utterance: Utterance, own_names: set[str]) -> Utterance:
        name, place = name_of(utterance), utterance.place
        if not place.recording and (found := places.get(name)):
            place = replace(place, recording=found.recording, channel=found.channel)
        elif lacking := [others for others in names if key_of(name) not in others]:
            for whole in (name[: mark.start()] for mark in re.finditer("[-_.]", name)):
                if key_of(whole) not in own_names and any(key_of(whole) in o for o in lacking):
                    place = replace(place, recording=whole)
        return utterance if place is utterance.place else replace(utterance, place=place)

    for utterances, own_names in zip(systems.values(), names, strict=True):
        yield [placed(utterance, own_names) for utterance in utterances]


def _divided(recording: str, systems: list[Channels], names: Systems) -> Iterator[Passage]:
    """Into channels, and into segments too where all the systems cut them alike."""
    channels = _in_step(recording, systems, names)
    for segments in channels:
        present = [own for own in segments if own]
        first = [own[0].place for own in present]
        channel = next((place.channel for place in first if place.channel), None)
        audio = next((place.audio for place in first if place.audio), None)
        if len(present[0]) > 1 and all(_are_cut_alike(present[0], own) for own in present[1:]):
            for number, utterance in enumerate(present[0]):
                alike = [own[number : number + 1] for own in segments]
                yield Passage(utterance.id, Place(recording, channel, *_span(alike), audio), alike)
        else:
            id = f"{recording}-{channel}" if len(channels) > 1 else recording
            if len({own.id for system in present for own in system}) == 1:
                id = present[0][0].id
            is_named = any(place.recording for place in first)
            place = Place(recording if is_named else None, channel, *_span(segments), audio)
            yield Passage(id, place, segments)


def _in_step(
    recording: str, systems: list[Channels], names: Systems
) -> list[list[list[Utterance]]]:
    """[channel][system]. Channels are matched by their order, as 0 and 1 may be A and B."""

    def number(channel: str) -> str:
        return _CHANNEL_NUMBERS.get(channel.lower(), channel)

    most = max(systems, key=len)
    fullest = sorted(map(number, most))
    table = []
    for name, channels in zip(names, systems, strict=True):
        own = {number(channel): _in_order(segments) for channel, segments in channels.items()}
        if len(own) == len(fullest):
            own = dict(zip(fullest, map(own.__getitem__, sorted(own)), strict=True))
        elif not own.keys() <= set(fullest):
            raise LmspnError(
                f"{name} does not have the channels of {recording} that another input has "
                f"({', '.join(most)}). Transcribe the same channels with each."
            )
        table.append(own)
    return [[own.get(channel, []) for own in table] for channel in fullest]


def _in_order(segments: list[Utterance]) -> list[Utterance]:
    if all(own.place.start is not None for own in segments):
        return sorted(segments, key=lambda own: own.place.start or 0.0)
    if len({_NUMBER.sub("0", own.id) for own in segments}) == 1:
        return sorted(segments, key=lambda own: list(map(float, _NUMBER.findall(own.id))))
    return segments


def _are_cut_alike(one: list[Utterance], other: list[Utterance]) -> bool:
    """Readers number a recording's parts, so such ids count only if the times agree."""

    def is_alike(a: Utterance, b: Utterance) -> bool:
        pairs = (a.place.start, b.place.start), (a.place.end, b.place.end)
        gaps = [abs(x - y) for x, y in pairs if x is not None and y is not None]
        is_numbered = re.fullmatch(rf"{re.escape(name_of(a))}(-\w+)?-\d{{1,3}}", a.id)
        return a.id == b.id and (max(gaps) <= _SAME_TIME if gaps else not is_numbered)

    return len(one) == len(other) and all(map(is_alike, one, other))


def _span(segments: list[list[Utterance]]) -> tuple[float | None, float | None]:
    places = [own.place for system in segments for own in system]
    starts = [place.start for place in places if place.start is not None]
    ends = [place.end for place in places if place.end is not None]
    return min(starts, default=None), max(ends, default=None)
