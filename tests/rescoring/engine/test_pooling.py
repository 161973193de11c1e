"""Evidence from a whole recording: for the gate of tuned weights, and for automatic ones.

The sentences are model-written.
"""

import json
import random
import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

import lmspn
import rescoring
from rescoring.api.fingerprints import fingerprints
from rescoring.engine import pooling, run
from tests.helpers import best, hypotheses, write
from tests.helpers import run as command

CITIES = ["boston", "denver", "dallas", "atlanta", "oakland"]
FLIGHTS = [
    f"{opening} the flights from {one} to {other}"
    for opening, one, other in product(["show me", "list", "i want"], CITIES, CITIES)
    if one != other
]
WARD = [
    "she has not had any fits since june",
    "the fights at home upset her",
    "he said that he would not take it",
    "they were with her all of that night",
]


def record(id, texts, **more):
    rows = [{"text": text, "score": -1 - 2 * rank} for rank, text in enumerate(texts)]
    return json.dumps({"id": id, "hypotheses": rows, **more}) + "\n"


def enquiries(texts, **more):
    """The right text is second, and far behind."""
    return "".join(
        record(f"e{n}", [text.replace("flights", "fights"), text], reference=text, **more)
        for n, text in enumerate(texts)
    )


def ward(**more):
    worse = (text.replace("fights", "flights").replace(" not", "") for text in WARD)
    return "".join(
        record(f"w{n}", pair, **more) for n, pair in enumerate(zip(WARD, worse, strict=True))
    )


@pytest.fixture
def tuned():
    lmspn.train_ngram(FLIGHTS, order=3, output="m.arpa")
    dev = write("dev.jsonl", enquiries(FLIGHTS))
    command("tune", dev, "--ref", dev, "--kn5", "m.arpa", "-o", "w.json")
    return ["--weights", "w.json"]


def test_other_speech_gets_the_automatic_weights(tuned):
    lists = write("ward.jsonl", ward())
    assert list(best(lists, *tuned).values()) == WARD
    assert hypotheses(lists, *tuned) == hypotheses(lists, "--kn5", "m.arpa")
    assert "4 of 4 utterances are unlike the dev set" in command("rescore", lists, *tuned).stderr
    assert list(best("dev.jsonl", *tuned).values()) == FLIGHTS
    assert {row["lm_scale"] for row in hypotheses(lists, *tuned, "--lm-scale", 7)} == {7}
    rank = rescoring.Rescorer(None, "w.json").rank
    assert rank([(WARD[0], -1), ("she has had any fits since june", -3)])[0].text == WARD[0]


def test_a_doubtful_utterance_goes_with_its_recording(tuned):
    def passes(recording):
        return record(
            f"{recording}-x", ["it is the fights", "it is the flights"], recording=recording
        )

    content = (
        enquiries(FLIGHTS[:9], recording="a") + passes("a") + ward(recording="b") + passes("b")
    )
    results = rescoring.Rescorer(None, "w.json").rescore(write("both.jsonl", content))
    verdicts = {result.id: result.input.pooled.is_like_dev_set for result in results}
    assert (verdicts["a-x"], verdicts["b-x"]) == (True, False)


def test_version_3_is_gated_by_its_probe(tuned):
    stored = json.loads(Path("w.json").read_text())
    probe = ["boston to", "flights from", "from dallas", "from denver", "list the", "the flights"]
    mixture = lmspn.load(kn5="m.arpa")
    models = fingerprints(mixture, {}, [*probe, "a b", "one of the"])
    del stored["domain"]
    write("w.json", json.dumps(stored | {"version": 3, "probe": probe, "models": models}))
    assert list(best(write("ward.jsonl", ward()), *tuned).values()) == WARD
    assert list(best("dev.jsonl", *tuned).values()) == FLIGHTS


def test_weights_and_reports_give_nothing_away(tmp_path):
    def stored(name):
        texts = [f"{text} for {name}" if n % 3 else text for n, text in enumerate(FLIGHTS)]
        dev = write("dev.jsonl", enquiries(texts))
        said = command("tune", dev, "--ref", dev, "--kn5", "m.arpa", "-o", "w.json").stderr
        assert "phrases" not in said
        return Path("w.json").read_text()

    lmspn.train_ngram(FLIGHTS, order=3, output="m.arpa")
    text = stored("okonkwo")
    assert json.loads(text)["domain"]
    assert not {*" ".join(FLIGHTS).split(), "okonkwo"} & set(re.findall(r"\w+", text))
    assert stored("adebayo") == text
    command("rescore", "dev.jsonl", "--weights", "w.json", "--report", "r.html")
    assert "kn5: m.arpa" in Path("r.html").read_text()
    assert str(tmp_path) not in Path("r.html").read_text()


@pytest.mark.parametrize("options", [["--weights", "w.json"], ["--kn5", "m.arpa"]])
def test_batches_and_shards_change_no_result(options, tuned, monkeypatch):
    monkeypatch.setattr(pooling, "_POOL_WORDS", 90)
    monkeypatch.setattr(pooling, "_SAMPLE", 4)
    lines = (enquiries(FLIGHTS[:40]) + ward()).splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    job = [write("mixed.jsonl", "".join(lines)), *options]

    def totals(*more):
        return {(row["id"], row["text"]): row["total"] for row in hypotheses(*job, *more)}

    whole = totals()
    assert totals("--shard", "1/2") | totals("--shard", "2/2") == pytest.approx(whole)
    monkeypatch.setattr(run, "_LIST_BATCH", 30)
    assert totals() == pytest.approx(whole)


def test_a_model_counts_for_more_in_a_recording_that_it_fits():
    rescorer = rescoring.Rescorer(lmspn.train_ngram(FLIGHTS), allow_oov=True)

    def fit_after(texts, is_live=False):
        lists = list(
            rescoring.read(
                write("n.jsonl", "".join(record(f"u{n}", [t]) for n, t in enumerate(texts)))
            )
        )
        lists = [replace(x, source=replace(x.source, is_live=is_live)) for x in lists]
        return [result.weights.fit for result in rescorer.rescore(lists)]

    [alone] = fit_after(["to boston"])
    assert fit_after(["to boston", *WARD])[0] < alone < fit_after(["to boston", *FLIGHTS])[0]
    # A pipe has only what came before.
    assert fit_after(["to boston", *FLIGHTS], is_live=True)[0] == pytest.approx(alone)
    assert fit_after([*WARD, "to boston"], is_live=True)[-1] < alone
