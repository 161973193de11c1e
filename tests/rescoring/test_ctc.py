import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import lmspn
import rescoring
from lmspn.errors import LmspnError
from lmspn.lm import score_sentences
from rescoring.ctc import build_decoder
from tests.rescoring.decoders.ctc.posteriors import DOUBTFUL, LABELS, RIGHT, logits_of


@pytest.mark.parametrize("name", [None, "deep", "recurrent", "subword"])
@pytest.mark.parametrize("ending", ["", "|"])
def test_each_word_adds_alpha_times_its_score_and_beta(name, ending, spns, kn5):
    model = lmspn.load(name and spns[name], kn5)
    decoder = build_decoder(LABELS, model, alpha=1.0, beta=0.5)
    text, _, frames, acoustic, total = decoder.decode_beams(logits_of([*DOUBTFUL, *ending]))[0]
    assert (text, frames[:2]) == (RIGHT, [("THE", (0, 5)), ("CAT", (8, 13))])
    assert acoustic == pytest.approx(np.log(0.9 / 1.9), abs=1e-3)
    expected = score_sentences(model, [text.lower().split()]).sum() + 3
    assert total - acoustic == pytest.approx(expected, abs=1e-3)


def test_a_batch_a_pickle_and_a_tensor_give_the_same_texts(kn5):
    decoder = build_decoder({label: n for n, label in enumerate(LABELS)}, kn5)
    batch = [logits_of(DOUBTFUL), logits_of([*"A|DOG"]), logits_of([])]
    right = [RIGHT, "A DOG", ""]
    assert [decoder.decode(torch.tensor(logits)) for logits in batch] == right
    assert pickle.loads(pickle.dumps(decoder)).decode_batch(batch) == right
    with ThreadPoolExecutor(2) as pool:
        assert decoder.decode_batch(pool, batch, beam_width=5) == right
        assert [beams[0][0] for beams in decoder.decode_beams_batch(pool, batch)] == right


def test_weights_can_be_reset_and_survive_a_pickle():
    decoder = build_decoder(LABELS)
    decoder.reset_params(alpha=0, beta=0)
    assert pickle.loads(pickle.dumps(decoder)).decode(logits_of(DOUBTFUL)).startswith("THE KAT")
    with pytest.raises(LmspnError, match="transposed"):
        decoder.decode(logits_of(DOUBTFUL).T)


@pytest.mark.parametrize("word", ["mats", "cats"])
def test_a_glossary_or_a_hotword_reaches_the_search(word, kn5):
    logits, right = logits_of([*"THE|", "CM", *"ATS"]), f"THE {word.upper()}"
    for model in (kn5, None):
        assert build_decoder(LABELS, model, alpha=0.1, boost=[word]).decode(logits) == right
        assert build_decoder(LABELS, model).decode(logits, hotwords=[word]) == right


def test_weights_that_were_tuned_on_lists_give_alpha_and_beta(kn5, caplog):
    lists = {f"u{n}": [(f"the mat sat {n}", -1), (f"the cat sat {n}", -1.2)] for n in range(40)}
    model = lmspn.load(kn5=kn5)
    weights = rescoring.tune(model, lists, {id: rows[1][0] for id, rows in lists.items()})
    weights["terms"] = {}
    beam = build_decoder(LABELS, model, weights).decode_beams(logits_of(DOUBTFUL))[0]
    words = score_sentences(model, [RIGHT.lower().split()]).sum() - 6 * weights["word_penalty"]
    assert beam.lm_score - beam.logit_score == pytest.approx(weights["lm_scale"] * words, abs=1e-3)
    assert "automatic ones" not in caplog.text


@pytest.mark.parametrize("margin", [0, 20])
def test_an_unlisted_blank_is_found_first_or_last(margin):
    letters = [" ", *"acdehtz"]
    last = logits_of([*"the cat"], [*letters, ""], blank=-1)
    spaces = np.repeat(last[6:7], margin, 0)
    assert build_decoder(letters).decode(np.concatenate([last, spaces])) == "the cat"
    assert build_decoder(letters).decode(logits_of([*"the cat"], ["", *letters])) == "the cat"
