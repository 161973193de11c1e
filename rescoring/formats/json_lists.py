"""JSON as lists, or as their references. Both give an utterance the same id."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from lmspn.errors import LmspnError, skip
from lmspn.files import PathLike, open_binary
from rescoring.data.utterance import NBest, Place, TimedWord
from rescoring.formats.fields import transcript
from rescoring.formats.json_dialects import DIALECTS, NEMO, NEUTRAL, RESULT, Dialect
from rescoring.formats.json_documents import documents, get, has, number, objects
from rescoring.formats.json_names import Namer, without_counters
from rescoring.formats.json_records import Documents, Finder, Record, choose, continues, span_of
from rescoring.formats.json_scores import SCORES, Scores, words_of
from rescoring.formats.reading import File, Format, Reading

_OPENING = re.compile(r'\s*(\{\s*("|\}\s*($|\{)|$)|\[\s*([{\]]|$))')


def _read(file: File, dialect: Dialect | None = None) -> Iterator[NBest]:
    reading = file.reading
    dialect, found = (
        (dialect, documents(file)) if dialect else choose(documents(file), file.is_live)
    )
    if not reading.wants_references:
        title = dialect.title and f"JSON as {dialect.title} writes it"
        reading.notes.say(f"reading {title or 'generic JSON'}")
    scores, lone_texts = Scores(dialect, reading.notes), dict[bool, str]()

    def convert(record: Record, id: str) -> NBest | None:
        where = f"{record.place}: utterance {id}"
        try:
            if reading.wants_references:
                nbest = _reference(record, dialect)
            else:
                _check_lone_text(record, id, lone_texts)
                nbest = _result(record, where, scores, reading)
        except LmspnError as error:
            file.reject(LmspnError(f"{where}: {error}"))
            return None
        start, end = (t and round(t + record.shift, 7) for t in (record.start, record.end))
        start = record.shift if start == 0 else start
        return replace(
            nbest, place=Place(record.recording, record.channel, start, end, record.audio)
        )

    for id, nbest in Namer(file, dialect).named(_batches(file, dialect, found), convert):
        if nbest:
            yield replace(nbest, id=id)


FORMATS = (
    Format(
        "json",
        _read,
        lambda file: any(map(_OPENING.match, file.content[:2])),
        announces_itself=True,
    ),
    *(Format(d.name, partial(_read, dialect=d), announces_itself=True) for d in DIALECTS),
)


def read_ids(path: PathLike, reading: Reading) -> list[str]:
    with open_binary(path) as stream:
        file = File(path, stream, reading)
        return [
            id
            for id, _ in Namer(file, NEMO).named(
                _batches(file, NEMO, documents(file)), lambda *_: None
            )
        ]


def _reference(record: Record, dialect: Dialect) -> NBest:
    if record.reference is None:
        raise LmspnError(
            f"no `{'text' if dialect is NEMO else 'reference'}` to use as reference. Add it."
        )
    return transcript("", words_of(record.reference))


def _check_lone_text(record: Record, id: str, seen: dict[bool, str]) -> None:
    """Where some records have `text` beside their hypotheses, a lone one is a reference too."""
    segment = record.segment
    if record.reference is not None or record.is_listed:
        is_lone = not (record.is_listed or get(segment, RESULT) is not None)
        if get(segment, NEUTRAL, str) is not None and not (is_lone and has(segment, SCORES)):
            seen.setdefault(is_lone, id)
    if len(seen) > 1:
        raise LmspnError(
            f"utterance {seen.pop(True)} has no hypotheses, only the `text` that other records "
            "have beside theirs. Recognise it again, or remove the record."
        )


def _result(record: Record, where: str, scores: Scores, reading: Reading) -> NBest:
    hypotheses, segment, dialect = record.hypotheses, record.segment, scores.dialect
    if reading.expects_text and dialect is NEMO:
        if get(segment, "predText") is not None:  # its choice, whatever its beams
            hypotheses = [segment]
        elif hypotheses is None and record.reference is not None:
            reading.notes.warn("no `pred_text`; taking `text` as the result", where)
            hypotheses = [{"text": record.reference}]
    if hypotheses is None:
        raise LmspnError(
            "no hypotheses, at most a reference. Give the recogniser's output, and references "
            "with --ref."
        )
    nbest = scores.as_list(hypotheses, where)
    if not record.is_listed and len(hypotheses) == 1 and "rank" not in segment:
        nbest = replace(nbest, source=replace(nbest.source, is_transcript=True))
    pieces = objects(hypotheses and hypotheses[0], dialect.words) or objects(segment, dialect.words)
    return replace(nbest, timed=list(_timed(pieces, dialect, record.shift))) if pieces else nbest


def _timed(pieces: list[Any], dialect: Dialect, shift: float) -> Iterator[TimedWord]:
    """The words of a piece that has several share its time equally."""
    for piece in pieces:
        if inner := objects(piece, "words"):
            yield from _timed(inner, dialect, shift)
            continue
        start, end = span_of(piece, dialect)
        piece = piece | next(iter(objects(piece, "alternatives")), {})
        words = words_of(get(piece, "punctuatedWord word text content", str) or "")
        if start is None and end is None:
            continue
        start = (start or 0.0) + shift  # proto3 leaves out a 0
        step = (start if end is None else end + shift) - start
        confidence = number(get(piece, "confidence conf probability score"))
        for index, word in enumerate(words):
            times = (round(start + step * n / len(words), 7) for n in (index, index + 1))
            yield TimedWord(word, next(times), next(times), confidence)


def _batches(file: File, dialect: Dialect, found: Documents) -> Iterable[Iterable[Record]]:
    """Records that can be named together: a whole file's, or as many as a stream has ready."""
    batches = _finals(file, _with_rows_joined(file, Finder(dialect), found))
    return batches if file.is_live else [without_counters(chain.from_iterable(batches))]


def _with_rows_joined(file: File, finder: Finder, found: Documents) -> Iterator[list[Record]]:
    """Each document's records, but a list of rows only once it has ended."""
    row: Record | None = None
    for place, document in found:
        if row and continues(row, document):
            continue
        try:
            records = finder.required(document)
        except (LmspnError, RecursionError) as error:
            records = []
            file.reject(LmspnError(f"{place}: {error}"))
        batch = [row] if row else []
        for record in records:
            record.place = place
            is_sibling = batch and batch[-1].parent == record.parent and batch[-1].id == record.id
            if not (is_sibling and continues(batch[-1], record.segment)):
                batch.append(record)
        may_go_on = batch and (not file.is_live or has(batch[-1].segment, f"rank {SCORES}"))
        row = batch.pop() if may_go_on and batch[-1].is_row else None
        yield batch
    yield [row] if row else []


def _finals(file: File, batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
    """Without a stream's drafts and events. One that has only events is silence."""
    drafts: dict[str | None, Record] = {}
    done: set[str | None] = set()
    for batch in batches:
        for record in batch:
            name = None if record.may_be_counter else record.id or record.audio
            if not record.is_draft:
                done |= {name, None}
            elif name not in drafts or not drafts[name].hypotheses:
                drafts[name] = record
        yield [record for record in batch if not record.is_draft]
    for name, draft in drafts.items():
        if name in done:
            continue
        if any(get(one, f"{NEUTRAL} partial") for one in draft.hypotheses or ()):
            skip(f"{draft.place}: no final result follows this draft. Was the stream cut short?")
        elif not done:
            draft.hypotheses = []
            done.add(name)
            yield [draft]


def is_json(line: str) -> bool:
    return bool(_OPENING.match(line))


def read_results(lines: Any, path: PathLike, references: bool = False) -> Iterator[tuple[str, str]]:
    file = File(path, None, Reading((), None, None, None, 0, True, references))  # type: ignore[arg-type]
    file._text, file.is_live = ([(n, line + "\n") for n, line in lines], ()), False
    return ((nbest.id, " ".join(nbest.first_pass())) for nbest in _read(file))


read_references = partial(read_results, references=True)
