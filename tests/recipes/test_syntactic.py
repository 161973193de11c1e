import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import lmspn
from lmspn.lm import score_sentences
from lmspn.nn import Schedule, train_network
from recipes.ptb.comparison_models import Frequency, Syntactic
from recipes.ptb.history_parser import HistoryParser, has_parser
from tests.helpers import ROOT, write
from tests.lmspn.neural.test_models import total_probability

needs_parser = pytest.mark.skipif(not has_parser(), reason="needs spaCy's en_core_web_sm")


@needs_parser
def test_heads_reach_past_the_last_words():
    said = "the company sold the very big old red brick house".split()  # noqa: SIM905
    words = ["</s>", *dict.fromkeys(said)]
    parser = HistoryParser(words, write("t.txt", "the company\n"))
    [heads] = parser(torch.tensor([[*map(words.index, reversed(said)), 0, 0]]))
    assert [words[word] for word, _ in heads] == ["house", "sold", "company", "</s>"]


@needs_parser
def test_network_learns_and_a_later_word_changes_no_earlier_probability(text, valid):
    def build(words):
        return Syntactic(words, HistoryParser(words, text))

    model = train_network(build, text, valid, Schedule(2, 0.005, 64))
    assert lmspn.perplexity(model, valid)["lm"] < lmspn.perplexity(Frequency(text), valid)["lm"] / 2
    assert total_probability(model, ["the", "cat"]) == pytest.approx(1, abs=1e-5)

    def scores(sentence):
        model.network.parser._parses = {"": ("", "")}  # so that no parse is carried over
        return score_sentences(model, [sentence])

    said = ["the", "dog", "sat", "on", "a", "mat", "the", "cat", "ran", "home"]
    before = scores(said)
    for place in range(1, len(said)):
        after = scores([*said[:place], "b", *said[place + 1 :]])
        assert after[:place] == pytest.approx(before[:place], abs=1e-5)
        assert not np.allclose(after[place:], before[place:])


def test_recipe_goes_on_without_the_parser(monkeypatch, caplog):
    monkeypatch.syspath_prepend(ROOT / "recipes" / "ptb")
    monkeypatch.setitem(sys.modules, "en_core_web_sm", None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    import compare

    compare.main(["syntactic", os.curdir], standalone_mode=False)
    assert "spacy download en_core_web_sm" in caplog.text
    assert not Path("syntactic.json").exists()
