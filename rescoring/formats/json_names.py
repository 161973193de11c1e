"""Gives a JSON file's records their ids and recordings."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from pathlib import PurePosixPath
from typing import TypeVar

from rescoring.formats.fields import clean_id, id_from_name
from rescoring.formats.json_dialects import NEMO, Dialect
from rescoring.formats.json_records import Record
from rescoring.formats.reading import File

T = TypeVar("T")


def without_counters(records: Iterator[Record]) -> Iterator[Record]:
    """Results that follow one another in time are one recording's, whatever numbers they bear."""
    head = list(islice(records, 2))
    are_counted = len(head) == 2 and _are_counted(*head)
    for record in chain(head, records):
        if are_counted and record.may_be_counter:
            record.id, record.parent = None if record.audio else record.parent, None
        yield record


def _are_counted(first: Record, second: Record) -> bool:
    ids = first.id or "", second.id or ""
    if not first.may_be_counter or (ids[0].isdecimal() and ids not in (("0", "1"), ("1", "2"))):
        return False
    return (
        ids[0] != ids[1]
        and first.audio == second.audio
        and 0 < (first.end or 0) <= (second.start or 0)
    )


def _stem(path: str) -> str:
    return clean_id(PurePosixPath(path.replace("\\", "/").partition("?")[0]).stem)


def _owner(record: Record) -> object:
    """What adjacent records share, if they are to be numbered together."""
    if record.id or record.audio:
        return record.id or (record.audio, record.offset)
    return "" if record.channel or record.job else object()


@dataclass
class Namer:
    file: File
    dialect: Dialect
    _parts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by name and channel
    _ends: dict[tuple[str, str], float] = field(default_factory=dict)
    _audios: dict[str, str] = field(default_factory=dict)  # by stem, the first with it

    def named(
        self, batches: Iterable[Iterable[Record]], convert: Callable[[Record, str], T]
    ) -> Iterator[tuple[str, T]]:
        """A file streams until a record's id depends on whether a later one collides with it."""
        waiting: list[tuple[list[str], T]] = []
        seen: set[str] = set()
        groups = (list(group) for batch in batches for _, group in groupby(batch, _owner))
        for names, record in chain.from_iterable(map(self._numbered, groups)):
            value = convert(record, names[0])
            if not self.file.is_live and (waiting or len(names) > 1):
                waiting.append((names, value))
            else:
                seen.add(id := next((name for name in names if name not in seen), names[0]))
                yield id, value
        for _ in range(2):
            counts = Counter([*seen, *(names[0] for names, _ in waiting)])
            # In a manifest, one collision turns every name into its path.
            lengthens_all = self.dialect is NEMO and max(counts.values(), default=0) > 1
            for names, _value in waiting:
                if len(names) > 1 and (counts[names[0]] > 1 or (lengthens_all and len(names) == 2)):
                    del names[0]
        yield from ((names[0], value) for names, value in waiting)

    def _numbered(self, group: list[Record]) -> Iterator[tuple[list[str], Record]]:
        """Each record, with the ids that it may take, shortest first."""
        if len({record.job for record in group}) > 1 and not (group[0].id or group[0].audio):
            for job, own in groupby(group, lambda record: record.job):
                for record in (records := list(own)):
                    record.audio = job
                yield from self._numbered(records)
            return
        has_channels = len({record.channel for record in group}) > 1
        if has_channels and all(record.start is not None for record in group):
            group.sort(key=lambda record: (record.start or 0) + record.shift)
        elif has_channels and all(record.end is not None for record in group):
            group.sort(key=lambda record: record.end or 0)
        names = self._names(group[0])
        # Else an id is repeated, which is refused.
        are_parts = 1 < len(group) == len({(r.part, r.start, r.shift, r.channel) for r in group})
        for record in group:
            channel = f"-{record.channel}" if has_channels else ""
            key = names[-1], record.channel or ""
            if record.start is None and record.end is not None:  # Google gives only ends
                record.start = min(self._ends.get(key, 0.0), record.end)
            self._ends[key] = record.end or 0.0
            self._parts[names[-1], channel] += 1
            part = self._parts[names[-1], channel]
            is_named = bool(record.id or record.audio)
            goes_on = self.file.is_live and part > 1 and bool(record.id and record.start)
            is_part = are_parts or goes_on or not is_named
            ids = (
                [f"{name}{channel}-{part}".lstrip("-" * (not name)) for name in names]
                if is_part
                else names[:]
            )
            record.recording = record.recording or self._recording(record, ids[0], is_part)
            yield ids, record

    def _names(self, record: Record) -> list[str]:
        if record.id:
            return [record.id, *([f"{_stem(record.parent)}-{record.id}"] if record.parent else [])]
        if not record.audio:
            return ["" if self.dialect is NEMO else id_from_name(self.file.path)]
        stem, offset = _stem(record.audio), f"-{record.offset}" if record.offset else ""
        names = [stem, clean_id(stem + offset), clean_id(str(PurePosixPath(record.audio)) + offset)]
        return names[self.dialect is NEMO and not record.is_listed :]

    def _recording(self, record: Record, id: str, is_part: bool) -> str | None:
        if not (record.id or record.audio):
            return id if self.dialect.is_data_set else id_from_name(self.file.path)
        if record.id and is_part:
            return record.id
        if record.audio and (is_part or record.offset is not None):
            is_first = (
                self._audios.setdefault(stem := _stem(record.audio), record.audio) == record.audio
            )
            return stem if is_first else clean_id(record.audio)
        return _stem(record.parent) if record.parent and record.start is not None else None
