import logging

import pytest

import lmspn
from lmspn.text.corpus import Corpus
from lmspn.text.vocabulary import Vocabulary
from lmspn.training.partner import partner_for
from tests.helpers import refusal, sentences


def test_no_sentence_is_scored_by_a_model_that_has_seen_it():
    lines = sentences(39, 1).splitlines()
    lines.insert(2, odd := "home mat on sat cat the")
    corpus = Corpus.read(lines)
    vocabulary = Vocabulary.of_words(corpus.counts(), None)
    partner = partner_for(
        corpus.encode(vocabulary), Corpus.read([odd]).encode(vocabulary), vocabulary
    )
    start = sum(len(line.split()) + 1 for line in lines[:2])
    unseen = lmspn.train_ngram(lines[5:]).score(odd)
    assert partner.train[start : start + 7].tolist() == pytest.approx(list(unseen), abs=1e-5)
    seen = lmspn.train_ngram(lines).score(odd)
    assert partner.valid.tolist() == pytest.approx(list(seen), abs=1e-5)


def test_training_for_the_mixture_lowers_what_it_reports(text, valid, kn5, caplog):
    caplog.set_level(logging.INFO, "lmspn")
    parent = lmspn.train(text, valid=valid, preset="quick", epochs=1, learning_rate=1e-4)
    child = lmspn.train(text, valid=valid, for_mixture=parent, epochs=1)
    before, after = (lmspn.perplexity(lmspn.load(x, kn5), valid)["mix"] for x in (parent, child))
    assert after < before
    assert caplog.messages[-1] == f"valid perplexity {after:.1f} at its best"


def test_a_parent_that_is_better_is_kept(text, valid, caplog):
    parent = lmspn.train(text, valid=valid, preset="quick", epochs=2)
    child = lmspn.train(text, valid=valid, for_mixture=parent, epochs=1, learning_rate=0.3)
    assert "did not help" in caplog.text
    assert list(child.score("a cat")) == list(parent.score("a cat"))


def test_a_subword_model_is_refused(text, spns):
    assert "of words" in refusal("train", text, "-o", "m.pt", "--for-mixture", spns["subword"])
