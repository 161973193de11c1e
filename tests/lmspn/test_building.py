"""Training, scoring and pickling from Python, with nothing on disk."""

import os
import pickle
import shutil
import sys

import pytest

import lmspn
from tests.helpers import ROOT, TOY_ARPA, refusal, run, sentences, write

TEXT, VALID = sentences(60, 1).splitlines(), sentences(10, 2).splitlines()
QUICK = {"preset": "quick", "epochs": 1}
SAID = "The cat sat on a zebra"


def test_models_trained_in_memory_are_those_of_the_commands():
    spn, kn5 = lmspn.train(TEXT, valid=VALID, **QUICK), lmspn.train_ngram(iter(TEXT), order=3)
    assert not os.listdir()
    text, valid = write("t.txt", "\n".join(TEXT)), write("v.txt", "\n".join(VALID))
    run("train", text, "--valid", valid, "-o", "m.pt", "--preset", "quick", "--epochs", 1)
    run("ngram", text, "-o", "m.arpa", "--order", 3)
    result = run("ppl", write("s.txt", SAID), "--spn", "m.pt", "--kn5", "m.arpa", "--per-word")
    _, *columns = zip(*map(str.split, result.stdout.splitlines()), strict=True)
    assert "perplexity" in result.stderr
    both = lmspn.load(spn, kn5)
    for model, (_, *column) in zip([spn, kn5, both], columns, strict=True):
        assert model.score(SAID) == pytest.approx(list(map(float, column)), abs=1e-5)
    assert both.score(SAID.split()) == both.score(SAID) and len(both.score("")) == 1
    expected = lmspn.perplexity(lmspn.load("m.pt", "m.arpa"), valid)
    assert lmspn.perplexity(both, VALID) == pytest.approx(expected)


def test_the_written_model_is_the_one_returned():
    spn = lmspn.train(TEXT, output="m.pt", **QUICK)
    kn5 = lmspn.train_ngram(TEXT, output="m.arpa.gz", prune=[0, 1])
    loaded = lmspn.load("m.pt", "m.arpa.gz")
    assert loaded.score(SAID) == lmspn.load(spn, kn5).score(SAID)


def test_adapting_a_model_in_memory_leaves_it_as_it_was(spns):
    parent = lmspn.load(spns["recurrent"])
    before = parent.score(SAID)
    adapted = lmspn.train(["the cat sat on a zebra"] * 60, adapt=parent, epochs=2)
    assert sum(adapted.score(SAID)) > sum(before) and parent.score(SAID) == before


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lmspn.train, {"preset": "best"}, "no preset 'best'"),
        (lmspn.train, {"epochs": 0}, "1 or more"),
        (lmspn.train, {"max_minutes": -1}, "above 0"),
        (lmspn.train, {"resume": True}, "output"),
        (lmspn.train, {"degree": 3}, "paper"),
        (lmspn.train, {"output": "t.txt"}, "also an input"),
        (lmspn.train_ngram, {"output": "t.txt"}, "also an input"),
        (lmspn.train_ngram, {"order": 7}, "from 2 to 6"),
        (lmspn.train_ngram, {"prune": [1, 0]}, "less than"),
    ],
)
def test_python_callers_get_the_commands_refusals(function, options, cause):
    with pytest.raises(lmspn.LmspnError, match=cause):
        function(write("t.txt", "a b\nb a\n"), **options)
    assert os.listdir() == ["t.txt"]


@pytest.mark.parametrize("name", ["paper", "deep", "recurrent", "subword"])
def test_models_pickle(name, spns, kn5, monkeypatch):
    shutil.copy(kn5, "m.arpa")
    model = lmspn.load(spns[name], ["m.arpa", lmspn.train_ngram(TEXT)]).after(["a", "cat"])
    size, expected = len(pickle.dumps(model)), model.score(SAID)
    pickled = pickle.dumps(model)
    monkeypatch.chdir("..")
    assert pickle.loads(pickle.dumps(pickle.loads(pickled))).score(SAID) == expected
    assert len(pickled) < 1.1 * size  # scoring's tables stay behind


def test_a_pickle_notices_another_model_in_its_file(kn5):
    pickled = pickle.dumps(lmspn.load(kn5=write("m.arpa", TOY_ARPA)))
    shutil.copy(kn5, "m.arpa")
    with pytest.raises(lmspn.LmspnError, match="has changed"):
        pickle.loads(pickled)


def test_a_patched_arpa_scores_as_the_original():
    patched = ROOT / "tests" / "data" / "arpa" / "patched.arpa"
    original = patched.read_text().replace("0\t</s>\t-0.5\n", "").replace("1=9", "1=8")
    scores = [lmspn.load(kn5=path).score("the") for path in (patched, write("m.arpa", original))]
    assert scores[0] == scores[1]


def test_advice_on_a_high_order_suits_the_python(monkeypatch):
    counts = "".join(f"ngram {n}=1\n" for n in range(3, 8))
    arpa = write("m.arpa", TOY_ARPA.replace("2=3\n", "2=3\n" + counts))
    monkeypatch.setattr(sys, "version_info", (3, 13))
    assert "on Python 3.12" in refusal("ppl", write("t.txt", "a\n"), "--kn5", arpa)


def test_a_cased_model_prefers_its_own_case():
    cased, plain = (lmspn.train_ngram([text] * 3) for text in ("We saw Paris", "we saw paris"))
    assert cased.score("We saw paris")[2] < cased.score("We saw Paris")[2] - 1
    assert cased.score("we saw paris") == cased.score("We saw Paris")
    assert plain.score("We saw Paris") == plain.score("we saw paris")
