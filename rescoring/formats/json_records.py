"""Finds a file's dialect, and then its records, within whatever objects a user put round them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from lmspn.errors import LmspnError
from rescoring.formats.fields import clean_id
from rescoring.formats.json_dialects import (
    AUDIO,
    DIALECTS,
    GENERIC,
    GOOGLE,
    ID,
    LIST,
    NEUTRAL,
    REFERENCE,
    RESULT,
    TEXT,
    Dialect,
    Object,
    is_draft,
    may_be_google_draft,
)
from rescoring.formats.json_documents import get, has, keys, objects, seconds
from rescoring.formats.json_scores import SCORES, is_score, with_numbers

Documents = Iterator[tuple[str, Any]]

_WRAPPERS = ("results", "data", "utterances", "utts", "segments", "records", "items", "rows")
_SENTENCES = f"{RESULT} predictions sequences transcripts {NEUTRAL}"
_SAME_IN_ROWS = f"{ID} {AUDIO} {GENERIC.start} channel"
_NOT_IN_ROWS = f"{LIST} error isFinal final isPartial type"
_AUDIO_NAME = re.compile(r"(?i).*\.(wav|flac|mp3|ogg|opus|m4a|mp4|webm|sph)")
_NO_HYPOTHESES = (
    'no hypotheses. Expected {"id": ..., "hypotheses": [{"text": ..., "score": ...}]}, or [] for '
    "silence."
)


@dataclass(slots=True)
class Record:
    """What a file says of one utterance."""

    segment: Object
    hypotheses: list[Any] | None  # None: it has only a reference
    is_listed: bool  # else the segment is its own hypothesis
    is_draft: bool
    start: float | None
    end: float | None
    channel: str | None
    reference: str | None = None
    id: str | None = None
    audio: str | None = None
    offset: Any = None  # as written beside `audio`
    recording: str | None = None
    parent: str | None = None  # the name of an object that holds it
    is_row: bool = False  # adjacent objects with its name add their hypotheses
    part: int = 0  # its number among the records that one object names
    job: str | None = None
    may_be_counter: bool = False  # its id may be the service's, and no name
    shift: float = 0.0  # seconds from the recording's start to that of its words' clock
    place: str = ""


def choose(documents: Documents, is_live: bool) -> tuple[Dialect, Documents]:
    """The dialect of the first informative record, and all the documents again."""
    head, likely = [], GENERIC
    for pair in documents:
        head.append(pair)
        if found := next(_recognised(pair[1], top=True), None):
            likely, entry = found
            if not (likely is GOOGLE and may_be_google_draft(entry, is_live)):
                break
    return likely, chain(head, documents)


def _recognised(value: Any, top: bool) -> Iterator[tuple[Dialect, Object]]:
    if isinstance(value, list):
        for item in value:
            yield from _recognised(item, top)
    elif isinstance(value, dict) and (value or top):
        yield from ((d, value) for d in DIALECTS if (top or d.nests) and d.marks(value))
        if _list_in(value, LIST) is None:
            yield from _recognised(list(value.values()), top=False)
        if _list_in(value, LIST) is not None or (top and has(value, TEXT)):
            yield GENERIC, value


def _list_in(entry: Object, names: str) -> list[Any] | None:
    if isinstance(found := get(entry, names, list | dict), list):
        return found
    if get(found, TEXT, str) is not None:
        return [found]
    # Under a text's key, a list is of words unless it has whole sentences or their scores.
    texts = get(entry, _SENTENCES, list)
    if texts and all(isinstance(text, str) for text in texts) and "references" not in entry:
        is_scored = any(is_score(key) and isinstance(entry[key], list) for key in entry)
        if is_scored or any(len(text.split()) > 1 for text in texts):
            return list(texts)
    return None


def span_of(entry: Object, dialect: Dialect) -> tuple[float | None, float | None]:
    if len(pair := get(entry, "timestamp", list) or ()) == 2:  # as in transformers
        return seconds(pair[0], 1), seconds(pair[1], 1)
    start = seconds(get(entry, dialect.start), dialect.unit)
    end = seconds(get(entry, dialect.end), dialect.unit)
    if end is None and (length := seconds(get(entry, dialect.duration), dialect.unit)) is not None:
        return start or 0.0, round((start or 0) + length, 7)
    return start, end


def _id_of(entry: Object) -> str | None:
    own = get(entry, ID, str | int)
    return None if own is None else clean_id(str(own)) or None


def _wraps_records(key: str, entry: Object) -> bool:
    return key in _WRAPPERS and any(has(one, f"{ID} {AUDIO} start") for one in objects(entry, key))


def _subject(value: Any, otherwise: str = "") -> str:
    name = get(value, f"{ID} {AUDIO}", str | int)
    return otherwise if name is None else f"utterance {name}: "


@dataclass
class Finder:
    dialect: Dialect

    def records(self, value: Any, top: bool = True) -> list[Record]:
        """`top`: the value stands where a record is due, so a lone text is one."""
        if isinstance(value, list):
            found = [self.records(item, top) for item in value]
            if any(found) and not all(found):
                index = found.index([])
                raise LmspnError(_subject(value[index], f"record {index + 1}: ") + _NO_HYPOTHESES)
            return list(chain.from_iterable(found))
        if not isinstance(value, dict) or not (value or top):
            return []
        try:
            return self._in_object(value, top)
        except LmspnError as error:
            raise LmspnError(f"{_subject(value)}{error}") from None

    def required(self, document: Any) -> list[Record]:
        if not (records := self.records(document)):
            raise LmspnError(_subject(document) + _NO_HYPOTHESES)
        return records

    def _in_object(self, entry: Object, top: bool) -> list[Record]:
        dialect = self.dialect
        if (top or dialect.nests) and dialect.marks(entry):
            records = [self._record(one) for one in dialect.segments(entry)]
            if all(record.start is not None for record in records):
                audios = {
                    audio: n for n, audio in enumerate(dict.fromkeys(r.audio for r in records))
                }
                if not dialect.is_data_set:
                    records.sort(key=lambda record: (audios[record.audio], record.start))
            records = records or [self._record({dialect.hypotheses.split()[0]: []})]
            for record in records:
                record.job = get(entry, dialect.job, str)
            return _named_by(entry, records, has_id=not dialect.is_random_id(entry))
        if _list_in(entry, LIST) is not None:
            return _named_by(entry, [self._record(entry)])
        if records := self._nested(entry, top):
            self._place_within(entry, records)
            return _named_by(entry, records)
        has_failed = entry.get("error") or any(
            entry.get(k, "") is None for k in ("hypotheses", "hyps", "nbest")
        )
        if (
            not top
            or (has_failed and not has(entry, SCORES))
            or get(entry, "type") in ("error", "Error")
        ):
            return []
        if get(entry, f"{TEXT} {REFERENCE}", str | list) is not None:
            [record] = _named_by(entry, [self._record(entry)])
            record.is_row = bool(record.id or record.audio) and not record.is_draft
            return [record]
        if has(entry, f"{ID} {AUDIO}") and any(entry.get(key) == [] for key in _WRAPPERS):
            return _named_by(entry, [self._record({"hyps": []})])  # a recording with no segments
        is_event = dialect.is_draft(entry) or (has(entry, "type event") and not has(entry, ID))
        return [Record({}, [], True, True, None, None, None)] if is_event else []

    def _record(self, segment: Object) -> Record:
        dialect = self.dialect
        hypotheses = _list_in(segment, dialect.hypotheses)
        record = Record(
            segment,
            hypotheses and with_numbers(hypotheses, segment),
            hypotheses is not None,
            bool(dialect.is_draft(segment)),
            *span_of(segment, dialect),
            _channel(get(segment, dialect.channel, str | int), dialect.first_channel),
        )
        if hypotheses is None and get(segment, TEXT, str | list) is not None:
            # A lone text is a result or a reference, as the user says by where the file is given.
            if dialect is GENERIC or dialect.is_data_set:
                record.reference = get(segment, NEUTRAL, str)
            if get(segment, RESULT) is not None or not has(segment, RESULT):
                record.hypotheses = [segment]
        return (
            _named_by(segment, [record], has_id=dialect.is_data_set)[0]
            if dialect is not GENERIC
            else record
        )

    def _nested(self, entry: Any, top: bool) -> list[Record]:
        found = {
            key: self.records(value, top and _wraps_records(key.lower(), entry))
            for key, value in entry.pairs
            if isinstance(value, dict | list) and key != "words"
        }
        siblings = [
            value for key, value in entry.pairs if found.get(key) and isinstance(value, dict)
        ]
        shared = set().union(*siblings)
        for key, value in entry.pairs if siblings else ():
            if not found.get(key):
                # Tell a record that failed from mere metadata.
                is_alike = value in (None, {}) or (
                    isinstance(value, dict) and shared & value.keys()
                )
                if (is_alike and len(siblings) > 1) or get(value, "error"):
                    raise LmspnError(f"utterance {key}: {_NO_HYPOTHESES}")
            elif not has(entry, f"{ID} {AUDIO}") and (
                len(siblings) > 1 or re.search(r"[\d.]", key)
            ):
                _named_by({"audio" if _AUDIO_NAME.fullmatch(key) else "id": key}, found[key])
        return list(chain.from_iterable(found.values()))

    def _place_within(self, entry: Object, records: list[Record]) -> None:
        """A service counts from the start of the clip that it was sent."""
        start, end = span_of(entry, GENERIC)
        channel = _channel(get(entry, "channel", str | int), None)
        for record in records:
            record.channel = channel or record.channel
            record.is_draft |= bool(is_draft(entry))
            if start and self.dialect is not GENERIC:
                record.shift += start
            if len(records) == 1 and record.start is None and start is not None:
                record.start, record.end = start - record.shift, end and end - record.shift


def _channel(value: str | int | None, first: int | None) -> str | None:
    if value is None or first is None:
        return None if value is None else clean_id(str(value)) or None
    digits = re.search(r"\d{1,9}$", str(value))  # as in ch_0
    return str(int(digits[0]) + 1 - first) if digits and int(digits[0]) >= first else None


def _named_by(entry: Object, records: list[Record], has_id: bool = True) -> list[Record]:
    """Gives an object's name and reference to the records in it that lack their own."""
    id, audio = _id_of(entry) if has_id else None, get(entry, AUDIO, str)
    finals = [record for record in records if not record.is_draft]
    reference = get(entry, REFERENCE + " text" * ("audio_filepath" in entry), str)  # as in NeMo
    if len(finals) == 1 and reference is not None:
        finals[0].reference = reference
    recording = get(entry, "recording recordingId", str | int)
    for part, record in enumerate(records):
        if recording is not None:
            record.recording = record.recording or clean_id(str(recording))
        if not (record.id or record.audio):
            record.id, record.part = id, part
            written = getattr(entry, "pairs", ())
            record.may_be_counter = type(entry.get("id")) is int or ("Id", id) in written
        elif record.id != id:
            record.parent = record.parent or id or audio
        if audio and not record.audio:
            record.audio, record.offset = audio, get(entry, GENERIC.start, int | float | str)
    return records


def continues(row: Record, entry: Any) -> bool:
    """Adds an object to a list that is written a row at a time, if it is one more row."""
    first = row.segment
    if not (row.is_row and row.hypotheses and isinstance(entry, dict)):
        return False
    for key in keys(_SAME_IN_ROWS):
        if entry.get(key) != first.get(key):
            return False
    if entry.get("rank", 0) == first.get("rank") or get(entry, TEXT, str | list) is None:
        return False
    if has(entry, _NOT_IN_ROWS) and (has(entry, LIST) or entry.get("error") or is_draft(entry)):
        return False
    if row.reference != entry.get("text", row.reference):
        row.reference = get(entry, REFERENCE, str)
    row.hypotheses.append(entry)
    return True
