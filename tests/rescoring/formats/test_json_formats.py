"""JSON as each source writes it, and as users lay it out. The samples are model-written."""

import json
import math
import random

import pytest

import rescoring
from lmspn import LmspnError
from tests.helpers import DATA, best, hypotheses, refusal, run, write


def saved(*documents, indent=None):
    return write("n.json", "\n".join(json.dumps(one, indent=indent) for one in documents))


def lists(path):
    return {
        u.id: [(" ".join(w), round(s, 2)) for w, s in zip(u.hypotheses, u.acoustic, strict=True)]
        for u in rescoring.read(path)
    }


def results(path, references=False):
    found = rescoring.read(path, expects_text=True, references=references)
    return {u.id: " ".join(u.first_pass()) for u in found}


def references(path):
    return results(path, references=True)


def rows(text_key, score_key, *scores):
    texts = ["a b", "b"]
    return [{text_key: text, score_key: s} for text, s in zip(texts, scores, strict=False)]


def spelt(text):
    return [{"word": word, "start_time": 0.1} for word in text.split()]


SUMS, RANKS, SILENT = [("a b", -1), ("b", -2)], [("a b", 0), ("b", -1)], [("", 0)]
OBJECTS = rows("text", "score", -1, -2)
CLOUD = rows("transcript", "confidence", math.exp(-1), math.exp(-2))
AZURE = rows("Lexical", "Confidence", math.exp(-1), math.exp(-2))
WORD_ITEMS = [{"alternatives": [{"confidence": "0.9", "content": "a"}]}]
ESPNET = [
    {"rec_text": "\u2581a\u2581b<eos>", "score": -1, "text": "ref"},
    {"rec_text": "\u2581b<eos>", "score": -2, "text": "ref"},
]
MLM = {"hyp_10": OBJECTS[1], "hyp_1": OBJECTS[0], "ref": "ref"}

SOURCES = [
    (
        "Google Cloud",
        [
            {"results": [{"alternatives": CLOUD}, {"alternatives": [{"words": spelt("a b")}]}]},
            {"totalBilledTime": "1s", "requestId": "7"},
            {},
            {"results": [{"alternatives": [{"transcript": "a"}], "stability": 0.01}]},
            {"results": [{"alternatives": rows("transcript", "confidence", 0.9, 0)}]},
        ],
        {"n-1": SUMS, "n-2": SILENT, "n-3": SILENT, "n-4": SILENT, "n-5": RANKS},
    ),
    (
        "Google Cloud",
        [
            {"id": "call", "response": {"results": [{"alternatives": CLOUD}] * 2}},
            {"id": "quiet", "response": {"results": []}},
        ],
        {"call-1": SUMS, "call-2": SUMS, "quiet": SILENT},
    ),
    (
        "Google Web Speech",
        [{"result": []}, {"result": [{"alternative": CLOUD, "final": True}], "result_index": 0}],
        {"n-1": SUMS},
    ),
    ("Google Web Speech", [{"result": []}], {"n-1": SILENT}),
    (
        "Azure",
        [
            {"Id": "u", "RecognitionStatus": "Success", "NBest": AZURE},
            {"Id": "v", "RecognitionStatus": "InitialSilenceTimeout"},
            {"Id": "w", "RecognitionStatus": "EndOfDictation"},
            {"source": "x.wav", "recognizedPhrases": [{"nBest": AZURE}] * 2},
        ],
        {"u": SUMS, "v": SILENT, "n-1": SUMS, "n-2": SUMS},
    ),
    (
        "Amazon Transcribe",
        [
            {
                "results": {
                    "transcripts": [{"transcript": "a b"}],
                    "items": WORD_ITEMS,
                    "segments": [{"alternatives": rows("transcript", "items", [], [])}],
                }
            },
            {"results": {"transcripts": [{"transcript": ""}], "items": []}},
            {"results": {"transcripts": [{"transcript": "a"}], "items": WORD_ITEMS}},
        ],
        {"n-1": RANKS, "n-2": SILENT, "n-3": [("a", 0)]},
    ),
    (
        "Deepgram",
        [
            {"metadata": {}, "results": {"channels": [{"alternatives": CLOUD}]}},
            {"type": "Results", "is_final": False, "channel": {"alternatives": CLOUD}},
            {"type": "Results", "is_final": True, "channel": {"alternatives": CLOUD}},
            {"type": "Metadata", "channels": 1},
        ],
        {"n-1": SUMS, "n-2": SUMS},
    ),
    (
        "Vosk",
        [
            {"partial": "a"},
            {"alternatives": rows("text", "confidence", 312.4, 304.9)},
            {"text": ""},
        ],
        {"n-1": [("a b", 312.4), ("b", 304.9)], "n-2": SILENT},
    ),
    (
        "DeepSpeech",
        [
            {"transcripts": [{"confidence": s, "words": spelt(text)} for text, s in SUMS]},
            {
                "metadata": {"confidence": -1},
                "words": spelt("a b"),
                "alternatives": [{"metadata": {"confidence": -2}, "words": spelt("b")}],
            },
        ],
        {"n-1": SUMS, "n-2": SUMS},
    ),
    (
        "Whisper",
        [
            {
                "text": "b",
                "segments": [{"id": 0, "text": "b", "avg_logprob": -1, "tokens": [5, 6]}],
            },
            {"text": "", "segments": [], "language": "en"},
        ],
        {"n-1": [("b", -3)], "n-2": SILENT},
    ),
    (
        "transformers",
        [
            {"id": "u", "texts": ["a b", "b"], "sequences_scores": [-1 / 3, -1]},
            {"id": "v", "texts": ["a b", "b"], "sequences_scores": [-1, -2], "length_penalty": 0},
        ],
        {"u": SUMS, "v": SUMS},
    ),
    (
        "NeMo",
        [{"audio_filepath": "x/u.wav", "text": "ref", "pred_text": "a b", "beams": SUMS}],
        {"u": SUMS},
    ),
    ("ESPnet1", [{"utts": {"U": {"output": ESPNET, "utt2spk": "s"}}}], {"U": SUMS}),
    ("mlm-scoring", [{"U": MLM}], {"U": SUMS}),
    (
        "HyPoradise",
        [
            [
                {"id": "u", "input": ["a b", "b"], "output": "ref", "am_score": [-1 / 3, -1]},
                {"input": ["a b", "b"], "output": "ref"},
            ]
        ],
        {"u": SUMS, "n-1": RANKS},
    ),
]


@pytest.mark.parametrize(("source", "documents", "expected"), SOURCES, ids=[s[0] for s in SOURCES])
def test_sources(source, documents, expected):
    assert lists(saved(*documents, indent=1)) == expected
    path = saved(*documents)
    assert lists(path) == expected
    assert results(path) == {id: scored[0][0] for id, scored in expected.items()}
    said = [line for line in run("rescore", path).stderr.splitlines() if "JSON" in line]
    assert said == [f"reading JSON as {source} writes it"]
    if '"ref"' in path.read_text():
        assert references(path) == dict.fromkeys(expected, "ref")
    else:
        with pytest.raises(LmspnError, match="as reference"):
            references(path)


@pytest.mark.parametrize(
    "documents",
    [
        [{"id": "u", "hypotheses": OBJECTS}],
        [[{"utt_id": "u", "NBest": OBJECTS}]],
        [{"u": SUMS}],
        [{"model": {"name": "x"}, "data": [{"id": "u", "hyps": OBJECTS}]}],
        [{"audio_filepath": "x/u.wav", "texts": [" a b", "b"], "scores": [-1, -2]}],
        [{"id": "u", "hypothesis": ["a b", "b"], "score": [-1, -2]}],
        [{"id": "u", "hyps": rows("text", "avg_logprob", -1 / 3, -1)}],
        [{"id": "u", "hyps": [{"text": "ref", "hyp": text, "score": s} for text, s in SUMS]}],
        [{"id": "u", "hyps": [row | {"prediction": "happy"} for row in OBJECTS]}],
        [{"id": "u", "input": ["u.wav"], "result": {"alternatives": OBJECTS}}],
        [{"audio_filepath": "u.wav", "text": "ref", "result": {"alternatives": OBJECTS}}],
        [{"id": "u", "final": False, "hyps": ["a"]}, {"id": "u", "final": True, "hyps": OBJECTS}],
        [{"id": "u", **row, "changes": [{"text": "x"}]} for row in OBJECTS],
    ],
)
def test_users_layouts(documents):
    assert lists(saved(*documents)) == {"u": SUMS}


def test_ids_lengthen_only_where_they_collide():
    places = [("s1/1.wav", 0), ("s2/1.wav", 0), ("s2/2.wav", 4), ("long.wav", 0), ("long.wav", 7.5)]
    path = saved(
        *({"audio_filepath": a, "offset": o, "hyps": OBJECTS, "text": "ref"} for a, o in places),
        *({"id": "call", "start": start, "hyps": OBJECTS, "ref": "ref"} for start in (0, 9)),
    )
    ids = ["s1/1.wav", "s2/1.wav", "2", "long", "long-7.5", "call-1", "call-2"]
    assert list(lists(path)) == list(references(path)) == ids
    segments = [{"id": number, "hyps": OBJECTS} for number in (0, 1)]
    path = saved(*({"id": id, "segments": segments} for id in "ab"))
    assert list(lists(path)) == ["a-0", "a-1", "b-0", "b-1"]


def test_records_under_a_wrapper_stay_apart():
    path = saved({"results": [{"id": "u", "text": "a"}, {"id": "v", "text": "b"}]})
    assert results(path) == {"u": "a", "v": "b"}


def test_a_nemo_result_is_never_its_reference():
    line = {"audio_filepath": "u.wav", "duration": 1.0, "text": "a b"}
    path = saved(line | {"pred_text": "a"})
    assert (references(path), results(path), best(path)) == ({"u": "a b"}, {"u": "a"}, {"u": "a"})
    assert "at most a reference" in refusal("rescore", saved(line))
    with pytest.raises(LmspnError, match="v: no hypotheses"):
        results(saved(line | {"pred_text": "a"}, line | {"audio_filepath": "v.wav"}))


def test_columns_are_the_numbers_that_every_hypothesis_has():
    texts = [{"text": "a", "CTC": -1, "some": 1, "flag": True}, {"text": "b", "ctc": -2.5}]
    [nbest] = rescoring.read(saved({"id": "u", "hyps": texts, "bert": [3, 4]}))
    assert {key: list(values) for key, values in nbest.columns.items()} == {
        "ctc": [-1, -2.5],
        "bert": [3, 4],
    }


def test_our_jsonl_reads_back(toy):
    nbest = write("n.txt", "u -1 b a\nu -9 a b\n")
    run("rescore", nbest, "--kn5", toy, "--output-format", "jsonl", "-o", "o")
    assert best("o") == {"u": "b a"}  # at the scale it was written with
    assert hypotheses("o")[0]["total"] == pytest.approx(hypotheses(nbest, "--kn5", toy)[0]["total"])
    assert "twice" in refusal("rescore", write("twice", open("o").read() * 2))  # noqa: SIM115


U = json.dumps({"id": "u", "hypotheses": OBJECTS})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"id": "u", "hypotheses": [', "not JSON"),
        (f'{U}\n\n{{"id": "v",\n"hyps": [}}', "line 4"),
        ('{"id": "u", "hypotheses": [{"text": "a", "score": NaN}]}', "NaN"),
        ('{"id": "u", "hypotheses": [{"text": "a", "score": 1}, {"text": "b"}]}', "only some"),
        ('{"id": "u", "texts": ["a", "b"], "scores": [1]}', "one score for each"),
        ('{"colour": 3}', "no hypotheses"),
        ("[" * 100_000, "nested"),
        (f"{U}\n{U}", "u appears twice"),
        (f"[{U}, {U}]", "u appears twice"),
        ('{"u": ["a"], "u": ["b"]}', "'u' appears twice"),
        (f'[{U}, {{"id": "v", "error": "timeout"}}]', "utterance v: no hypotheses"),
        (f'[{U}, {{"id": "v", "hypotheses": null}}]', "utterance v: no hypotheses"),
        (f"[{U}, null]", "record 2"),
        (f'{{"u": {U}, "v": {{"error": "timeout"}}}}', "utterance v"),
        ('{"id": "u", "text": "r", "hyps": ["a"]}\n{"id": "v", "text": "r"}', "utterance v"),
        ('{"predictions": ["a b", "c"], "references": ["a", "c"]}', "no hypotheses"),
        ('{"Id": "u", "RecognitionStatus": "Error"}', "utterance u: Azure"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_json(content, cause):
    assert cause in refusal("rescore", write("n.json", content), "--format", "json")


def test_damaged_samples_are_read_or_refused():
    draw = random.Random(0)
    junk = [None, 3, -0.5, True, "", "x y", [], {}, [[]], [None], [1, 2], ["a", "b"], {"text": 1}]

    def damaged(value):
        if draw.random() < 0.08:
            return draw.choice(junk)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items() if draw.random() > 0.05}
        return list(map(damaged, value)) if isinstance(value, list) else value

    outcomes = set()
    for _, documents, _ in SOURCES * 40:
        path = saved(*map(damaged, documents))
        for read in (lists, references, results):
            try:
                outcomes.add(bool(read(path)))
            except LmspnError:
                outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.skipif(not (DATA / "hyporadise").is_dir(), reason="needs ../shared/data")
def test_hyporadise_keeps_its_first_pass():
    path = DATA / "hyporadise" / "wsj.dev.json.gz"
    assert len(references(path)) == 410
    assert best(path) == results(path)
