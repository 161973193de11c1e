import math
import multiprocessing
from pathlib import Path

import numpy as np
import pytest

import lmspn
import rescoring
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
