"""Gives a JSON file's records their ids and recordings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from posixpath import basename, normpath, splitext

from rescoring.data.recordings import clean_id
from rescoring.formats.json.dialects import NEMO, Dialect
from rescoring.formats.json.records import Record

Named = Iterator[tuple[list[str], Record]]  # with the ids that it may take, shortest first


def without_counters(records: Iterator[Record]) -> Iterator[Record]:
    """Results that follow one another in time are one recording's, whatever numbers they bear."""
    head = list(islice(records, 2))
    ids = [record.id or "" for record in head]
    are_counted = (
        len(set(ids)) == 2
        and (not ids[0].isdecimal() or ids in (["0", "1"], ["1", "2"]))
        and head[0].audio == head[1].audio
        and 0 < (head[0].end or 0) <= (head[1].start or 0)
    )
    for record in chain(head, records):
        if are_counted and record.may_be_counter:
            record.id, record.parent = None if record.audio else record.parent, None
        yield record


def _stem(path: str) -> str:
    return clean_id(splitext(basename(path.replace("\\", "/").partition("?")[0]))[0])


def _owner(record: Record) -> object:
    """What adjacent records share, if they are to be numbered together."""
    if record.id or record.audio:
        return record.id or (record.audio, record.offset)
    return "" if record.channel or record.job else object()


@dataclass
class Namer:
    name: str  # the file's
    dialect: Dialect
    is_live: bool
    _parts: Counter[str] = field(default_factory=Counter)
    _ends: dict[tuple[str, str | None], float] = field(default_factory=dict)
    _audios: dict[str, str] = field(default_factory=dict)  # by stem, the first with it

    def named(self, batches: Iterable[Iterable[Record]]) -> Iterator[tuple[str, Record]]:
        """A file streams until a record's id depends on whether a later one collides with it."""
        waiting: list[tuple[list[str], Record]] = []
        seen: set[str] = set()
        groups = (list(group) for batch in batches for _, group in groupby(batch, _owner))
        for names, record in chain.from_iterable(map(self._numbered, groups)):
            if not self.is_live and (waiting or len(names) > 1):
                waiting.append((names, record))
            else:
                seen.add(id := next((name for name in names if name not in seen), names[0]))
                yield id, record
        for _ in range(2):
            counts = Counter([*seen, *(names[0] for names, _ in waiting)])
            # In a manifest, one collision turns every name into its path.
            lengthens_all = self.dialect is NEMO and max(counts.values(), default=0) > 1
            for names, _record in waiting:
                if names[1:] and (counts[names[0]] > 1 or (lengthens_all and len(names) == 2)):
                    del names[0]
        yield from ((names[0], record) for names, record in waiting)

    def _numbered(self, group: list[Record]) -> Named:
        first, is_named = group[0], bool(group[0].id or group[0].audio)
        if not is_named and any(record.job != first.job for record in group):
            for record in group:
                record.audio = record.job or self.name
            for _, of_job in groupby(group, _owner):
                yield from self._numbered(list(of_job))
            return
        if has_channels := any(record.channel != first.channel for record in group):
            has_starts = all(record.start is not None for record in group)
            group.sort(key=lambda r: r.shift + ((r.start if has_starts else r.end) or 0))
        # Else an id is repeated, which is refused.
        are_parts = 1 < len(group) == len({(r.part, r.start, r.offset, r.channel) for r in group})
        names = self._names(first)
        for record in group:
            self._fill_start(record, names[-1])
            channel = f"-{record.channel}" if has_channels else ""
            self._parts[names[-1] + channel] += 1
            part = self._parts[names[-1] + channel]
            goes_on = self.is_live and part > 1 and bool(record.id and record.start)
            is_part, ids = are_parts or goes_on or not is_named, names[:]
            if is_part:
                ids = [f"{name}{channel}-{part}" if name else str(part) for name in names]
            record.recording = record.recording or self._recording(record, ids[0], is_part)
            yield ids, record

    def _fill_start(self, record: Record, name: str) -> None:
        """Google gives only ends."""
        if record.start is None and record.end is not None:
            record.start = min(self._ends.get((name, record.channel), 0.0), record.end)
            self._ends[name, record.channel] = record.end

    def _names(self, record: Record) -> list[str]:
        if record.id:
            return [record.id, *([f"{_stem(record.parent)}-{record.id}"] if record.parent else [])]
        if not record.audio:
            return ["" if self.dialect is NEMO else self.name]
        stem, offset = _stem(record.audio), f"-{record.offset}" if record.offset else ""
        names = [stem, clean_id(stem + offset), clean_id(normpath(record.audio) + offset)]
        return names[1:] if self.dialect is NEMO and not record.is_listed else names

    def _recording(self, record: Record, id: str, is_part: bool) -> str | None:
        if not (record.id or record.audio):
            return id if self.dialect.is_data_set else self.name
        if record.id and is_part:
            return record.id
        if (audio := record.audio) and (is_part or record.offset is not None):
            is_first = self._audios.setdefault(_stem(audio), audio) == audio
            return _stem(audio) if is_first else clean_id(audio)
        return _stem(record.parent) if record.parent and record.start is not None else None
