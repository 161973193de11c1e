import importlib
import math
import multiprocessing
import sys
from pathlib import Path

import numpy as np
import pytest

import lmspn
import rescoring
from lmspn.lm import score_sentences
from tests.helpers import LN10, sentences, write


class Uniform(lmspn.LanguageModel, lmspn.Scorer):
    context = 0

    def knows(self, word):
        return True

    def scorer(self, words):
        return self

    def start(self):
        return 0

    def advance(self, states, words):
        return states

    def logprob(self, states, words):
        return np.full(len(words), math.log(0.1))


def test_rank_keeps_texts_as_given(toy):
    ranked = rescoring.Rescorer(lmspn.load(kn5=toy), rescoring.Weights(0.3)).rank(
        [("b a", -1), (" A  b.", -2)]
    )
    assert ranked[0] == (" A  b.", pytest.approx(-2 - 0.3 * 0.6 * LN10))
    with pytest.raises(lmspn.LmspnError, match="NaN"):
        rescoring.Rescorer(None).rank([("a", math.nan)])


def test_a_users_model_is_mixed_in_on_a_lattice(toy):
    model = lmspn.Mixture({"mine": Uniform(), "kn5": lmspn.load(kn5=toy)})
    rescorer = rescoring.Rescorer(model, rescoring.Weights(lm_scale=1, old_lm_weight=0))
    [result] = rescorer.rescore(rescoring.read(write("lat", "u\n0 1 a\n0 1 b\n1 2 b\n2\n\n")))
    expected = sum(math.log((0.1 + 10**log10) / 2) for log10 in (-0.2, -0.3, -0.1))
    assert (result.id, result.best()) == ("u", ["a", "b"])
    assert result.nbest(1) == [("a b", pytest.approx(expected))]


def test_a_rescorer_is_pickled_for_spawned_workers(toy, kn5, spns):
    model = lmspn.load(spns["deep"], kn5)
    rescorer = rescoring.Rescorer(model, terms={"toy": toy}, boost=["Zbigniew"])
    pairs = [("b a zbigniev", -1), ("a b", -2)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(rescorer.rank, [pairs]) == [rescorer.rank(pairs)]


def test_a_rescorer_never_changes():
    with pytest.raises(AttributeError, match="never changes"):
        rescoring.Rescorer(None).beam = 3


def test_a_notebook_needs_nothing_on_disk():
    model = lmspn.train_ngram(sentences(100, 1).splitlines(), order=3)
    references = {f"u{n}": "the cat sat on the mat" for n in range(3)}
    lists = {id: [("the cat ran on the mat", -1), (text, -1.2)] for id, text in references.items()}
    for weights in (None, rescoring.tune(model, lists, references)):
        results = rescoring.Rescorer(model, weights).rescore(lists)
        assert rescoring.wer(references, {r.id: " ".join(r.best()) for r in results}).errors == 0
    assert rescoring.wer(references, lists).errors == 3
    assert not list(Path().iterdir())


LABELS = ["", " ", *"ABCDEGHMNORST"]


def frames(*sounds):
    """Each sound is the letters that are equally likely in a frame; blanks lie between."""
    rows = [[1.0 * (label != "" and label in sound) + 1e-9 for label in LABELS] for sound in sounds]
    blank = [1.0] + [1e-9] * (len(LABELS) - 1)
    matrix = np.array([row for own in rows for row in (own, blank)])
    return np.log(matrix / matrix.sum(1, keepdims=True))


@pytest.mark.parametrize("name", ["deep", "recurrent", "subword"])
@pytest.mark.parametrize("ending", [[], [" "]])
def test_pyctcdecode_adds_exactly_the_mixtures_score(name, ending, spns, kn5):
    pytest.importorskip("pyctcdecode")
    from rescoring.ctc import build_decoder

    model = lmspn.load(spns[name], kn5)
    decoder = build_decoder(LABELS, model, alpha=1.0, beta=0.5)
    logits = frames(*"THE ", "CM", "A", "T", " ", "SM", *"AT ON THE MAT", *ending)
    text, *_, acoustic, total = decoder.decode_beams(logits)[0]
    assert text == "THE CAT SAT ON THE MAT"
    assert total - acoustic == pytest.approx(
        score_sentences(model, [text.lower().split()]).sum() + 3, abs=1e-3
    )
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert decoder.decode_batch(pool, [logits, logits]) == [text, text]


def test_missing_extra_names_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyctcdecode", None)
    monkeypatch.delitem(sys.modules, "rescoring.ctc", raising=False)
    with pytest.raises(ImportError, match=r"\.\[ctc\]"):
        importlib.import_module("rescoring.ctc")
