"""Which reference an utterance has: its own, or that of the recording and channel it is in."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lmspn.errors import LmspnError
from rescoring.data.recordings import (
    SAME_TIME,
    Names,
    RecordingOf,
    are_simultaneous,
    channel_number,
    wholes_of,
)
from rescoring.data.utterance import Place, Utterance

_WITHOUT_IDS = ("stm", "ctm", "srt", "vtt", "prose")  # their readers make ids up

log = logging.getLogger(__name__)


class Match(NamedTuple):
    """Utterances and references, each to be taken as one text."""

    id: str
    references: list[str]  # their ids
    utterances: list[Utterance]
    is_joined: bool  # by their recording; otherwise there is one of each, with the same id


class ReferenceMatcher:
    def __init__(self, references: Sequence[Utterance], name: str) -> None:
        self._name = name
        self._has_ids = not any(ref.source.format in _WITHOUT_IDS for ref in references)
        self.segments: dict[str, list[Utterance]] = {}  # by reference: itself, or a channel's all
        self.recording_of: dict[str, str] = {}
        self._recordings: dict[str, list[str]] = {}
        channels = Counter(
            name for name, _ in {(r.place.recording, r.place.channel) for r in references}
        )
        for reference in references:
            id, place = reference.id, reference.place
            if not self._has_ids:
                has_several = channels[place.recording] > 1
                id = f"{place.recording}-{place.channel}" if has_several else f"{place.recording}"
            if id not in self.segments:
                is_part = place.start is not None or place.channel is not None
                self.recording_of[id] = recording = (is_part and place.recording) or id
                self._recordings.setdefault(recording, []).append(id)
            self.segments.setdefault(id, []).append(reference)
        self.ids = Names({id: id for id in self.segments})

    def _place(self, id: str) -> Place:
        return self.segments[id][0].place

    @cached_property
    def _names(self) -> Names[Place]:
        """What a recording, or one of its channels, answers to."""
        names, bynames = {}, []
        for id, recording in self.recording_of.items():
            place = self._place(id)
            if place.channel:
                names[f"{recording}-{place.channel}"] = Place(recording, place.channel)
            if len(self._recordings[recording]) == 1:
                bynames += [(name, Place(recording)) for name in (id, place.recording) if name]
        return Names(names | {name: Place(name) for name in self._recordings}, bynames)

    def _twin(self, utterance: Utterance) -> str | None:
        """The reference with the utterance's id, unless their times differ."""
        if not self._has_ids or not (id := self.ids.get(utterance.id)):
            return None
        return None if are_simultaneous(utterance.place, self._place(id)) is False else id

    def locate(self, utterance: Utterance, recording_of: RecordingOf | None = None) -> Place:
        """Its recording, as the references name it, and its channel. Its id is a last resort."""
        id, place = utterance.id, utterance.place
        # The id `call-2` that a reader made is a part of `call`, whatever else has that name.
        is_part = id.startswith(f"{place.recording}-") and self._names.get(place.recording)
        if not is_part and (twin := self._twin(utterance)):
            return Place(self.recording_of[twin], place.channel)
        names = [
            recording_of and recording_of(id),
            place.recording,
            place.channel and f"{place.recording}-{place.channel}",
            place.audio,
            id,
            *wholes_of(id),
        ]
        found = next(filter(None, map(self._names.get, names)), Place())
        return Place(found.recording, place.channel or found.channel)

    def last_resort(self, utterances: Sequence[Utterance]) -> RecordingOf | None:
        """Where nothing matched: by files in other folders, or as two lone recordings."""
        spelt = {u.id: u.place.recording or u.id for u in utterances}
        if places := self._names.paired(spelt.values()):
            return lambda id: places.get(spelt[id], Place()).recording or id
        names = {utterance.place.recording for utterance in utterances}
        is_lone = names != {None} or (len(utterances) == 1 and not self._has_ids)
        if not (is_lone and len(names) == len(self._recordings) == 1):
            return None
        [recording] = self._recordings
        log.info("taking %s for the recording %s", names.pop() or utterances[0].id, recording)
        return lambda _: recording

    def matches(
        self, utterances: Iterable[Utterance], recording_of: RecordingOf | None = None
    ) -> Iterator[tuple[list[Utterance], list[Match]]]:
        """Each run of one recording's utterances, and the matches among them."""
        taken: dict[str, str | None] = {}  # each reference's twin; None once it is joined
        run: list[Utterance] = []
        places: list[Place] = []
        for utterance in utterances:
            place = self.locate(utterance, recording_of)
            if run and place.recording != places[0].recording:
                yield run, self._divide(run, places, taken)
                run, places = [], []
            run.append(utterance)
            places.append(place)
            # Nothing later can matter to these, and a pipe's writer may be waiting.
            ids = self._recordings.get(place.recording or "", [])
            if not ids or (len(run) == 1 and ids == [self._twin(utterance)]):
                yield run, self._divide(run, places, taken)
                run, places = [], []
        if run:
            yield run, self._divide(run, places, taken)

    def _divide(
        self, run: list[Utterance], places: list[Place], taken: dict[str, str | None]
    ) -> list[Match]:
        """By id, unless an utterance that is left over may hold a reference that is."""
        if (recording := places[0].recording) is None:
            return []
        ids, twins, rest = self._recordings[recording], [], []
        for utterance in run:
            id = self._twin(utterance)
            if id is None or self.recording_of[id] != recording:
                rest.append(utterance)
            elif (first := taken.setdefault(id, utterance.id)) == utterance.id:
                twins.append(Match(id, [id], [utterance], False))
            elif first is None:
                raise self._not_adjacent(recording)
            else:
                raise LmspnError(
                    f"both {first} and {utterance.id} match the reference {id}. Spell the ids as "
                    "the references do."
                )
        free = [self._place(id) for id in ids if not taken.get(id)] if rest else []
        is_whole = len(free) == len(ids)
        if not (is_whole and (len(ids) == 1 or not self._has_ids)) and not any(
            _overlap(utterance.place, place, is_whole) for utterance in rest for place in free
        ):
            return twins
        joined = self._by_channel(recording, run, places)
        for id in (id for match in joined for id in match.references):
            if id in taken and taken[id] is None:
                raise self._not_adjacent(recording)
            taken[id] = None
        return joined

    def _by_channel(self, recording: str, run: list[Utterance], places: list[Place]) -> list[Match]:
        """Channel against channel, where both sides have them; otherwise all against all."""
        ref: dict[str, list[str]] = {}
        hyp: dict[str, list[Utterance]] = {}
        for id in self._recordings[recording]:
            ref.setdefault(channel_number(self._place(id).channel), []).append(id)
        for utterance, place in zip(run, places, strict=True):
            hyp.setdefault(channel_number(place.channel), []).append(utterance)

        def match(ids: list[str], utterances: list[Utterance], name: str) -> Match:
            return Match(ids[0] if len(ids) == 1 else name, ids, utterances, True)

        def mismatch(matches: list[Match]) -> int:
            segments = (
                segment for m in matches for id in m.references for segment in self.segments[id]
            )
            return abs(_length(segments) - _length(u for m in matches for u in m.utterances))

        merged = [match(self._recordings[recording], run, recording)]
        if "" in ref or "" in hyp:
            return merged
        if len(ref) == len(hyp):  # services count from 0 or from 1
            pairs = zip(sorted(ref), sorted(hyp), strict=True)
            return [match(ref[a], hyp[b], f"{recording}-{a}") for a, b in pairs]
        # One side lacks a channel, or has mixed them down. Only the amounts of speech tell which.
        shared = [match(ref[a], hyp[a], f"{recording}-{a}") for a in ref if a in hyp]
        return min(shared or merged, merged, key=mismatch)

    def _not_adjacent(self, recording: str) -> LmspnError:
        return LmspnError(
            f"{self._name} has one reference for all of {recording}, but its segments are not "
            "adjacent in the input. Sort the input by id."
        )


def _overlap(first: Place, second: Place, if_unknown: bool) -> bool:
    if first.start is None or first.end is None or second.start is None or second.end is None:
        return if_unknown
    return min(first.end, second.end) - max(first.start, second.start) > SAME_TIME


def _length(utterances: Iterable[Utterance]) -> int:
    return sum(len(word) for utterance in utterances for word in utterance.first_pass())
