"""JSON as lists, references or results. All three give an utterance the same id."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath
from typing import TypeVar

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from rescoring.data.utterance import NBest, Place
from rescoring.formats.fields import Lines, Notes, clean_id, id_from_name
from rescoring.formats.json_documents import documents
from rescoring.formats.json_generic import Finder
from rescoring.formats.json_records import Record, as_entry
from rescoring.formats.json_scores import as_list, texts_of
from rescoring.formats.json_sources import MANIFEST, SOURCES
from rescoring.formats.reading import File, Format

T = TypeVar("T")

_OPENING = re.compile(r'\s*(\{\s*("|\}\s*($|\{)|$)|\[\s*([{\]]|$))')


def is_json(first_line: str) -> bool:
    return bool(_OPENING.match(first_line))


def _read(file: File) -> Iterator[NBest]:
    notes = file.reading.notes

    def convert(id: str, record: Record) -> NBest:
        place, source = f"{record.place}: utterance {id}", record.source
        if record.hypotheses is None:
            raise LmspnError(
                f"{place}: no hypotheses, at most a reference. Give the recogniser's output, and "
                "references with --ref."
            )
        notes.say(f"reading JSON as {source.name} writes it" if source else "reading generic JSON")
        nbest = as_list(id, record.hypotheses, place, notes, source.means if source else ())
        if source and not (source.segmented or record.id or record.audio):
            nbest = replace(nbest, place=Place(nbest.id))
        return nbest.as_ranked() if source and source.keep_order else nbest

    for id, nbest in _named(file.lines, file.path, convert, notes):
        yield nbest if id == nbest.id else replace(nbest, id=id)


FORMAT = Format("json", _read, lambda file: is_json(file.content[0]))


def read_ids(lines: Lines, path: PathLike) -> list[str]:
    return [id for id, _ in _named(lines, path, lambda *_: None, Notes())]


def read_references(lines: Lines, path: PathLike) -> Iterator[tuple[str, str]]:
    """(id, reference text)."""

    def convert(id: str, record: Record) -> str:
        if record.reference is None:
            key = "text" if record.source is MANIFEST else "reference"
            raise LmspnError(
                f"{record.place}: utterance {id} has no `{key}` to use as reference. Add it."
            )
        return " ".join(texts_of([{"text": record.reference}], record.place)[0])

    return _named(lines, path, convert, Notes())


def read_results(lines: Lines, path: PathLike) -> Iterator[tuple[str, str]]:
    """(id, the recogniser's best text)."""
    notes, kinds = Notes(), set()

    def convert(id: str, record: Record) -> str:
        place, hypotheses = f"{record.place}: utterance {id}", record.hypotheses
        kinds.add(hypotheses is None)
        if hypotheses is None:
            if record.source is not MANIFEST or record.reference is None:
                raise LmspnError(f"{place}: no result. Give the recogniser's output.")
            notes.warn("no `pred_text`; taking `text` as the result", place)
            hypotheses = [record.reference]
        if len(kinds) > 1:
            raise LmspnError(f"{place}: only some records have `pred_text`. Give it to all.")
        choices = (hypotheses or [""]) if record.best is None else [record.best]
        return " ".join(texts_of(list(map(as_entry, choices)), place)[0])

    return _named(lines, path, convert, notes)


def _records(lines: Lines, name: PathLike) -> Iterator[Record]:
    finder = Finder(SOURCES)
    roles: dict[bool | None, Record] = {}
    try:
        for place, document in documents(lines, name):
            try:
                records = finder.records(document)
            except LmspnError as error:
                raise LmspnError(f"{place}: {error}") from None
            for record in records:
                record.place = place
                roles.setdefault(record.text_is_result, record)
                if (lone := roles.get(True)) and False in roles:
                    raise LmspnError(
                        f"{lone.place}: utterance {lone.id or lone.audio}: no hypotheses, only the "
                        "`text` that other records have beside theirs. Recognise it again, or "
                        "remove the record."
                    )
                yield record
    except RecursionError:
        raise LmspnError(f"{name}: the JSON is nested too deeply. Flatten it.") from None


def _final(records: Iterable[Record], notes: Notes) -> Iterator[Record]:
    """Skips a stream's drafts, but for the last of an id, or of a file, that has nothing else."""
    drafts: dict[str | None, Record] = {}
    done: set[str | None] = set()
    for record in records:
        name = record.id or record.audio
        if record.is_partial:
            notes.say("skipping partial results and status messages")
            drafts[name if record.hypotheses else None] = record
        else:
            done |= {name, None}
            yield record
    for name, draft in drafts.items():
        if name not in done and (name or len(drafts) == 1):
            notes.warn("no final result follows this one", draft.place, once=False)
            yield draft


def _utterances(records: Iterable[Record]) -> Iterator[Record]:
    """Joins the rows of a list, and numbers the timed parts that share one id."""
    for key, run in groupby(records, lambda r: r.id or (r.audio and (r.audio, r.start))):
        if not key:
            yield from run
            continue
        group = list(run)
        if len(group) > 1 and all(record.is_row for record in group):
            rows = [row for record in group for row in record.hypotheses or ()]
            ranks = [str(row["rank"]) for row in rows if "rank" in row]
            if ranks.count("1") < 2:  # else two lists, whose shared id is refused later
                own = {record.reference for record in group}
                reference = group[0].reference if len(own) == 1 else None
                group = [replace(group[0], hypotheses=rows, reference=reference)]
        elif 1 < len(group) == len({record.start for record in group} - {None}):
            group = [replace(r, segment=r.segment or n) for n, r in enumerate(group, 1)]
        yield from group


def _names(record: Record) -> list[str]:
    """The ids that a record may take, shortest first."""
    part = f"-{record.segment}" if record.segment else ""
    if record.id:
        within = [f"{PurePath(record.parent).stem}-{record.id}"] if record.parent else []
        return [clean_id(name + part) for name in (record.id, *within)]
    audio, offset = PurePath(record.audio or ""), f"-{record.start}" if record.start else ""
    names = [audio.stem, audio.stem + offset, str(audio) + offset]
    return [clean_id(name + part) for name in names[_is_manifest_line(record) :]]


def _is_manifest_line(record: Record) -> bool:
    return record.source is MANIFEST and len(record.hypotheses or ()) < 2


def _named(
    lines: Lines, name: PathLike, convert: Callable[[str, Record], T], notes: Notes
) -> Iterator[tuple[str, T]]:
    """Streams until a record's id depends on whether a later one collides with it."""
    waiting: list[tuple[list[str], str, T]] = []
    unnamed, all_manifest = 0, True
    seen: set[str] = set()

    def unique(id: str, place: str) -> str:
        if id in seen:
            raise LmspnError(
                f"{place}: utterance {id} appears twice, or its lines are not adjacent. Give each "
                "record an `id` of its own."
            )
        seen.add(id)
        return id

    for record in _utterances(_final(_records(lines, name), notes)):
        if record.id or record.audio:
            names = _names(record)
        else:
            unnamed += 1
            names = [
                str(unnamed) if record.source is MANIFEST else f"{id_from_name(name)}-{unnamed}"
            ]
        all_manifest &= _is_manifest_line(record)
        if waiting or len(names) > 1:
            waiting.append((names, record.place, convert(names[0], record)))
        else:
            yield unique(names[0], record.place), convert(names[0], record)
    for _ in range(2):
        counts = Counter([*seen, *(names[0] for names, _, _ in waiting)])
        # In a manifest, one collision turns every name into its path.
        lengthen_all = all_manifest and max(counts.values(), default=0) > 1
        for names, _place, _value in waiting:
            if len(names) > 1 and (lengthen_all or counts[names[0]] > 1):
                del names[0]
    for names, place, value in waiting:
        yield unique(names[0], place), value
