"""JSON as lists, or as their references. Both give an utterance the same id."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike, open_binary
from rescoring.data.utterance import NBest, Place, Speaker, TimedWord
from rescoring.data.written import WrittenForms
from rescoring.formats.fields import are_milliseconds, id_from_name
from rescoring.formats.json import keys
from rescoring.formats.json.dialects import DIALECTS, NEMO, Dialect
from rescoring.formats.json.documents import documents
from rescoring.formats.json.keys import Object, get, has, objects
from rescoring.formats.json.names import Namer, without_counters
from rescoring.formats.json.records import (
    Documents,
    Record,
    choose,
    records_of,
    span_of,
    speakers_in,
)
from rescoring.formats.json.scores import SCORES, ScoreReader, words_of
from rescoring.formats.reading import File, Format, Reading

Batches = Iterator[list[Record]]

_OPENING = re.compile(r'\s*(\{\s*("|\}\s*($|\{)|$)|\[\s*([{\]]|$))')
_SAME_IN_ROWS = keys.keys(f"{keys.NAME} offset start startTime channel isFinal final type")
_WORD = "punctuatedWord word text displayText value content alternatives.0.content"
_USUAL_WORD = 0.35  # seconds, where the last piece has no end
_OF_ROWS = f"rank {SCORES}".replace(" confidence ", " ")  # which a one-best has too


def _read(file: File, dialect: Dialect | None = None) -> Iterator[NBest]:
    found = documents(file)
    dialect, found = (dialect, found) if dialect else choose(found, file.is_live)
    file.reading.announce(f"JSON as {dialect.title} writes it" if dialect.title else "generic JSON")
    scores, texts_are_lone = (
        ScoreReader(dialect, file.reading.notes, file.source),
        dict[bool, str](),
    )
    is_unit_sure = dialect.unit != 1
    for id, record in _named(file, dialect, found):
        where = f"{record.place}: utterance {id}"
        try:
            entries = _hypotheses(record, dialect, file.reading)
            is_one_best = not record.is_listed and len(entries) == 1 and "rank" not in entries[0]
            pieces = objects(entries[0], dialect.words) or objects(record.segment, dialect.words)
            is_timed = pieces and not file.reading.wants_references
            timed = list(_timed(pieces, record, dialect)) if is_timed else ()
            place = replace(_place(record), speakers=_speakers(record, pieces, dialect))
            nbest = scores.as_list(id, entries, where, is_one_best, place, timed)
            is_unit_sure = is_unit_sure or _shows_seconds(nbest)
        except LmspnError as error:
            file.reject(LmspnError(f"{where}: {error}"))
            continue
        is_lone = not record.is_listed and get(record.segment, keys.RESULT) is None
        if "text" in record.segment and not (is_lone and has(entries[0], SCORES)):
            texts_are_lone.setdefault(is_lone, where)
        if len(texts_are_lone) > 1 and record.reference and not file.reading.wants_references:
            problem = "no hypotheses, only the `text` that other records have beside theirs"
            file.reject(LmspnError(f"{texts_are_lone.pop(True)}: {problem}. Recognise it again."))
            if is_lone:
                continue
        yield _with_written_forms(nbest, entries, dialect.written) if dialect.written else nbest


def _with_written_forms(nbest: NBest, entries: list[Object], name: str) -> NBest:
    pairs = zip(nbest.hypotheses, (get(entry, name, str) for entry in entries), strict=True)
    forms = [(said, shown.split() if shown else said) for said, shown in pairs]
    return replace(nbest, markup=WrittenForms(forms))


def _shows_seconds(nbest: NBest) -> bool:
    """Whether its times can only be seconds. Refuses those that cannot be."""
    start, end, words = nbest.place.start, nbest.place.end, len(nbest.first_pass())
    if nbest.timed:
        start, end, words = nbest.timed[0].begin, nbest.timed[-1].end, len(nbest.timed)
    if start is None or end is None or not words:
        return False
    if not (start % 1 or end % 1) and are_milliseconds(end - start, words):
        raise LmspnError("its times are too long to be seconds. Give seconds.")
    return end > start


def _speakers(record: Record, words: list[Object], dialect: Dialect) -> tuple[Speaker, ...]:
    if not (turns := speakers_in([record.segment | {"words": words}], dialect)):
        since = attrgetter("since")
        start, end = span_of(words[0], dialect)[0] if words else record.start, record.end
        first = max(bisect_right(record.diarisation, start or 0.0, key=since) - 1, 0)
        stop = bisect_left(record.diarisation, end or math.inf, key=since)
        turns = record.diarisation[first:stop]
    return tuple(turn._replace(since=turn.since + record.shift) for turn in turns)


def _place(record: Record) -> Place:
    start, end = record.start, record.end
    if record.shift:
        start, end = (t if t is None else round(t + record.shift, 7) for t in (start, end))
    return Place(record.recording, record.channel, start, end, record.audio)


def _fits(file: File) -> bool:
    return any(map(_OPENING.match, file.content[:2]))  # so that a stray first line is named


FORMATS = (
    Format("json", _read, _fits, announces_itself=True),
    *(Format(d.name, partial(_read, dialect=d), announces_itself=True) for d in DIALECTS),
)


def read_manifest(manifest: PathLike, reading: Reading) -> list[tuple[str, Place]]:
    with open_binary(manifest) as stream:
        file = File(manifest, stream, reading)
        return [(id, _place(record)) for id, record in _named(file, NEMO, documents(file))]


def _hypotheses(record: Record, dialect: Dialect, reading: Reading) -> list[Object]:
    if reading.wants_references:
        if record.reference is None:
            raise LmspnError("no `reference`, or manifest's `text`, to use as reference. Add it.")
        return [{"text": record.reference}]
    if reading.expects_text and dialect is NEMO:  # its choice, whatever its beams
        if (text := get(record.segment, "predText")) is None and record.hypotheses is None:
            reading.notes.warn("no `pred_text`; taking `text` as the result", record.place)
            text = record.reference
        if text is not None:
            return [{"text": text}]
    if record.hypotheses is None:
        raise LmspnError("no hypotheses, at most a reference. Give references with --ref.")
    return record.hypotheses or [{"text": ""}]


def _timed(pieces: list[Object], record: Record, dialect: Dialect) -> Iterator[TimedWord]:
    """The words of a piece that has several share its time equally."""
    for piece in pieces:
        start, end = span_of(piece, dialect)
        if inner := objects(piece, "words"):
            yield from _timed(inner, record, dialect)
        elif start is not None or end is not None:
            start = start or 0.0  # proto3 leaves out a 0
            text = get(piece, _WORD, str)
            sure = get(piece, "confidence conf probability score alternatives.0.confidence")
            words = words_of(text or "")
            step = ((end or start) - start) / max(len(words), 1)
            step = _USUAL_WORD if end is None and piece is pieces[-1] else step
            times = [round(record.shift + start + step * n, 7) for n in range(len(words) + 1)]
            yield from map(TimedWord, words, times, times[1:], [keys.number(sure)] * len(words))


def _named(file: File, dialect: Dialect, found: Documents) -> Iterator[tuple[str, Record]]:
    """A file's records are named together, and a stream's as they come."""
    batches: Iterable[Iterable[Record]] = _finals(file, _records(file, dialect, found))
    if not file.is_live:
        batches = [without_counters(chain.from_iterable(batches))]
    return Namer(id_from_name(file.path), dialect, file.is_live).named(batches)


def _records(file: File, dialect: Dialect, found: Documents) -> Batches:
    """Each document's, but a list of rows only once it has ended."""
    batch: list[Record] = []
    # In a pipe, a lone text with no score is answered at once, unless such rows have made lists.
    has_lists, arrived = not file.is_live, file.first_bytes.count(b"\n{") + 1
    for count, (place, document) in enumerate(found, 1):
        if batch and _continues(batch[-1], document):
            has_lists = True
            continue
        try:
            for record in records_of(document, dialect):
                record.place = place
                is_sibling = record.is_row and batch and batch[-1].parent == record.parent
                if not (is_sibling and _continues(batch[-1], record.segment)):
                    batch.append(record)
        except (LmspnError, RecursionError) as error:
            file.reject(LmspnError(f"{place}: {error}"))
        may_go_on = has_lists or count < arrived or has(document, _OF_ROWS)
        ready = len(batch) - bool(batch and batch[-1].is_row and may_go_on)
        yield batch[:ready]
        del batch[:ready]
    yield batch


def _continues(row: Record, entry: Any) -> bool:
    """Adds an object to a list that is written a row at a time, if it is one more row."""
    first = row.segment
    if not (row.is_row and row.hypotheses and isinstance(entry, dict)):
        return False
    if differing := {key for key in entry.keys() & _SAME_IN_ROWS if entry[key] != first.get(key)}:
        overlaps = (get(entry, "start startTime", int | float) or 0) < (row.end or 0)
        if not (differing <= {"start", "start_time"} and (overlaps or "rank" in entry)):
            return False
    starts_again = entry.get("rank", 0) == first.get("rank")
    if starts_again or has(entry, keys.LIST) or not has(entry, keys.NAME):
        return False
    if row.reference != entry.get("text", row.reference):
        row.reference = get(entry, keys.REFERENCE, str)
    row.hypotheses.append(entry)
    return True


def _finals(file: File, batches: Batches) -> Batches:
    """Without a stream's drafts and events. One that has only events is silence."""
    drafts: dict[str | None, Record] = {}
    done: set[str | None] = set()
    for batch in _without_rough_turns(batches):
        for record in batch:
            name = None if record.may_be_counter else record.id or record.audio
            if not record.is_draft:
                done |= {name, None}
            elif name not in drafts or _has_words(record):
                drafts[name] = record
        yield [record for record in batch if not record.is_draft]
    for draft in (draft for name, draft in drafts.items() if name not in done):
        if _has_words(draft):
            file.reading.notes.skip(f"{draft.place}: no final result follows. Is the stream cut?")
        elif not done:
            draft.hypotheses = []
            yield [draft]


def _without_rough_turns(batches: Batches) -> Batches:
    """A turn may end twice: once as it was heard, and at once again with its punctuation."""
    held: list[Record] = []
    for batch in batches:
        ready = []
        for record in batch:
            turn = record.segment.get("turn") if "is_rough" in record.segment else None
            ready += [rough for rough in held if rough.segment["turn"] != turn]
            held = [record] if turn and record.segment["is_rough"] and not record.is_draft else []
            ready += [] if held else [record]
        yield ready
    yield held


def _has_words(draft: Record) -> bool:
    return any(get(one, f"{keys.NEUTRAL} partial delta", str) for one in draft.hypotheses or ())
