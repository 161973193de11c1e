"""All that a service's response holds comes out. The responses are model-written."""

import json
import random

import pytest

from rescoring import read
from tests.helpers import refusal, run, write

WORDS = ["the", "ferry", "leaves", "at", "nine", "bring", "warm", "coats"]


def text(turn):
    return " ".join(word for word, *_ in turn)


def flat(turns):
    return [word for turn in turns for word in turn]


def keyed(turn, names, scale=1, **more):
    """Each (word, start, end, speaker) as an object. `_` leaves one out."""
    rows = (
        (w, round(b * scale) if scale > 1 else b, round(e * scale) if scale > 1 else e, s)
        for w, b, e, s in turn
    )
    return [
        {k: v for k, v in zip(names.split(), row, strict=False) if k != "_"} | more for row in rows
    ]


def assemblyai_words(turn):
    return keyed(turn, "text start end speaker", 1000, confidence=0.9)


def items(turn, **more):
    return [
        {"start_time": b, "end_time": e, "alternatives": [{"content": w, "speaker": s}]} | more
        for w, b, e, s in turn
    ]


def eleven(turn, **more):
    words = keyed(turn, "text start end speaker_id", type="word")
    return {
        "language_code": "eng",
        "language_probability": 1,
        "text": text(turn),
        "words": words,
    } | more


def assemblyai_stream(turns):
    yield {"type": "Begin", "id": "11111111-2222", "expires_at": 1}
    for order, turn in enumerate(turns):
        message = {"type": "Turn", "turn_order": order, "transcript": text(turn), "utterance": "x"}
        message |= {"words": keyed(turn, "text start end", 1000), "speaker_label": turn[0][3]}
        for ends, is_formatted in ((False, False), (True, False), (True, True))[: 2 + order % 2]:
            yield message | {"end_of_turn": ends, "turn_is_formatted": is_formatted}
    yield {"type": "Termination", "audio_duration_seconds": 9}


# From turns, the documents of a file.
SERVICES = {
    "whisperx": lambda turns: [{"segments": [
        {"start": t[0][1], "end": t[-1][2], "text": text(t), "speaker": t[0][3],
         "words": keyed(t, "word start end")} for t in turns]}],
    "deepgram": lambda turns: [{"results": {"channels": [{"alternatives": [
        {"transcript": text(flat(turns)),
         "words": keyed(flat(turns), "word start end speaker")}]}]}}],
    "google": lambda turns: [{"results": [
        *({"alternatives": [{"transcript": text(t), "words": keyed(t, "word startTime endTime")}],
           "resultEndTime": t[-1][2]} for t in turns),
        {"alternatives": [{"words": keyed(flat(turns), "word startTime endTime speakerTag")}]}]}],
    "azure": lambda turns: [{"recognizedPhrases": [
        {"recognitionStatus": "Success", "speaker": t[0][3], "offsetInTicks": t[0][1] * 1e7,
         "nBest": [{"lexical": "", "display": text(t),
                    "displayWords": keyed(t, "displayText offsetInTicks endTime", 1e7)}]}
        for t in turns]}],
    "amazon": lambda turns: [{"results": {
        "transcripts": [{"transcript": text(flat(turns))}],
        "items": [item | {"alternatives": [{"content": item["w"]}]}
                  for item in keyed(flat(turns), "w start_time end_time")],
        "speaker_labels": {"segments": keyed(flat(turns), "_ start_time _ speaker_label")}}}],
    "assemblyai": lambda turns: [{"audio_url": "a.mp3", "status": "completed",
        "text": text(flat(turns)), "words": assemblyai_words(flat(turns))}],
    "assemblyai-utterances": lambda turns: [[
        {"text": text(t), "speaker": t[0][3], "start": round(1000 * t[0][1]),
         "end": round(1000 * t[-1][2]), "words": assemblyai_words(t)} for t in turns]],
    "assemblyai-stream": assemblyai_stream,
    "elevenlabs": lambda turns: [eleven(flat(turns))],
    "elevenlabs-channels": lambda turns: [{"transcripts": [
        eleven(t, channel_index=n) for n, t in enumerate(turns)]}],
    "speechmatics": lambda turns: [{"job": {"data_name": "a.mp3"}, "results": items(flat(turns))}],
    "speechmatics-stream": lambda turns: [
        {"message": "RecognitionStarted", "id": "807670e9"},
        *({"message": kind, "results": items(t), "metadata": {"transcript": text(t)}}
          for t in turns for kind in ("AddPartialTranscript", "AddTranscript"))],
    "rev": lambda turns: [{"monologues": [
        {"speaker": t[0][3], "elements": [
            element for word in keyed(t, "value ts end_ts", type="text")
            for element in (word, {"type": "punct", "value": " "})]} for t in turns]}],
    "watson": lambda turns: [{
        "results": [{"final": True, "alternatives": [
            {"transcript": text(t), "timestamps": [word[:3] for word in t]}]} for t in turns],
        "speaker_labels": keyed(flat(turns), "_ from to speaker")}],
    "podcast": lambda turns: [{"segments": keyed(flat(turns), "body startTime endTime speaker")}],
}  # fmt: skip


def saved(*documents):
    return write("n.json", "".join(json.dumps(one) + "\n" for one in documents))


@pytest.mark.parametrize("service", SERVICES)
def test_every_word_comes_out_once_with_its_time_and_speaker(service):
    for seed in range(10):
        draw, turns = random.Random(seed), []
        for start in range(1, 10 * draw.randint(1, 5), 10):
            words, who = draw.choices(WORDS, k=draw.randint(1, 8)), draw.choice("AB")
            turns.append(
                [(w, start + n / 2, start + n / 2 + 0.5, who) for n, w in enumerate(words)]
            )
        utterances = list(read(saved(*SERVICES[service](turns))))
        assert " ".join(" ".join(u.first_pass()) for u in utterances).strip() == text(flat(turns))
        found = [(*w[:3], u.place.speaker_at(w.begin)) for u in utterances for w in u.timed]
        assert found == flat(turns)


def test_a_text_with_no_segments_is_read():
    [utterance] = read(saved({"model": "voxtral-mini", "text": "Bring a coat.", "segments": []}))
    assert utterance.first_pass() == ["Bring", "a", "coat."]


@pytest.mark.parametrize(
    "response",
    [
        {"combinedRecognizedPhrases": [{"display": "Yes."}], "recognizedPhrases": []},
        {"text": "", "phrases": [{"text": "Yes."}]},
        {"text": "a b c d e f g", "segments": [{"text": "a b"}]},
        {"results": {"channels": [], "utterances": [{"transcript": "bring a coat"}]}},
    ],
)
def test_speech_that_would_not_come_out_is_refused(response):
    assert "would be lost" in refusal("rescore", saved(response))


def test_amazons_alternatives_find_their_channels():
    turns = [[("fair", 1, 2, "")], [("yes", 1, 2, "")]]
    channels = [{"channel_label": f"ch_{n}", "items": items(t)} for n, t in enumerate(turns)]
    lists = [
        {"start_time": 1, "alternatives": [{"transcript": text(t), "items": items(t)}, "fare"]}
        for t in turns[::-1]
    ]
    results = {"transcripts": [], "channel_labels": {"channels": channels}, "segments": lists}
    found = {u.place.channel: u.hypotheses for u in read(saved({"results": results}))}
    assert found == {"1": [["fair"], ["fare"]], "2": [["yes"], ["fare"]]}


def test_subtitles_take_the_written_form_with_the_changes():
    forms = {
        "lexical": "we use graphana from march third",
        "display": "We use graphana, from March 3rd.",
    }
    phrase = {"recognitionStatus": "Success", "offset": 0, "duration": 3e7, "nBest": [forms]}
    options = [saved(phrase), "--boost", write("names", "Grafana\n"), "--output-format"]
    assert "\nWe use Grafana, from March 3rd.\n" in run("rescore", *options, "srt").stdout
    assert run("rescore", *options, "text").stdout.endswith(" Grafana from march third\n")
