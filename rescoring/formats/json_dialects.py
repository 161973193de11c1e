# ruff: noqa: E501
"""Where each recogniser's JSON keeps things, as its own documentation or code says."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from lmspn.errors import LmspnError
from rescoring.formats.json_documents import decoded, get, has, number, objects

Object = dict[str, Any]

ID = "id uttId utt utteranceId utterance key"
AUDIO = "audioFilepath audio file path"
LIST = "hypotheses hyps nBest alternatives beams candidates texts"
RESULT = "predText recText prediction pred hypothesis hyp"  # beside one, `text` is the reference
NEUTRAL = "text transcript sentence"
TEXT = f"{RESULT} {NEUTRAL} lexical display words"
REFERENCE = "reference ref refText groundTruth truth target"

_GUID = re.compile(r"(?i)([\da-f]-?){32}")
_DRAFT = re.compile("(?i)partial|interim|delta")
_GOOGLE_END = "resultEndTime resultEndOffset"
_GOOGLE_BILL = "totalBilledTime totalBilledDuration metadata.totalBilledDuration"
_DEEPGRAM_EVENTS = ("Metadata", "SpeechStarted", "UtteranceEnd", "Connected")
_OPENAI_EVENT = re.compile(r"transcript\.text\.|conversation\.item\.input_audio_transcription\.")
_OPENAI_RESULT = re.compile(r"transcript\.text\.done|.*_transcription\.completed")
_AZURE_CODES = {"0": "success", "1": "nomatch", "2": "timeout", "3": "timeout"}  # JavaScript's


def is_draft(entry: Object) -> bool:
    final = get(entry, "isFinal final endOfTurn", bool)
    if final is not None:
        return not final
    kind = get(entry, "type messageType event status", str) or ""
    return bool(get(entry, "isPartial stability") or "partial" in entry or _DRAFT.search(kind))


@dataclass(frozen=True)
class Dialect:
    """A response has segments, and a segment has hypotheses. The strings are lists of keys."""

    name: str  # for --format
    title: str
    marks: Callable[[Object], Any]  # whether an object is one of its responses or messages
    segments: Callable[[Object], Iterable[Object]] = lambda response: [response]  # none: silence
    is_draft: Callable[[Object], Any] = is_draft  # asked of a segment; an event counts too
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
    is_random_id: Callable[[Any], Any] = lambda _: False
    keeps_order: bool = True  # its first hypothesis is its choice, whatever the scores
    nests: bool = True  # distinctive enough to be recognised inside a user's own object
    is_data_set: bool = False  # its segments have ids, or else are not parts of one recording


def _is_google(entry: Object) -> bool:
    if files := get(entry, "results", dict):
        marks = "inlineResult cloudStorageResult transcript.results"
        return any(get(file, marks) is not None for file in files.values())
    if not (results := objects(entry, "results")):
        # Proto3 leaves out what is empty.
        is_bare = not entry or (entry.get("results") == [] and len(entry) == 1)
        return is_bare or bool(get(entry, _GOOGLE_BILL) and not has(entry, "error"))
    texts = [one for result in results for one in objects(result, "alternatives")]
    return any("transcript" in one for one in texts) >= any(texts) and all(
        has(result, f"alternatives languageCode {_GOOGLE_END}")
        and not has(result, f"{ID} {AUDIO} isPartial error")
        for result in results
    )


def may_be_google_draft(entry: Object, is_live: bool) -> bool:
    """A draft has no confidence, and need have no mark: only what follows tells."""
    results = objects(entry, "results")
    if any(get(one, "confidence") for result in results for one in objects(result, "alternatives")):
        return False
    is_timed = any(has(result, _GOOGLE_END) for result in results)
    return not is_live or (is_timed and not get(entry, _GOOGLE_BILL))


def _is_google_stream(entry: Object) -> bool:
    if get(entry, "speechEventType") not in (None, 0, "SPEECH_EVENT_TYPE_UNSPECIFIED"):
        return True
    marks = (get(result, "isFinal stability") for result in objects(entry, "results"))
    return any(marks) and _is_google(entry)


def _google(entry: Object) -> list[Object]:
    if not (files := get(entry, "results", dict)):
        # One with no `transcript` is silent, whatever `words` it repeats for diarisation.
        return [
            result
            | {"hyps": [one for one in objects(result, "alternatives") if "transcript" in one]}
            for result in objects(entry, "results")
        ]
    segments = []
    for uri, file in files.pairs:  # of a batch
        transcript = get(file, "inlineResult.transcript transcript inlineResult", dict)
        if transcript is None or get(file, "error.code"):
            where = get(file, "error.message cloudStorageResult.uri uri")
            raise LmspnError(f"{uri} has no transcript here ({where}). Give its own result.")
        segments += [own | {"audio": uri} for own in _google(transcript) or [{"hyps": []}]]
    return segments


def _azure(entry: Object) -> list[Object]:
    if has(entry, "recognizedPhrases"):
        return [own for phrase in objects(entry, "recognizedPhrases") for own in _azure(phrase)]
    status = str(get(entry, "recognitionStatus")).lower()
    status = _AZURE_CODES.get(status, status)
    if status in ("endofdictation", "5") or (status == "none" and not has(entry, "nBest")):
        return [{"text": entry.get("text", ""), "final": False}]
    if status not in ("success", "nomatch", "none") and not status.endswith("timeout"):
        raise LmspnError(f"Azure's status is {status!r}. Recognise it again, or remove the record.")
    return [entry | {"text": get(entry, "displayText") or ""}]


def _is_azure(entry: Object) -> bool:
    is_interim = {"Text", "Offset", "Duration"} <= dict(getattr(entry, "pairs", ())).keys()
    return has(entry, "recognitionStatus recognizedPhrases") or is_interim


def _is_amazon(entry: Object) -> bool:
    streamed = get(entry, "transcript.results", list)
    return get(entry, "results.transcripts") is not None or (
        streamed is not None
        and all(has(r, "isPartial") for r in objects(entry, "transcript.results"))
    )


def _amazon(entry: Object) -> list[Object]:
    """Only words have confidences, and `items` has alternatives of single words."""
    if has(entry, "transcript"):  # of a stream
        return objects(entry, "transcript.results") or [{"final": False}]
    if segments := objects(entry, "results.segments"):
        return segments
    if len(channels := objects(entry, "results.channelLabels.channels")) > 1:
        return [channel | {"text": _amazon_text(channel)} for channel in channels]
    items = get(entry, "results.items")
    return [one | {"items": items} for one in objects(entry, "results.transcripts")[:1]]


def _amazon_text(channel: Object) -> str:
    return "".join(
        " " * (item.get("type") != "punctuation") + str(one.get("content", ""))
        for item in objects(channel, "items")
        for one in objects(item, "alternatives")[:1]
    )


def _deepgram(entry: Object) -> list[Object]:
    if "results" in entry:
        channels = objects(entry, "results.channels")
        return [channel | {"index": index} for index, channel in enumerate(channels)]
    index, count, *_ = [*(get(entry, "channelIndex", list) or ()), None, None]
    return [entry | {"index": None if count == 1 else index}]


def _is_deepgram(entry: Object) -> bool:
    return get(entry, "results.channels channel.alternatives", list) is not None or (
        entry.get("type") in ("TurnInfo", *_DEEPGRAM_EVENTS) and not has(entry, LIST)
    )


def _is_deepgram_draft(segment: Object) -> bool:
    is_event = segment.get("type") in _DEEPGRAM_EVENTS
    return is_event or segment.get("event", "EndOfTurn") != "EndOfTurn" or is_draft(segment)


def _is_vosk(entry: Object) -> bool:
    confidences = [get(one, "confidence", float) or 0 for one in objects(entry, "alternatives")]
    own = entry.keys() - {"spk", "spk_frames", "result", "partial_result"}
    return own == {"partial"} or (own == {"alternatives"} and max(confidences, default=0) > 1)


def _is_deepspeech(entry: Object) -> bool:
    texts = objects(entry, "transcripts") or [entry] * has(entry, "metadata")
    marks = [
        has(t, "words") and get(t, "confidence metadata.confidence", float | int) is not None
        for t in texts
    ]
    return bool(marks) and all(marks)


def _deepspeech(entry: Object) -> list[Object]:
    """`confidence` is a sum of logits. The C client puts all but the best under `alternatives`."""
    texts = objects(entry, "transcripts") or [entry, *objects(entry, "alternatives")]
    rows = [
        {"words": t.get("words"), "score": get(t, "confidence metadata.confidence")} for t in texts
    ]
    return [{"hyps": rows}]


def _is_whisper(entry: Object) -> bool:
    """With WhisperX, faster-whisper's bare segments, and OpenAI's API."""
    if has(entry, f"{LIST} audioFilepath"):
        return False
    if (segments := get(entry, "segments", list)) is None:
        return has(entry, "seek noSpeechProb") and "text" in entry and not get(entry, ID, str)
    return bool(segments or has(entry, "text language wordSegments")) and all(
        not has(one, f"{LIST} {REFERENCE}")
        and ("avg_logprob" in one or {"start", "end", "text"} <= one.keys())
        and (has(one, "avgLogprob type") or not get(one, ID, str))
        for one in objects(entry, "segments")
    )


def _whisper(entry: Object) -> list[Object]:
    if "segments" not in entry:
        return [entry]
    if "text" in entry and has(entry, f"{ID} {AUDIO}"):  # the user names the whole
        return [{"text": entry["text"], "words": get(entry, "words segments")}]
    segments = [dict(segment) for segment in objects(entry, "segments")]
    if segments and not any(segment.get("words") for segment in segments):
        # The API lists the words beside the segments.
        starts = [number(segment.get("start")) or 0 for segment in segments[1:]]
        for segment in segments:
            segment["words"] = []
        for word in objects(entry, "words"):
            segments[bisect(starts, number(word.get("start")) or 0)]["words"].append(word)
    return segments


def _nemo(entry: Object) -> list[Object]:
    """`text` is the reference. A result is `pred_text`, or `pred_text_MODEL` if appended."""
    names = ["pred_text"] if "pred_text" in entry else [k for k in entry if k[:9] == "pred_text"]
    if len(names) > 1:
        raise LmspnError(f"{' and '.join(names)} are all results. Name one of them pred_text.")
    reference = None if entry.get("text") is None else str(entry["text"])
    return [entry | {"pred_text": entry[names[0]] if names else None, "reference": reference}]


def _is_nemo(entry: Object) -> bool:
    inner = (one for key in entry for one in (entry[key], *objects(entry, key)))
    if any(
        isinstance(one, dict) and has(one, "results recognitionStatus " + LIST) for one in inner
    ):
        return False
    other_results = f"{LIST} score confidence rank hypothesis hyp prediction pred transcript"
    return any(key.startswith("pred_text") for key in entry) or (
        "audio_filepath" in entry and not has(entry, other_results)
    )


def _espnet1(entry: Object) -> Iterator[Object]:
    """Each output repeats the reference as `text`."""
    for id, utterance in entry["utts"].pairs:
        outputs = objects(utterance, "output")
        hypotheses = [
            output | {"rec_text": text.replace("\u2581", " ").replace("<eos>", "")}
            for output in outputs
            if (text := get(output, "recText", str)) is not None
        ]
        is_decoded = len(hypotheses) == len(outputs) and get(utterance, "output") is not None
        reference = get(outputs[0], "text") if outputs else None
        yield {"id": id, "hyps": hypotheses if is_decoded else None, "ref": reference}


def _mlm_scoring(entry: Any) -> Iterator[Object]:
    """Its keys are sorted as text, so hyp_10 comes before hyp_2."""
    for id, own in entry.pairs:
        names = (
            [key for key in own if re.fullmatch(r"hyp_\d+", key)] if isinstance(own, dict) else []
        )
        hypotheses = [own[key] for key in sorted(names, key=lambda key: (len(key), key))]
        yield {"id": id, "hyps": hypotheses or None, "ref": get(own, "ref")}


def _is_hyporadise(entry: Object) -> bool:
    texts = get(entry, "input", list)
    return (
        (has(entry, "input2") if texts is None else all(isinstance(t, str) for t in texts))
        and not (has(entry, LIST) or get(entry, "output", list))
        and not any(
            isinstance(value, dict) or any(objects(entry, key)) for key, value in entry.items()
        )
    )


def _hyporadise(entry: Object) -> list[Object]:
    """Hypo2Trans keeps the first hypothesis apart, and ends each of the others with a full stop."""
    others = get(entry, "input2", str | list) or []
    if isinstance(others, str):
        if "." in str(entry.get("input1")).rstrip(". "):
            raise LmspnError("Hypo2Trans's `input2` cannot be split at full stops. Make it a list.")
        others = [text for text in re.split(r"\.(?:\s+|$)", others) if text.strip()]
    return [{"input": [entry.get("input1"), *others], "ref": entry.get("output")} | entry]


def _is_mapping(entry: Object) -> bool:
    """`{id: text}` or `{id: hypotheses}`."""

    def is_hypothesis(item: Any) -> bool:
        return not isinstance(item, dict) or (
            has(item, TEXT) and not has(item, f"{LIST} {ID} {AUDIO} start")
        )

    fields = f"{ID} {AUDIO} {LIST} {TEXT} {REFERENCE} references predictions"
    return not has(entry, f"{fields} type event status message error") and all(
        isinstance(value, str) or (isinstance(value, list) and all(map(is_hypothesis, value)))
        for value in entry.values()
    )


def _mapping(entry: Any) -> Iterator[Object]:
    for id, value in entry.pairs:
        yield {"id": id, "text" if isinstance(value, str) else "hyps": value}


# fmt: off
GENERIC = Dialect("json", "", lambda _: False, keeps_order=False)
GOOGLE = Dialect(
    "google", "Google Cloud", _is_google, _google, channel="channelTag", first_channel=1,
    start="startTime startOffset", end=f"{_GOOGLE_END} endTime endOffset",
)
NEMO = Dialect("nemo-json", "NeMo", _is_nemo, _nemo, nests=False, is_data_set=True)

# The first that marks a file's first informative record reads the file.
DIALECTS = (
    Dialect(
        "hyporadise", "HyPoradise", _is_hyporadise, _hyporadise,
        hypotheses="input", means="amScore score", is_data_set=True,
    ),
    Dialect(
        "espnet1", "ESPnet1",
        lambda e: any(get(own, "output") for own in (get(e, "utts", dict) or {}).values()),
        _espnet1, is_data_set=True,
    ),
    Dialect(
        "mlm-scoring", "mlm-scoring", lambda e: any(get(own, "hyp_1") for own in e.values()),
        _mlm_scoring, keeps_order=False, is_data_set=True,
    ),
    Dialect(
        "azure", "Azure", _is_azure, _azure, job="source", first_channel=0,
        start="offsetInTicks offset", duration="durationInTicks duration", unit=1e-7,
        is_random_id=lambda e: ("Id", id := e.get("id")) in e.pairs and _GUID.fullmatch(str(id)),
    ),
    Dialect(
        "azure-fast", "Azure's fast transcription", lambda e: has(e, "combinedPhrases"),
        lambda e: objects(e, "phrases") or objects(e, "combinedPhrases"), first_channel=0,
        start="offsetMilliseconds offset", duration="durationMilliseconds duration", unit=1e-3,
    ),
    Dialect(
        "amazon", "Amazon Transcribe", _is_amazon, _amazon,
        words="items", channel="channelLabel channelId", first_channel=0, job="jobName",
    ),
    Dialect(
        "deepgram", "Deepgram", _is_deepgram, _deepgram, _is_deepgram_draft,
        hypotheses="alternatives channel.alternatives", channel="index", first_channel=0,
        start="start audioWindowStart", end="end audioWindowEnd",
    ),
    replace(
        GOOGLE, name="google-stream", marks=_is_google_stream,
        is_draft=lambda segment: not get(segment, "isFinal"),
    ),
    GOOGLE,
    Dialect(
        "web-speech", "Google Web Speech",
        lambda e: get(e, "alternative", list) is not None or e == {"result": []},
        is_draft=lambda e: "alternative" not in e or is_draft(e), hypotheses="alternative",
    ),
    Dialect(
        "assemblyai", "AssemblyAI", lambda e: has(e, "audioUrl") and get(e, "status") == "completed",
        unit=1e-3, job="audioUrl", is_random_id=lambda _: True,
    ),
    Dialect(
        "openai", "OpenAI's API",
        lambda e: _OPENAI_EVENT.match(str(e.get("type"))) or e.keys() - {"logprobs"} == {"text", "usage"},
        lambda e: [{"text": get(e, NEUTRAL), "type": e.get("type")}],
        lambda e: e.get("type") and not _OPENAI_RESULT.fullmatch(str(e["type"])),
    ),
    Dialect(
        "wenet-json", "WeNet",
        lambda e: e.get("type") in ("server_ready", "partial_result", "final_result", "speech_end"),
        lambda e: [e | {"nbest": decoded(e.get("nbest"))}],
        lambda e: e.get("type") != "final_result", words="wordPieces", unit=1e-3,
    ),
    Dialect("deepspeech", "DeepSpeech", _is_deepspeech, _deepspeech, start="startTime time"),
    Dialect(
        "whisper", "Whisper", _is_whisper, _whisper, start="start",
        is_random_id=lambda e: "segments" not in e,  # a segment's counter
    ),
    Dialect(
        "whisper-cpp", "whisper.cpp",
        lambda e: get(e, "transcription", list) is not None and has(e, "systeminfo model params result"),
        lambda e: objects(e, "transcription"), start="offsets.from", end="offsets.to", unit=1e-3,
    ),
    Dialect(
        "transformers", "transformers",
        lambda e: has(e, "sequencesScores") or {"text", "chunks"} <= e.keys(),
        words="chunks", is_data_set=True,
    ),
    NEMO,
    Dialect("vosk", "Vosk", _is_vosk, nests=False),
    Dialect(
        "json-map", "", _is_mapping, _mapping, keeps_order=False, nests=False, is_data_set=True
    ),
)
# fmt: on
