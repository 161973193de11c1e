"""Where each recogniser's JSON keeps things, as its own documentation or code says."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import natural_order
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


def _google(response: Any) -> Iterator[Any]:
    for result in objects(response, "results"):
        # One with no `transcript` is silent, whatever `words` it repeats for diarisation.
        yield result | {"hyps": [a for a in objects(result, "alternatives") if has(a, NEUTRAL)]}
    for uri, file in getattr(get(response, "results"), "pairs", ()):  # of a batch
        transcript = get(file, "inlineResult.transcript transcript inlineResult", dict)
        if transcript is None or get(file, "error.code"):
            cause = get(file, "error.message cloudStorageResult.uri uri")
            raise LmspnError(f"{uri} has no transcript here ({cause}). Give its own result.")
        yield from (
            segment | {"audio": uri} for segment in list(_google(transcript)) or [{"hyps": []}]
        )


def _azure(response: Any) -> Iterator[Any]:
    is_batch = has(response, "recognizedPhrases")
    for phrase in objects(response, "recognizedPhrases") if is_batch else [response]:
        status = str(get(phrase, "recognitionStatus"))  # JavaScript's are numbers; a draft has none
        if not re.fullmatch("(?i)success|nomatch|.*timeout|endofdictation|none|[0-35]", status):
            raise LmspnError(f"Azure's status is {status!r}. Recognise it again, or remove it.")
        is_final = has(phrase, "nBest") or status.lower() not in ("none", "endofdictation", "5")
        yield phrase | {"text": get(phrase, "displayText text") or "", "final": is_final}


def _amazon(response: Any) -> list[Any]:
    """Only words have confidences, and `items` has alternatives of single words."""
    if "results" not in response:  # of a stream
        return objects(response, "transcript.results") or [{"final": False}]
    if len(channels := objects(response, "results.channelLabels.channels")) > 1:
        for channel in channels:
            channel["text"] = "".join(
                " " * (item.get("type") != "punctuation") + str(get(item, "alternatives.0.content"))
                for item in objects(channel, "items")
            )
        return channels
    text, items = get(response, "results.transcripts.0.transcript"), get(response, "results.items")
    return objects(response, "results.segments") or [{"text": text or "", "items": items}]


def _deepgram(response: Any) -> list[Any]:
    if "results" not in response:  # of a stream
        return [response]
    return [c | {"channel_index": [n]} for n, c in enumerate(objects(response, "results.channels"))]


def _deepspeech(response: Any) -> list[Any]:
    """`confidence` is a sum of logits. The C client puts all but the best under `alternatives`."""
    texts = objects(response, "transcripts") or [response, *objects(response, "alternatives")]
    return [{"hyps": [t | {"score": get(t, "confidence metadata.confidence")} for t in texts]}]


def _whisper(response: Any) -> list[Any]:
    if "segments" not in response:  # faster-whisper's, saved bare
        return [response]
    if "text" in response and has(response, NAME):  # the user names the whole
        return [{"text": response["text"], "words": get(response, "words segments")}]
    segments = objects(response, "segments")
    if not segments:
        return []
    starts = [get(segment, "start", int | float) or 0 for segment in segments[1:]]
    for word in objects(response, "words"):  # as OpenAI's API lists them
        segment = segments[bisect(starts, get(word, "start", int | float) or 0)]
        segment.setdefault("listed", []).append(word)
    return segments


def _nemo(line: Any) -> list[Any]:
    """`text` is the reference. A result is `pred_text`, or `pred_text_MODEL` if appended."""
    names = ["pred_text"] if "pred_text" in line else [k for k in line if k[:9] == "pred_text"]
    if len(names) > 1:
        raise LmspnError(f"{' and '.join(names)} are all results. Name one of them pred_text.")
    text = None if line.get("text") is None else str(line["text"])
    return [line | {"pred_text": line[names[0]] if names else None, "text": text, "ref": text}]


def _espnet1(file: Any) -> Iterator[Any]:
    """Each output repeats the reference as `text`."""
    for id, utterance in getattr(file["utts"], "pairs", ()):
        outputs = [
            candidate | {"rec_text": text.replace("\u2581", " ").replace("<eos>", "")}
            for candidate in objects(utterance, "output")
            if (text := get(candidate, "recText", str)) is not None
        ]
        hypotheses = outputs if len(outputs) == len(get(utterance, "output", list) or "?") else None
        yield {"id": id, "hyps": hypotheses, "ref": get(utterance, "output.0.text")}


def _mlm_scoring(file: Any) -> Iterator[Any]:
    """Its keys are sorted as text, so hyp_10 comes before hyp_2."""
    for id, segment in file.pairs:
        ranks = sorted(segment, key=natural_order) if has(segment, "hyp_1") else ()
        hypotheses = [segment[key] for key in ranks if key.startswith("hyp_")]
        yield {"id": id, "hyps": hypotheses or None, "ref": get(segment, "ref")}


def _hyporadise(record: Any) -> list[Any]:
    """Hypo2Trans keeps the first hypothesis apart, and ends each of the others with a full stop."""
    if isinstance(others := get(record, "input2", str | list) or [], str):
        if "." in str(record.get("input1")).rstrip(". "):
            raise LmspnError("Hypo2Trans's `input2` cannot be split at full stops. Make it a list.")
        others = [text for text in re.split(r"\.(?:\s+|$)", others) if text.strip()]
    return [{"input": [record.get("input1"), *others], "ref": record.get("output")} | record]


def _is_map(entry: Any) -> bool:
    """`{id: text}` or `{id: hypotheses}`."""
    items = (item for value in entry.values() if isinstance(value, list) for item in value)
    return (
        not has(entry, f"{NAME} {LIST} {TEXT} ref reference references {_OF_MESSAGES}")
        and all(isinstance(value, str | list) for value in entry.values())
        and not any(isinstance(item, dict) and not has(item, TEXT) for item in items)
    )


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
_is_google = where(
    "results.*.alternatives.0.transcript results.*.languageCode results.*.resultEndTime "
    "results.*.resultEndOffset results.*.inlineResult results.*.cloudStorageResult "
    "totalBilledTime totalBilledDuration metadata.totalBilledDuration"
)

# fmt: off
GENERIC = Dialect("json", "", lambda _: False, keeps_order=False)
GOOGLE = Dialect(  # proto3 leaves out what is empty
    "google", "Google Cloud", lambda e: _is_google(e) or e in ({}, {"results": []}), _google,
    unless=lambda e: has(get(e, "results.0"), f"{NAME} {TEXT} hypotheses hyps nBest isPartial"),
    start="startTime startOffset", end="resultEndTime resultEndOffset endTime endOffset",
    channel="channelTag", first_channel=1)
NEMO = Dialect("nemo-json", "NeMo", lambda e: "audio_filepath" in e or "pred_text" in " ".join(e),
    _nemo, unless=_is_not_nemo, nests=False, is_data_set=True,
    is_random_id=lambda e: has(e, AUDIO) and not has(e, LIST))
# The first that marks a file's first informative record reads the file.
DIALECTS = (
    Dialect("hyporadise", "HyPoradise", lambda e: get(e, "input", list) or "input2" in e,
        _hyporadise, hypotheses="input", means="amScore score", is_data_set=True,
        unless=lambda e: get(e, f"{LIST} input.0 output result response", dict | list)),
    Dialect("espnet1", "ESPnet1", where("utts.*.output"), _espnet1, is_data_set=True,
        unless=where("utts.0")),
    Dialect("mlm-scoring", "mlm-scoring", lambda e: any(has(v, "hyp_1") for v in e.values()),
        _mlm_scoring, keeps_order=False, is_data_set=True),
    Dialect("azure", "Azure", lambda e: has(e, "recognitionStatus recognizedPhrases")
        or {"Text", "Offset"} <= dict(e.pairs).keys(), _azure, job="source", first_channel=0,
        start="offsetInTicks offset", duration="durationInTicks duration", unit=1e-7,
        is_random_id=lambda e: ("Id", e.get("id")) in e.pairs and len(str(e["id"])) in (32, 36)),
    Dialect("azure-fast", "Azure's fast transcription", where("combinedPhrases"),
        lambda e: objects(e, "phrases") or objects(e, "combinedPhrases"), first_channel=0,
        start="offsetMilliseconds offset", duration="durationMilliseconds duration", unit=1e-3),
    Dialect("amazon", "Amazon Transcribe", where("results.transcripts transcript.results"), _amazon,
        unless=lambda e: not all(has(r, "isPartial") for r in objects(e, "transcript.results")),
        words="items", channel="channelLabel channelId", first_channel=0, job="jobName"),
    Dialect("deepgram", "Deepgram",
        where("results.channels channel.alternatives", type=f"TurnInfo|{_DEEPGRAM_EVENTS}"),
        _deepgram, lambda e: _is_deepgram_event(e) or is_draft(e), where(LIST),
        hypotheses="alternatives channel.alternatives", channel="channelIndex.0", first_channel=0,
        start="start audioWindowStart", end="end audioWindowEnd"),
    replace(GOOGLE, name="google-stream", is_draft=lambda segment: not get(segment, "isFinal"),
        marks=where("speechEventType results.*.isFinal results.*.stability")),
    GOOGLE,
    Dialect("web-speech", "Google Web Speech", lambda e: "alternative" in e or e == {"result": []},
        is_draft=lambda e: "result" in e or is_draft(e), hypotheses="alternative"),
    Dialect("assemblyai", "AssemblyAI", lambda e: has(e, "audioUrl") and has(e, "status"),
        unless=where(LIST), is_random_id=lambda _: True, unit=1e-3, job="audioUrl"),
    Dialect("openai", "OpenAI's API", where("usage.type", type=r"transcript\..*|.*_transcript.*"),
        lambda e: [{"text": get(e, NEUTRAL), "type": e.get("type")}],
        where(type=r"(?!transcript.text.done|.*\.completed).*"), where(f"{LIST} segments words"),
        is_random_id=where("type")),
    Dialect("wenet-json", "WeNet", where(type="server_ready|(partial|final)_result|speech_end"),
        lambda e: [e | {"nbest": decoded(e.get("nbest"))}], where(type="(?!final_result).*"),
        words="wordPieces", unit=1e-3),
    Dialect("deepspeech", "DeepSpeech", where("transcripts.0.words metadata.confidence"),
        _deepspeech, unless=where(f"{NEUTRAL} hypotheses hyps nBest"), start="startTime time"),
    Dialect("whisper", "Whisper", where("segments.0.text seek noSpeechProb", segments=r"\[\]"),
        _whisper, unless=_is_not_whisper, words="words listed", start="start",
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
