"""Finds a file's dialect, and then its records, within whatever objects a user put round them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from lmspn.errors import LmspnError
from rescoring.data.recordings import AUDIO_SUFFIXES, clean_id
from rescoring.data.utterance import Speaker
from rescoring.formats.json import keys
from rescoring.formats.json.accounting import refuse_lost_speech
from rescoring.formats.json.dialects import DIALECTS, GENERIC, GOOGLE, Dialect, is_draft
from rescoring.formats.json.keys import Object, get, has, objects, seconds
from rescoring.formats.json.scores import SCORES, is_score, with_numbers
from rescoring.formats.speakers import turns_of

Documents = Iterator[tuple[str, Any]]

_WRAPPERS = ("results", "data", "utterances", "utts", "segments", "records", "items", "rows")
_SENTENCES = f"{keys.RESULT} predictions sequences transcripts {keys.NEUTRAL}"
_ANY_TEXT = f"{keys.TEXT} {keys.REFERENCE}"
_NAMING = f"{keys.NAME} {keys.REFERENCE} recording recordingId"
_PLACING = f"{GENERIC.start} duration channel isFinal final isPartial partial type event status"
_AUDIO_NAME = re.compile(rf"(?i).*\.({AUDIO_SUFFIXES})")
_EXPECTED = 'Expected {"id": ..., "hypotheses": [{"text": ..., "score": ...}]}, or [] for silence.'


@dataclass(slots=True)
class Record:
    """What a file says of one utterance."""

    segment: Object
    hypotheses: list[Object] | None  # None: it has only a reference
    is_listed: bool  # else the segment is its own hypothesis
    is_draft: bool
    start: float | None = None
    end: float | None = None
    channel: str | None = None
    reference: str | None = None
    id: str | None = None
    may_be_counter: bool = False  # its id may be the service's, and no name
    audio: str | None = None
    offset: Any = None  # as written beside its name
    recording: str | None = None
    parent: str | None = None  # the name of an object that holds it
    part: int = 0  # its number among the records that one object names
    job: str | None = None
    shift: float = 0.0  # seconds from the recording's start to that of its clock
    is_row: bool = False  # adjacent objects with its name add their hypotheses
    diarisation: tuple[Speaker, ...] = ()  # of the whole response
    place: str = ""


def choose(documents: Documents, is_live: bool) -> tuple[Dialect, Documents]:
    """The dialect of the first informative record, and all the documents again."""
    head, dialect = [], GENERIC
    for pair in documents:
        head.append(pair)
        if found := next(_recognised(pair[1], top=True), None):
            dialect, entry = found
            # Google's drafts need have no mark, but they have an end and no confidence.
            if dialect is not GOOGLE or get(entry, "results.*.alternatives.0.confidence"):
                break
            if is_live and not get(entry, "results.0.resultEndTime results.0.resultEndOffset"):
                break
    return dialect, chain(head, documents)


def _recognised(value: Any, top: bool) -> Iterator[tuple[Dialect, Object]]:
    if isinstance(value, list):
        for item in value:
            yield from _recognised(item, top)
    if isinstance(value, dict) and (value or top):
        marked = (
            d for d in DIALECTS if (top or d.nests) and d.marks(value) and not d.unless(value)
        )
        yield from ((dialect, value) for dialect in marked)
        if not (is_listed := _list_in(value, keys.LIST) is not None):
            yield from _recognised(list(value.values()), top=False)
        if is_listed or (top and has(value, keys.TEXT)):
            yield GENERIC, value


def _list_in(entry: Object, names: str) -> list[Any] | None:
    if isinstance(found := get(entry, names, list | dict), list):
        return found
    if found and get(found, keys.TEXT, str) is not None:
        return [found]
    # Under a text's key, a list is of words unless it has whole sentences or their scores.
    texts: list[Any] = get(entry, _SENTENCES, list)
    if not texts or "references" in entry or not all(isinstance(text, str) for text in texts):
        return None
    is_scored = any(is_score(key) and isinstance(entry[key], list) for key in entry)
    return texts if is_scored or any(len(text.split()) > 1 for text in texts) else None


def span_of(entry: Object, dialect: Dialect) -> tuple[float | None, float | None]:
    if not has(entry, dialect.times):
        return None, None
    start = seconds(get(entry, dialect.start), dialect.unit)
    end = seconds(get(entry, dialect.end), dialect.unit)
    if end is None and (length := seconds(get(entry, dialect.duration), dialect.unit)) is not None:
        start = start if has(entry, dialect.start) else 0.0
        end = None if start is None else round(start + length, 7)
    return start, end


def speakers_in(pieces: list[Object], dialect: Dialect) -> tuple[Speaker, ...]:
    """Of words, or of parts that may have words. A part's speaker goes before its words'."""

    def found(pieces: list[Object]) -> Iterator[Speaker]:
        for piece in pieces:
            if (name := get(piece, keys.SPEAKER, str | int)) is None:
                yield from found(objects(piece, "words"))
            elif name != "UU":  # Speechmatics' unknown one
                yield Speaker(str(name).strip(), span_of(piece, dialect)[0] or 0.0)

    return turns_of(found(pieces))


def records_of(document: Any, dialect: Dialect) -> list[Record]:
    if not (records := _find(document, dialect, top=True)):
        raise LmspnError(f"{_subject(document)}no hypotheses. {_EXPECTED}")
    return records


def _label(entry: Any, names: str) -> str | None:
    if (value := get(entry, names, (str, int, float))) is None:
        return None
    return clean_id(str(value).removesuffix(".0" * isinstance(value, float))) or None  # pandas'


def _subject(value: Any) -> str:
    return f"utterance {name}: " if (name := _label(value, keys.NAME)) else ""


def _find(value: Any, dialect: Dialect, top: bool) -> list[Record]:
    """`top`: the value stands where a record is due, so a lone text is one."""
    if isinstance(value, list):
        found = [_find(item, dialect, top) for item in value]
        if any(found) and not all(found):
            subject = _subject(value[found.index([])]) or f"record {found.index([]) + 1}: "
            raise LmspnError(f"{subject}no hypotheses. {_EXPECTED}")
        return list(chain.from_iterable(found))
    if not isinstance(value, dict) or not (value or top):
        return []
    try:
        if (top or dialect.nests) and dialect.marks(value):
            return _in_response(value, dialect)
        if _list_in(value, keys.LIST) is not None:
            return _named_by(value, [_record(value, dialect)])
        return _named_by(value, _nested(value, dialect, top) or _lone(value, dialect, top))
    except LmspnError as error:
        raise LmspnError(f"{_subject(value)}{error}") from None


def _in_response(response: Object, dialect: Dialect) -> list[Record]:
    segments = list(dialect.segments(response)) or [{dialect.hypotheses.split()[0]: []}]
    records = [_record(segment, dialect) for segment in segments]
    if len(records) > 1 and not dialect.is_data_set and all(r.start is not None for r in records):
        records.sort(key=lambda record: record.start or 0)
    if not (dialect.is_data_set or any(record.is_draft for record in records)):
        refuse_lost_speech(response, [one for record in records for one in record.hypotheses or ()])
    name, speakers = get(response, keys.NAME), speakers_in(dialect.diarisation(response), dialect)
    for part, record in enumerate(records):
        if get(record.segment, keys.NAME) != name:
            _named_by(record.segment, [record], has_id=dialect.is_data_set)
        record.part, record.job = part, get(response, dialect.job, str)
        record.diarisation = speakers
    if name is not None and get(response, GENERIC.start) != get(segments[0], GENERIC.start):
        _place_within(response, records, dialect)  # the user added it
    return _named_by(response, records, has_id=not dialect.is_random_id(response))


def _lone(entry: Object, dialect: Dialect, top: bool) -> list[Record]:
    failure = entry.get("error") or (has(entry, keys.LIST) and get(entry, keys.LIST) is None)
    if not top or (failure and not has(entry, SCORES)) or entry.get("type") in ("error", "Error"):
        return []
    if get(entry, keys.TEXT) is None and any(entry.get(key) == [] for key in _WRAPPERS):
        return [Record({}, [], True, False)] if has(entry, keys.NAME) else []  # no segments
    if get(entry, _ANY_TEXT, str | list) is not None:
        record = _record(entry, dialect)
        if get(entry, keys.TEXT) == "" and not record.is_draft:
            refuse_lost_speech(entry, [])
        record.is_row = has(entry, keys.NAME) and not record.is_draft
        return [record]
    is_event = dialect.is_draft(entry) or (has(entry, "type event") and not has(entry, keys.ID))
    return [Record(entry, [entry], True, True)] if is_event else []


def _record(segment: Object, dialect: Dialect) -> Record:
    listed = _list_in(segment, dialect.hypotheses)
    hypotheses = listed and with_numbers(listed, segment)
    record = Record(segment, hypotheses, listed is not None, bool(dialect.is_draft(segment)))
    record.start, record.end = span_of(segment, dialect)
    record.reference = get(segment, keys.REFERENCE, str)
    record.channel = channel = _label(segment, dialect.channel)
    if dialect.first_channel is not None and (digits := re.search(r"\d{1,9}$", channel or "")):
        record.channel = str(max(int(digits[0]) + 1 - dialect.first_channel, 1))
    if listed is None and get(segment, keys.TEXT, str | list) is not None:
        # A lone text is a result or a reference, as the user says by where the file is given.
        if record.reference is None and (dialect is GENERIC or dialect.is_data_set):
            record.reference = get(segment, keys.NEUTRAL, str)
        if not has(segment, keys.RESULT) or get(segment, keys.RESULT) is not None:
            record.hypotheses = [segment]
    return record


def _nested(entry: Any, dialect: Dialect, top: bool) -> list[Record]:
    found = {}
    for key, value in entry.pairs:
        if isinstance(value, dict | list) and key != "words":
            items = objects(entry, key.lower()) if top and key.lower() in _WRAPPERS else ()
            wraps = any(has(item, keys.NAME) or "start" in item for item in items)
            found[key] = _find(value, dialect, wraps or (top and key == "response"))
    if not (records := list(chain.from_iterable(found.values()))):
        return []
    _name_by_keys(entry, found)
    _place_within(entry, records, dialect)
    return records


def _name_by_keys(entry: Any, found: dict[str, list[Record]]) -> None:
    """Where an object maps ids to utterances. `found` has the records under each key."""
    siblings = [value for key, value in entry.pairs if found.get(key) and isinstance(value, dict)]
    if not siblings:
        return
    shared = set().union(*siblings)
    for key, value in entry.pairs:
        if not found.get(key):  # a record that failed, or mere metadata?
            is_alike = value in (None, {}) or (isinstance(value, dict) and shared & value.keys())
            if (is_alike and len(siblings) > 1) or get(value, "error"):
                raise LmspnError(f"utterance {key}: no hypotheses. {_EXPECTED}")
        elif not has(entry, keys.NAME) and (len(siblings) > 1 or re.search(r"[\d.]", key)):
            _named_by({"audio" if _AUDIO_NAME.fullmatch(key) else "id": key}, found[key])


def _place_within(entry: Object, records: list[Record], dialect: Dialect) -> None:
    if not has(entry, _PLACING):
        return
    (start, end), channel = span_of(entry, GENERIC), _label(entry, "channel")
    for record in records:
        record.channel = channel or record.channel
        record.is_draft |= is_draft(entry)
        if len(records) == 1 and record.start is None and start is not None:
            record.shift, record.start, record.end = start, 0.0, end - start if end else record.end
        elif dialect is not GENERIC:  # a service counts from the start of the clip that it was sent
            record.shift += start or 0.0


def _named_by(entry: Object, records: list[Record], has_id: bool = True) -> list[Record]:
    """Gives an object's name and reference to the records in it that lack their own."""
    if not has(entry, _NAMING):
        return records
    id, audio = _label(entry, keys.ID) if has_id else None, get(entry, keys.AUDIO, str)
    may_be_counter = type(entry.get("id")) is int or ("Id", id) in getattr(entry, "pairs", ())
    reference = get(
        entry, f"{keys.REFERENCE} text" if "audio_filepath" in entry else keys.REFERENCE, str
    )
    if reference is not None and len(finals := [r for r in records if not r.is_draft]) == 1:
        finals[0].reference = reference
    recording = _label(entry, "recording recordingId")
    offset = get(entry, GENERIC.start, int | float | str) if id or audio else None
    for part, record in enumerate(records):
        record.recording = record.recording or recording
        if not (record.id or record.audio):
            record.id, record.part, record.offset = id, part, offset
            record.may_be_counter = may_be_counter
        elif record.id != id:
            record.parent = record.parent or id or audio
        if audio and not record.audio:
            record.audio, record.offset = audio, offset
    return records
