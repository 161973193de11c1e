"""Where each recogniser's JSON keeps things, as its own documentation or code says."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rescoring.formats.json import segments as parts
from rescoring.formats.json.documents import decoded
from rescoring.formats.json.keys import AUDIO, LIST, NAME, NEUTRAL, TEXT, get, has, objects, where

Test = Callable[[Any], Any]

_is_marked_draft = where(
    **dict.fromkeys(("type", "messageType", "event", "status"), ".*(partial|interim|delta).*"),
    **{"isPartial": "true", "partial": "(?!false$).*", "stability": ".*[1-9].*"},
)


def is_draft(entry: Any) -> bool:
    final = get(entry, "isFinal final endOfTurn", bool)
    return _is_marked_draft(entry) if final is None else not final


@dataclass(frozen=True)
class Dialect:
    """A response has segments, and a segment has hypotheses. Strings are names to look up."""

    name: str  # for --format
    title: str
    marks: Test  # whether an object is one of its responses or messages
    segments: Callable[[Any], Iterable[Any]] = lambda response: [response]  # none: silence
    is_draft: Test = is_draft  # of a segment; an event counts too
    unless: Test = lambda _: False  # the first marked object is in a layout of the user's
    is_random_id: Test = lambda _: False
    hypotheses: str = LIST  # without them, a segment is its one hypothesis
    means: str = ""  # scores that are means per token
    words: str = "words result"  # with their times
    written: str = ""  # a hypothesis as it is written, if its text is as it was spoken
    diarisation: Callable[[Any], list[Any]] = lambda _: []  # timed speakers, apart from the words
    start: str = "offset start startTime"
    end: str = "end endTime"
    duration: str = "duration"
    unit: float = 1.0  # of times, in seconds
    channel: str = "channel"
    first_channel: int | None = None  # if it is a number; ours count from 1
    job: str = ""  # tells a file's recordings apart, if it has several
    keeps_order: bool = True  # its first hypothesis is its choice, whatever the scores
    nests: bool = True  # distinctive enough to be recognised inside a user's own object
    is_data_set: bool = False  # its segments have ids, or else are not parts of one recording

    @cached_property
    def times(self) -> str:
        return f"{self.start} {self.end} {self.duration}"


def _is_map(entry: Any) -> bool:
    """`{id: text}` or `{id: hypotheses}`."""
    items = (item for value in entry.values() if isinstance(value, list) for item in value)
    return (
        not has(entry, f"{NAME} {LIST} {TEXT} ref reference references {_OF_MESSAGES}")
        and all(isinstance(value, str | list) for value in entry.values())
        and not any(isinstance(item, dict) and not has(item, TEXT) for item in items)
    )


def _is_assemblyai(entry: Any) -> bool:
    """Its utterances may be saved bare. Their words' keys tell them, and their whole times."""
    word = get(entry, "words.0", dict) or {}
    is_utterance = word.keys() >= {"text", "confidence", "speaker"} and type(word.get("end")) is int
    is_transcript = has(entry, "audioUrl") and has(entry, "status")
    return is_transcript or is_utterance or _is_assemblyai_message(entry)


def _is_elevenlabs(entry: Any) -> bool:
    first = get(entry, "transcripts.0") or entry
    return has(first, "languageCode") and has(first, "languageProbability")


def _is_not_nemo(line: Any) -> bool:
    """It has NeMo's keys, but another's result."""
    inner = (one for key in line for one in (line[key], *objects(line, key)))
    known = f"{LIST} score confidence rank hypothesis hyp prediction pred transcript"
    return any(has(one, f"{LIST} results recognitionStatus") for one in inner) or (
        has(line, known) and not has(line, "predText")
    )


def _is_not_whisper(entry: Any) -> bool:
    first = get(entry, "segments.0")
    is_named = get(first, NAME, str) and not has(first, "avgLogprob type")
    return is_named or has(entry, f"{LIST} audioFilepath") or has(first, f"{LIST} ref reference")


_OF_MESSAGES = "type event status message error"
_DEEPGRAM_EVENTS = "Metadata|SpeechStarted|UtteranceEnd|Connected"
_is_deepgram_event = where(type=_DEEPGRAM_EVENTS, event="(?!EndOfTurn).*")
_is_speechmatics = where(
    "results.0.alternatives.0.content job.dataName",
    message="RecognitionStarted|AudioAdded|Add(Partial)?Transcript|EndOf(Transcript|Utterance)",
)
_is_watson = where(
    "results.0.alternatives.0.timestamps speakerLabels.0.from",
    state="listening",
    **{"results.0.final": "true|false"},
)
_is_assemblyai_message = where(
    "turnOrder sentences.0.words paragraphs.0.words",
    type="Begin|Termination",
    messageType="Session(Begins|Terminated|Information)|(Partial|Final)Transcript",
)
_is_google = where(
    "results.*.alternatives.0.transcript results.*.languageCode results.*.resultEndTime "
    "results.*.resultEndOffset results.*.inlineResult results.*.cloudStorageResult "
    "totalBilledTime totalBilledDuration metadata.totalBilledDuration"
)

# fmt: off
GENERIC = Dialect("json", "", lambda _: False, keeps_order=False)
GOOGLE = Dialect(  # proto3 leaves out what is empty
    "google", "Google Cloud", lambda e: _is_google(e) or e in ({}, {"results": []}), parts.google,
    unless=lambda e: has(get(e, "results.0"), f"{NAME} {TEXT} hypotheses hyps nBest isPartial"),
    start="startTime startOffset", end="resultEndTime resultEndOffset endTime endOffset",
    channel="channelTag", first_channel=1,
    diarisation=lambda e: objects([{}, *objects(e, "results")][-1], "alternatives.0.words"))
NEMO = Dialect("nemo-json", "NeMo", lambda e: "audio_filepath" in e or "pred_text" in " ".join(e),
    parts.nemo, unless=_is_not_nemo, nests=False, is_data_set=True,
    is_random_id=lambda e: has(e, AUDIO) and not has(e, LIST))
# The first that marks a file's first informative record reads the file.
DIALECTS = (
    Dialect("hyporadise", "HyPoradise", lambda e: get(e, "input", list) or "input2" in e,
        parts.hyporadise, hypotheses="input", means="amScore score", is_data_set=True,
        unless=lambda e: get(e, f"{LIST} input.0 output result response", dict | list)),
    Dialect("espnet1", "ESPnet1", where("utts.*.output"), parts.espnet1, is_data_set=True,
        unless=where("utts.0")),
    Dialect("mlm-scoring", "mlm-scoring", lambda e: any(has(v, "hyp_1") for v in e.values()),
        parts.mlm_scoring, keeps_order=False, is_data_set=True),
    Dialect("azure", "Azure", lambda e: has(e, "recognitionStatus recognizedPhrases")
        or {"Text", "Offset"} <= dict(e.pairs).keys(), parts.azure, job="source", first_channel=0,
        start="offsetInTicks offset", duration="durationInTicks duration", unit=1e-7,
        words="words displayWords", written="display",
        is_random_id=lambda e: ("Id", e.get("id")) in e.pairs and len(str(e["id"])) in (32, 36)),
    Dialect("azure-fast", "Azure's fast transcription", where("combinedPhrases"),
        lambda e: objects(e, "phrases") or objects(e, "combinedPhrases"), first_channel=0,
        start="offsetMilliseconds offset", duration="durationMilliseconds duration", unit=1e-3),
    Dialect("amazon", "Amazon Transcribe", where("results.transcripts transcript.results"),
        parts.amazon,
        unless=lambda e: not all(has(r, "isPartial") for r in objects(e, "transcript.results")),
        words="items", channel="channelLabel channelId", first_channel=0, job="jobName",
        diarisation=lambda e: objects(e, "results.speakerLabels.segments")),
    Dialect("speechmatics", "Speechmatics", _is_speechmatics, parts.speechmatics,
        is_random_id=where("message")),
    Dialect("rev", "Rev", lambda e: has(e, "monologues elements") or e.get("type") == "connected",
        parts.rev, unless=where(f"{LIST} {NEUTRAL}"), is_random_id=where(type="connected"),
        start="start ts", end="end endTs"),
    Dialect("watson", "IBM Watson", _is_watson, parts.watson, start="start from",
        diarisation=lambda e: objects(e, "speakerLabels")),
    Dialect("podcast", "a podcast", where("segments.0.body"), parts.podcast),
    Dialect("elevenlabs", "ElevenLabs", _is_elevenlabs, parts.elevenlabs, first_channel=0),
    Dialect("deepgram", "Deepgram",
        where("results.channels channel.alternatives", type=f"TurnInfo|{_DEEPGRAM_EVENTS}"),
        parts.deepgram, lambda e: _is_deepgram_event(e) or is_draft(e), where(LIST),
        hypotheses="alternatives channel.alternatives", channel="channelIndex.0", first_channel=0,
        start="start audioWindowStart", end="end audioWindowEnd"),
    replace(GOOGLE, name="google-stream", is_draft=lambda segment: not get(segment, "isFinal"),
        marks=where("speechEventType results.*.isFinal results.*.stability")),
    GOOGLE,
    Dialect("web-speech", "Google Web Speech", lambda e: "alternative" in e or e == {"result": []},
        is_draft=lambda e: "result" in e or is_draft(e), hypotheses="alternative"),
    Dialect("assemblyai", "AssemblyAI", _is_assemblyai, parts.assemblyai,
        unless=where(LIST), is_random_id=lambda _: True, unit=1e-3, job="audioUrl"),
    Dialect("openai", "OpenAI's API", where("usage.type", type=r"transcript\..*|.*_transcript.*"),
        lambda e: [{"text": get(e, NEUTRAL), "type": e.get("type")}],
        where(type=r"(?!transcript.text.done|.*\.completed).*"), where(f"{LIST} segments words"),
        is_random_id=where("type")),
    Dialect("wenet-json", "WeNet", where(type="server_ready|(partial|final)_result|speech_end"),
        lambda e: [e | {"nbest": decoded(e.get("nbest"))}], where(type="(?!final_result).*"),
        words="wordPieces", unit=1e-3),
    Dialect("deepspeech", "DeepSpeech",
        where("transcripts.0.words.0.word transcripts.0.confidence metadata.confidence"),
        parts.deepspeech, unless=where(f"{NEUTRAL} hypotheses hyps nBest"), start="startTime time"),
    Dialect("whisper", "Whisper", where("segments.0.text seek noSpeechProb", segments=r"\[\]"),
        parts.whisper, unless=_is_not_whisper, words="words listed", start="start",
        is_random_id=lambda e: "segments" not in e and not get(e, "id", str)),  # a counter
    Dialect("whisper-cpp", "whisper.cpp", where("transcription.0.offsets systeminfo"),
        lambda e: objects(e, "transcription"), start="offsets.from", end="offsets.to", unit=1e-3),
    Dialect("transformers", "transformers",
        where("sequencesScores chunks.0.timestamp", chunks=r"\[\]"),
        words="chunks", start="timestamp.0 offset start", end="timestamp.1 end", is_data_set=True),
    NEMO,
    Dialect("vosk", "Vosk", where("partial result.0.conf alternatives.0.result"),
        unless=where(NAME), nests=False),
    Dialect("json-map", "", _is_map,
        lambda e: [{"id": id, "text" if isinstance(v, str) else "hyps": v} for id, v in e.pairs],
        unless=lambda e: any(has(one, f"{LIST} {NAME} start") for k in e for one in objects(e, k)),
        keeps_order=False, nests=False, is_data_set=True),
)
# fmt: on
