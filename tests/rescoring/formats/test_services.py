"""Recognisers' JSON: drafts, ids, channels and times. The samples are model-written."""

import json

import pytest

import rescoring
from rescoring.data.utterance import Place, TimedWord
from tests.helpers import best, invoke, refusal, run, write

GUID = "0f3a9c1e" * 4
WORDS = [TimedWord("a", 1.0, 1.5), TimedWord("b", 1.5, 2.0)]


def saved(*documents):
    return write("n.json", "".join(json.dumps(one) + "\n" for one in documents))


def texts(*documents, **options):
    return {u.id: " ".join(u.first_pass()) for u in rescoring.read(saved(*documents), **options)}


def spelt(word, start, end, scale=1, spell=lambda time: time):
    """`a b`, timed as WORDS. An `end` that names a duration gives that."""
    return [
        {word: w, start: spell(b * scale), end: spell((e - b * ("urat" in end)) * scale)}
        for w, b, e, _ in WORDS
    ]


def google(text, **more):
    return {"alternatives": [{"transcript": text}], **more}


def azure(text, **more):
    return {"RecognitionStatus": "Success", "NBest": [{"Lexical": text}], **more}


def amazon(text, is_partial):
    result = {"ResultId": "r", "IsPartial": is_partial, "Alternatives": [{"Transcript": text}]}
    return {"Transcript": {"Results": [result]}}


def batch(*results):
    return {"inlineResult": {"transcript": {"results": list(results)} if results else {}}}


STREAMS = {
    "google": [
        {"results": [google("a", resultEndOffset="1s")]},
        {"speechEventType": "SPEECH_ACTIVITY_END"},
        {"results": [google("a b", isFinal=True), google("c", stability=0.1)]},
        {"totalBilledTime": "2s"},
    ],
    "azure": [
        {"Id": GUID, "Text": "a", "Offset": 1, "Duration": 1},
        azure("a b", Id=GUID, Offset=1, Duration=2),
        {"Id": GUID, "RecognitionStatus": "EndOfDictation"},
    ],
    "amazon": [{"Transcript": {"Results": []}}, amazon("a", True), amazon("a b", False)],
    "flux": [
        {"type": "Connected"},
        {"type": "TurnInfo", "event": "EagerEndOfTurn", "transcript": "a"},
        {"type": "TurnInfo", "event": "EndOfTurn", "transcript": "a b"},
    ],
    "wenet": [
        {"status": "ok", "type": "server_ready"},
        {"type": "partial_result", "nbest": '[{"sentence": "a"}]'},
        {"type": "final_result", "nbest": '[{"sentence": "a b"}]'},
        {"status": "ok", "type": "speech_end"},
    ],
    "openai": [
        {"type": "transcript.text.delta", "delta": "a"},
        {"type": "transcript.text.segment", "id": "seg_0", "text": "a b"},
        {"type": "transcript.text.done", "text": "a b", "logprobs": [{"logprob": -1}]},
    ],
    "unknown": [
        {"type": "session_started"},
        {"message_type": "PartialTranscript", "text": "a"},
        {"message_type": "FinalTranscript", "text": "a b"},
    ],
    "vosk": [{"partial": "a"}, {"text": "a b"}, {"partial": ""}],
}


@pytest.mark.parametrize("name", STREAMS)
def test_drafts_and_events_are_never_utterances(name):
    assert best(saved(*STREAMS[name])) == {"n-1": "a b"}


def test_a_draft_with_no_final_result_is_reported():
    path = saved({"id": "u", "hyps": ["a"]}, {"id": "v", "final": False, "hyps": ["b"]})
    result = invoke("rescore", path, "--output-format", "text")
    assert (result.stdout, result.exit_code) == ("u a\n", 1) and "no final" in result.stderr


@pytest.mark.parametrize(
    "document",
    [
        {"metadata": {"totalBilledDuration": "2s", "requestId": "x"}},
        {"totalBilledTime": "2s", "speechAdaptationInfo": {}, "usingLegacyModels": True},
        {"speechEventType": "END_OF_SINGLE_UTTERANCE"},
        {"combinedPhrases": [], "phrases": []},
        {"systeminfo": "", "transcription": []},
        {"segments": [], "word_segments": []},
        {"text": "", "usage": {"type": "duration"}},
    ],
)
def test_silence_is_an_empty_transcript(document):
    assert texts(document) == {"n-1": ""}


SEGMENT = {"start": 1.0, "end": 2.0, "text": " a b"}
TIMED = {
    "google": {
        "results": [
            {
                "alternatives": [
                    {
                        "transcript": "a b",
                        "words": spelt("word", "startTime", "endTime", 1, "{}s".format),
                    }
                ]
            }
        ]
    },
    "azure": {
        "RecognitionStatus": "Success",
        "NBest": [{"Lexical": "a b", "Words": spelt("Word", "Offset", "Duration", 1e7)}],
    },
    "azure-fast": {
        "combinedPhrases": [{"text": "a b"}],
        "phrases": [
            {
                "text": "a b",
                "words": spelt("text", "offsetMilliseconds", "durationMilliseconds", 1e3),
            }
        ],
    },
    "amazon": {
        "results": {
            "transcripts": [{"transcript": "a b"}],
            "items": [
                item | {"alternatives": [{"content": item.pop("w")}]}
                for item in spelt("w", "start_time", "end_time", 1, str)
            ],
        }
    },
    "assemblyai": {
        "id": GUID,
        "status": "completed",
        "audio_url": "x",
        "text": "a b",
        "words": spelt("text", "start", "end", 1e3),
    },
    "whisper": {"segments": [SEGMENT | {"words": spelt("word", "start", "end")}]},
    "whisper ": {"text": "a b", "segments": [SEGMENT], "words": spelt("word", "start", "end")},
    "transformers": {"text": "a b", "chunks": [{"text": " a b", "timestamp": [1.0, 2.0]}]},
    "vosk": {"text": "a b", "result": spelt("word", "start", "end")},
    "wenet-json": {
        "type": "final_result",
        "nbest": [{"sentence": "a b", "word_pieces": spelt("word", "start", "end", 1e3)}],
    },
}


@pytest.mark.parametrize("name", TIMED)
def test_word_times_are_in_seconds(name):
    for format in (None, name.strip()):
        [nbest] = rescoring.read(saved(TIMED[name]), format=format)
        assert (nbest.id, nbest.hypotheses, nbest.timed) == ("n-1", [["a", "b"]], WORDS)


@pytest.mark.parametrize(
    "documents",
    [
        [{"segments": [SEGMENT]}],
        [[SEGMENT | {"id": 1, "seek": 0, "avg_logprob": -1}]],
        [SEGMENT | {"id": 0}, {"id": 1, "start": 2.0, "end": 3.0, "text": "c"}],
        [{"transcription": [{"offsets": {"from": 1000, "to": 2000}, "text": "a b"}]}],
        [azure("a b", Id="f3a9", Offset=1e7, Duration=1e7), azure("c", Id="0b", Offset=3e7)],
        [
            {
                "recognizedPhrases": [
                    azure("c", offset="PT1M"),
                    azure("a b", offset="PT1S", duration="PT1S"),
                ]
            }
        ],
    ],
)
def test_segments_belong_to_their_file(documents):
    first = next(rescoring.read(saved(*documents)))
    assert (first.id, first.hypotheses, first.place) == (
        "n-1",
        [["a", "b"]],
        Place("n", None, 1, 2),
    )


def test_a_users_id_wins_over_the_services():
    assert texts({"id": "u", **azure("a", Id=GUID)}, azure("b", Id="v")) == {"u": "a", "v": "b"}
    assert texts({"u1": azure("a", Id=GUID), "u2": azure("b", Id=GUID)}) == {"u1": "a", "u2": "b"}


CALL = [("a", 0, 0), ("c", 0, 6), ("b", 1, 3)]  # text, channel, start


@pytest.mark.parametrize(
    "documents",
    [
        [{"results": [google(t, channelTag=c + 1, resultEndTime=f"{s + 1}s") for t, c, s in CALL]}],
        [{"recognizedPhrases": [azure(t, channel=c, offsetInTicks=s * 1e7) for t, c, s in CALL]}],
        [{"channel": google(t), "channel_index": [c, 2], "start": s} for t, c, s in CALL],
        [{"id": "n", "channel": c + 1, "start": s, "text": t} for t, c, s in CALL],
    ],
)
def test_channels_stay_apart_and_in_time_order(documents):
    found = [(u.id, *u.first_pass(), u.place.channel) for u in rescoring.read(saved(*documents))]
    assert found == [("n-1-1", "a", "1"), ("n-2-1", "b", "2"), ("n-1-2", "c", "1")]


def test_recordings_of_one_file_stay_apart():
    both = batch(google("a"), google("b")) | {"transcript": {"results": [google("a")]}}
    files = {"gs://b/one.wav": both, "gs://b/two.wav": batch()}
    assert texts({"results": files}) == {"one-1": "a", "one-2": "b", "two": ""}
    jobs = [{"source": f"x/{t}.wav?sig=1", "recognizedPhrases": [azure(t)]} for t in "ab"]
    assert texts(*jobs) == {"a": "a", "b": "b"}
    files["gs://b/two.wav"] = {"error": {"code": 3, "message": "bad audio"}}
    assert "bad audio" in refusal("rescore", saved({"results": files}))


def test_a_clips_times_are_moved_to_its_recording():
    [nbest] = rescoring.read(saved({"audio": "x/t.wav", "offset": 60, "out": TIMED["whisper"]}))
    assert nbest.place == Place("t", None, 61, 62, "x/t.wav") and nbest.timed[0].begin == 61


def test_our_jsonl_keeps_its_place():
    record = {"id": "u", "audio": "x/t.wav", "offset": 1.0, "duration": 1.0, "channel": "B"}
    path = saved(
        record | {"hyps": [["a b", -1], ["b", -2]], "words": spelt("word", "start", "end")}
    )
    run("rescore", path, "--output-format", "jsonl", "-o", "o")
    for [nbest] in map(rescoring.read, (path, "o")):
        assert (nbest.place, len(nbest.hypotheses)) == (Place("t", "B", 1, 2, "x/t.wav"), 2)
        assert [word[:3] for word in nbest.timed] == [word[:3] for word in WORDS]


DOUBTED = [{"transcript": "a b", "confidence": 0.7}, {"transcript": "b", "confidence": 0.8}]


@pytest.mark.parametrize("format", ["nbest", "jsonl"])
@pytest.mark.parametrize(
    "document",
    [
        {"results": [{"alternatives": DOUBTED}]},
        {"RecognitionStatus": "Success", "NBest": DOUBTED},
        {"result": [{"alternative": DOUBTED}]},
        {"alternatives": DOUBTED},
        {"texts": ["a b", "b"], "sequences_scores": [-0.4, -0.5]},
    ],
)
def test_a_services_first_alternative_is_its_choice(document, format):
    run("rescore", saved(document), "--output-format", format, "-o", "o")
    assert best("n.json") == best("o") == {"n-1": "a b"}


@pytest.mark.parametrize(
    ("more", "scores"),
    [
        ({"logit_score": [-3, -4], "lm_score": [-5, -7]}, [-5, -7]),
        ({"bert_score": [1, 5], "log_likelihood": [-3, -4]}, [-3, -4]),
        ({"cost": [3, 4]}, [-3, -4]),
        ({"bert_score": [1, 5]}, [0, -1]),
    ],
)
def test_scores_under_other_names(more, scores):
    [nbest] = rescoring.read(saved({"id": "u", "text": ["a", "b"], **more}))
    assert nbest.acoustic.tolist() == scores


def test_maps_and_hypo2trans():
    assert texts({"U1": "a b", "u2": ""}, references=True) == {"U1": "a b", "u2": ""}
    [nbest] = rescoring.read(saved([{"input1": "a b", "input2": "b. a a.", "output": "a"}]))
    assert nbest.hypotheses == [["a", "b"], ["b"], ["a", "a"]]
