"""Finds each system's utterances for the same speech: by recording and channel, or by id."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from lmspn.errors import LmspnError
from rescoring.data.notes import some
from rescoring.data.recordings import (
    Names,
    are_simultaneous,
    channel_number,
    differ_only_in_numbers,
    numbers_in,
    recording_of,
    wholes_of,
)
from rescoring.data.utterance import Place, Utterance
from rescoring.formats.speakers import turns_of
from rescoring.formats.verbatim import Text

Systems = Mapping[str, Sequence[Utterance]]  # by name
Channels = dict[str, list[Utterance]]


class Part(NamedTuple):
    """What one lattice is made for."""

    id: str
    place: Place
    words: list[str]  # of the first system that has it
    markup: object = None


class Passage(NamedTuple):
    """One stretch of speech."""

    id: str
    segments: list[list[Utterance]]  # each system's, in order; none if it lacks the stretch
    parts: list[Part]  # the first system's cues, or segments that all cut alike, or else the whole


def match(systems: Systems, one_name: str | None = None) -> list[Passage]:
    """In the order of the first system. With `one_name`, all is one recording of that name."""
    recordings: dict[str, list[Channels]] = {}
    for number, placed in enumerate(_placed(systems)):
        known = Names({name: name for name in recordings}).paired(map(recording_of, placed))
        for utterance in placed:
            name = one_name or known.get(recording_of(utterance), recording_of(utterance))
            channels = recordings.setdefault(name, [{} for _ in systems])[number]
            channels.setdefault(utterance.place.channel or "", []).append(utterance)
    shared = [heard for heard in recordings.values() if sum(map(bool, heard)) > 1]
    if not all(any(heard[number] for heard in shared) for number in range(len(systems))):
        raise not_shared(systems)
    found = [part for name, heard in recordings.items() for part in _divided(name, heard, systems)]
    is_table = next(iter(systems.values()))[0].source.format == "table"
    if is_table and not all(passage.segments[0] for passage in found):  # it lacks rows to write in
        for passage in found:
            passage.parts[:] = [part._replace(markup=None) for part in passage.parts]
    return found


def not_shared(systems: Systems) -> LmspnError:
    seen = []
    for name, utterances in systems.items():
        ids = list(dict.fromkeys(map(recording_of, utterances)))
        seen.append(f"{name} has {some(ids) or 'none'}")
    return LmspnError(
        f"an input shares no recording with the others: {'; '.join(seen)}. Give transcripts of "
        "the same speech, under the same ids."
    )


def _placed(systems: Systems) -> Iterator[list[Utterance]]:
    """A bare id, such as `call-A` or `talk-7`, joins a recording that another system has."""
    places: dict[str, Place] = {}
    for utterance in chain.from_iterable(systems.values()):
        if (place := utterance.place).recording:
            places[f"{place.recording}-{place.channel}"] = places[utterance.id] = place
    names = [Names({recording_of(u): True for u in system}) for system in systems.values()]

    def placed(utterance: Utterance, in_its_system: Names[bool]) -> Utterance:
        name, place = recording_of(utterance), utterance.place
        if not place.recording and (found := places.get(name)):
            place = replace(place, recording=found.recording, channel=found.channel)
        elif lacking := [system for system in names if not system.get(name)]:
            for whole in wholes_of(name):
                if not in_its_system.get(whole) and any(system.get(whole) for system in lacking):
                    place = replace(place, recording=whole)
                    break
        return utterance if place is utterance.place else replace(utterance, place=place)

    for utterances, in_system in zip(systems.values(), names, strict=True):
        yield [placed(utterance, in_system) for utterance in utterances]


def _divided(recording: str, systems: list[Channels], names: Systems) -> Iterator[Passage]:
    """Into channels. Each is aligned whole, as systems put a boundary in different places."""
    channels = _in_step(recording, systems, names)
    for segments in channels:
        present = [system for system in segments if system]
        first = [system[0].place for system in present]
        channel = next((place.channel for place in first if place.channel), None)
        audio = next((place.audio for place in first if place.audio), None)
        id = f"{recording}-{channel}" if len(channels) > 1 else recording
        if len({segment.id for system in present for segment in system}) == 1:
            id = present[0][0].id
        is_named = any(place.recording for place in first)
        own, parts = present[0], []
        speakers = turns_of(
            speaker._replace(since=max(speaker.since, segment.place.start or 0.0))
            for segment in own
            for speaker in segment.place.speakers
        )
        place = Place(recording if is_named else None, channel, *_span(segments), audio, speakers)
        is_verbatim = isinstance(own[0].markup, Text)
        if is_verbatim or (own[1:] and all(_are_cut_alike(own, x) for x in present[1:])):
            for segment in own:
                where = replace(segment.place, channel=channel, audio=audio)
                where = replace(where, recording=recording if len(own) > 1 else place.recording)
                markup = segment.markup if is_verbatim else None
                parts.append(Part(segment.id, where, segment.first_pass(), markup))
        whole = Part(id, place, [word for segment in own for word in segment.first_pass()])
        yield Passage(id, segments, parts or [whole])


def _in_step(
    recording: str, systems: list[Channels], names: Systems
) -> list[list[list[Utterance]]]:
    """[channel][system]. Channels are matched by their order, as 0 and 1 may be A and B."""
    most = max(systems, key=len)
    fullest = sorted(map(channel_number, most))
    table = []
    for name, channels in zip(names, systems, strict=True):
        numbered = {
            channel_number(channel): _in_order(segments) for channel, segments in channels.items()
        }
        if len(numbered) == len(fullest):
            numbered = dict(zip(fullest, map(numbered.__getitem__, sorted(numbered)), strict=True))
        elif not numbered.keys() <= set(fullest):
            raise LmspnError(
                f"{name} does not have the channels of {recording} that another input has "
                f"({', '.join(most)}). Transcribe the same channels with each."
            )
        table.append(numbered)
    return [[numbered.get(channel, []) for numbered in table] for channel in fullest]


def _in_order(segments: list[Utterance]) -> list[Utterance]:
    if all(segment.place.start is not None for segment in segments):
        return sorted(segments, key=lambda segment: segment.place.start or 0.0)
    if differ_only_in_numbers(segment.id for segment in segments):
        return sorted(segments, key=lambda segment: numbers_in(segment.id))
    return segments


def _are_cut_alike(one: list[Utterance], other: list[Utterance]) -> bool:
    """Readers number a recording's parts, so such ids count only if the times agree."""

    def is_alike(a: Utterance, b: Utterance) -> bool:
        if (is_same := are_simultaneous(a.place, b.place)) is not None:
            return is_same
        is_numbered = re.fullmatch(rf"{re.escape(recording_of(a))}(-\w+)?-\d{{1,3}}", a.id)
        return a.id == b.id and not is_numbered

    return len(one) == len(other) and all(map(is_alike, one, other))


def _span(segments: list[list[Utterance]]) -> tuple[float | None, float | None]:
    places = [segment.place for system in segments for segment in system]
    starts = [place.start for place in places if place.start is not None]
    ends = [place.end for place in places if place.end is not None]
    return min(starts, default=None), max(ends, default=None)
