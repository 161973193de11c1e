"""Finds the segments in each service's response. `dialects` says whose each function is."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import natural_order
from rescoring.formats.json.keys import NAME, NEUTRAL, get, has, objects


def of_words(words: list[Any], text: Any, **more: Any) -> Any:
    """A segment that has no times but those of its words."""
    starts = [time for word in words if (time := get(word, "start startTime ts")) is not None]
    ends = [time for word in words if (time := get(word, "end endTime endTs")) is not None]
    span = {"start": starts[0], "end": ends[-1]} if starts and ends else {}
    return {"text": text or "", "words": words} | span | more


def _joined(items: list[Any], space: str = " ") -> str:
    """Of words and marks. A mark clings to what precedes it, unless it says otherwise."""
    text, is_open = "", True
    for item in items:
        side = get(item, "attachesTo") or ("previous" if item.get("type") == "punctuation" else "")
        clings = is_open or side in ("previous", "both")
        text += space * (not clings) + str(get(item, "alternatives.0.content") or "")
        is_open = side in ("next", "both")
    return text


def google(response: Any) -> Iterator[Any]:
    for result in objects(response, "results"):
        # One with no `transcript` is silent, whatever `words` it repeats for diarisation.
        yield result | {"hyps": [a for a in objects(result, "alternatives") if has(a, NEUTRAL)]}
    for uri, file in getattr(get(response, "results"), "pairs", ()):  # of a batch
        transcript = get(file, "inlineResult.transcript transcript inlineResult", dict)
        if transcript is None or get(file, "error.code"):
            cause = get(file, "error.message cloudStorageResult.uri uri")
            raise LmspnError(f"{uri} has no transcript here ({cause}). Give its own result.")
        yield from (
            segment | {"audio": uri} for segment in list(google(transcript)) or [{"hyps": []}]
        )


def azure(response: Any) -> Iterator[Any]:
    is_batch = has(response, "recognizedPhrases")
    for phrase in objects(response, "recognizedPhrases") if is_batch else [response]:
        status = str(get(phrase, "recognitionStatus"))  # JavaScript's are numbers; a draft has none
        if not re.fullmatch("(?i)success|nomatch|.*timeout|endofdictation|none|[0-35]", status):
            raise LmspnError(f"Azure's status is {status!r}. Recognise it again, or remove it.")
        is_final = has(phrase, "nBest") or status.lower() not in ("none", "endofdictation", "5")
        for one in objects(phrase, "nBest"):
            if not one.get("lexical"):  # as from its Whisper models
                one.pop("lexical", None)
        yield phrase | {"text": get(phrase, "displayText text") or "", "final": is_final}


def amazon(response: Any) -> list[Any]:
    """Only words have confidences, and `items` has alternatives of single words."""
    if "results" not in response:  # of a stream
        return objects(response, "transcript.results") or [{"final": False}]
    channels = objects(response, "results.channelLabels.channels")
    if lists := objects(response, "results.segments"):
        return _with_channels(lists, channels) if channels[1:] else lists
    if channels[1:]:
        return [channel | {"text": _joined(objects(channel, "items"))} for channel in channels]
    text, items = get(response, "results.transcripts.0.transcript"), get(response, "results.items")
    return [{"text": text or "", "items": items}]


def _with_channels(segments: list[Any], channels: list[Any]) -> list[Any]:
    """Amazon's segments name no channel, but their words are those of one."""

    def words(entry: Any) -> list[tuple[str, ...]]:
        items = objects(entry, "items alternatives.0.items")
        names = "startTime", "content alternatives.0.content"
        return [tuple(str(get(item, name)) for name in names) for item in items]

    owners = [(get(channel, "channelLabel"), set(words(channel))) for channel in channels]
    for segment in segments:
        votes = Counter(name for word in words(segment) for name, own in owners if word in own)
        segment["channel_label"] = max(votes, key=votes.__getitem__, default=None)
    return segments


def assemblyai(response: Any) -> list[Any]:
    """A transcript, its sentences or paragraphs, one of its utterances, or a stream's message."""
    if has(response, "turnOrder messageType type"):
        text = get(response, "transcript text", str)
        is_final = get(response, "endOfTurn") or get(response, "messageType") == "FinalTranscript"
        turn = None if get(response, "turnIsFormatted") is None else str(get(response, "turnOrder"))
        marks = {
            "final": bool(is_final),
            "turn": turn,
            "is_rough": not get(response, "turnIsFormatted"),
        }
        return [
            of_words(
                objects(response, "words"), text, speaker=get(response, "speakerLabel"), **marks
            )
        ]
    if len({get(one, "channel", str | int) for one in objects(response, "utterances")}) > 1:
        return objects(response, "utterances")
    return objects(response, "sentences paragraphs") or [response]


def elevenlabs(response: Any) -> list[Any]:
    return [
        of_words(objects(one, "words"), one.get("text"), channel=get(one, "channelIndex"))
        for one in objects(response, "transcripts") or [response]
    ]


def speechmatics(response: Any) -> list[Any]:
    """Its results are single words."""
    if response.get("message", "AddTranscript") != "AddTranscript":  # a stream's draft or event
        return [{"text": get(response, "metadata.transcript") or "", "final": False}]
    space = get(response, "metadata.languagePackInfo.wordDelimiter", str)
    channels: dict[str | None, list[Any]] = {}
    for item in objects(response, "results"):
        channels.setdefault(get(item, "channel", str) or get(response, "channel", str), []).append(
            item
        )
    return [
        of_words(items, _joined(items, " " if space is None else space), channel=channel)
        for channel, items in channels.items()
    ]


def rev(response: Any) -> list[Any]:
    """Spaces are elements too. A stream's message is like one monologue."""
    return [
        of_words(
            [element for element in objects(turn, "elements") if has(element, "ts")],
            "".join(str(element.get("value", "")) for element in objects(turn, "elements")),
            speaker=get(turn, "speakerInfo.displayName speakerName speaker elements.0.speakerId"),
            final=turn.get("type", "final") == "final",
        )
        for turn in (objects(response, "monologues") if "monologues" in response else [response])
    ]


def watson(response: Any) -> Iterator[Any]:
    """A word's times are `[word, start, end]`."""
    if "results" not in response:  # a stream's event
        yield {"final": False}
    for result in objects(response, "results"):
        rows = get(result, "alternatives.0.timestamps", list) or ()
        rows = [row for row in rows if isinstance(row, list)]
        words = [dict(zip(("word", "start", "end"), row, strict=False)) for row in rows]
        yield of_words(words, "") | result


def podcast(response: Any) -> list[Any]:
    """Where each segment is one word, a speaker's turn is taken as the segment."""
    parts = [one | {"text": str(one.get("body") or "")} for one in objects(response, "segments")]
    if any(len(part["text"].split()) > 1 for part in parts):
        return parts
    turns = (list(turn) for _, turn in groupby(parts, lambda part: part.get("speaker")))
    return [of_words(turn, " ".join(part["text"] for part in turn)) for turn in turns]


def deepgram(response: Any) -> list[Any]:
    if "results" not in response:  # of a stream
        return [response]
    return [c | {"channel_index": [n]} for n, c in enumerate(objects(response, "results.channels"))]


def deepspeech(response: Any) -> list[Any]:
    """`confidence` is a sum of logits. The C client puts all but the best under `alternatives`."""
    texts = objects(response, "transcripts") or [response, *objects(response, "alternatives")]
    return [{"hyps": [t | {"score": get(t, "confidence metadata.confidence")} for t in texts]}]


def whisper(response: Any) -> list[Any]:
    if "segments" not in response:  # faster-whisper's, saved bare
        return [response]
    if "text" in response and has(response, NAME):  # the user names the whole
        return [{"text": response["text"], "words": get(response, "words segments")}]
    segments = objects(response, "segments")
    if not segments:  # as Voxtral gives unless it is asked for times
        return (
            [{"text": text, "words": response.get("words")}]
            if (text := response.get("text"))
            else []
        )
    starts = [get(segment, "start", int | float) or 0 for segment in segments[1:]]
    for word in objects(response, "words"):  # as OpenAI's API lists them
        segment = segments[bisect(starts, get(word, "start", int | float) or 0)]
        segment.setdefault("listed", []).append(word)
    return segments


def nemo(line: Any) -> list[Any]:
    """`text` is the reference. A result is `pred_text`, or `pred_text_MODEL` if appended."""
    names = ["pred_text"] if "pred_text" in line else [k for k in line if k[:9] == "pred_text"]
    if len(names) > 1:
        raise LmspnError(f"{' and '.join(names)} are all results. Name one of them pred_text.")
    text = None if line.get("text") is None else str(line["text"])
    return [line | {"pred_text": line[names[0]] if names else None, "text": text, "ref": text}]


def espnet1(file: Any) -> Iterator[Any]:
    """Each output repeats the reference as `text`."""
    for id, utterance in getattr(file["utts"], "pairs", ()):
        outputs = [
            candidate | {"rec_text": text.replace("\u2581", " ").replace("<eos>", "")}
            for candidate in objects(utterance, "output")
            if (text := get(candidate, "recText", str)) is not None
        ]
        hypotheses = outputs if len(outputs) == len(get(utterance, "output", list) or "?") else None
        yield {"id": id, "hyps": hypotheses, "ref": get(utterance, "output.0.text")}


def mlm_scoring(file: Any) -> Iterator[Any]:
    """Its keys are sorted as text, so hyp_10 comes before hyp_2."""
    for id, segment in file.pairs:
        ranks = sorted(segment, key=natural_order) if has(segment, "hyp_1") else ()
        hypotheses = [segment[key] for key in ranks if key.startswith("hyp_")]
        yield {"id": id, "hyps": hypotheses or None, "ref": get(segment, "ref")}


def hyporadise(record: Any) -> list[Any]:
    """Hypo2Trans keeps the first hypothesis apart, and ends each of the others with a full stop."""
    if isinstance(others := get(record, "input2", str | list) or [], str):
        if "." in str(record.get("input1")).rstrip(". "):
            raise LmspnError("Hypo2Trans's `input2` cannot be split at full stops. Make it a list.")
        others = [text for text in re.split(r"\.(?:\s+|$)", others) if text.strip()]
    return [{"input": [record.get("input1"), *others], "ref": record.get("output")} | record]
