import re
from pathlib import Path

import pytest

import lmspn
from lmspn.lm import score_sentences
from lmspn.nn import Schedule, train_network
from recipes.ptb.comparison_models import Elman, FeedForward, Frequency, LogBilinear, fit_topics
from tests.helpers import ROOT, WORDS, perplexities, shell, write
from tests.lmspn.neural.test_models import total_probability


def test_ptb_recipe_resumes_and_prints_what_was_measured(text, valid):
    for part, source in {"train": text, "valid": valid, "test": valid}.items():
        write(f"my data/ptb.{part}.txt", source.read_bytes())
    recipe = f"{ROOT}/recipes/ptb/run.sh --data 'my data' --train-opts '--epochs 1'"
    shell(f"{recipe} --stop-stage 1")
    output = shell(f"{recipe} 2>&1")
    assert "stage 1 (kn5): already done" in output
    measured = perplexities("exp/ptb/test.txt")
    for way, key in (("reset", "perplexity"), ("carried", "perplexity_with_history_carried")):
        scores = measured[key]
        assert f"mixture, history {way} | {scores['spn']:.1f} | {scores['mix']:.1f} |" in output
    assert Path("exp/ptb/nbest.txt").exists()

    # In a folder of release 0.2.0, the deep SPN is model.pt.
    exp, deep = Path("exp/ptb"), Path("exp/ptb/deep.pt").read_bytes()
    for path in exp.glob("deep.*"):
        path.replace(exp / path.name.replace("deep", "model"))
    for mark in (".renamed", ".done.for_mixture"):
        (exp / mark).unlink()
    shell(f"{recipe} --stop-stage 4")
    assert (exp / "deep.pt").read_bytes() == deep
    assert lmspn.load(exp / "model.pt").carries_history


def test_librispeech_recipe_scores_test_with_dev_weights(text, valid):
    for name in ("dev_x", "test_x"):
        write(f"lists/{name}/ref.txt", "u A CAT SAT\n")
        for rank, words in enumerate(["A SAT SAT", "A CAT SAT"], 1):
            write(f"lists/{name}/logdir/output.1/{rank}best_recog/text", f"u {words}\n")
            write(f"lists/{name}/logdir/output.1/{rank}best_recog/score", f"u -{rank}\n")
    options = f"--text {text.parent} --nbest lists --pieces 22 --train-opts '--epochs 1'"
    table = shell(f"{ROOT}/recipes/librispeech/run.sh {options} --models 'word subword recurrent'")
    assert re.findall(r"test_x \| .*? \| (\S+)", table) == ["33.33", *["0.00"] * 4]


@pytest.mark.parametrize("name", ["lbl", "feedforward", "rnn", "lda-rnn"])
def test_comparison_models_learn_sum_to_one_and_read_only_the_past(name, text, valid):
    pytest.importorskip("sklearn")
    builders = {"lbl": LogBilinear, "feedforward": FeedForward, "rnn": Elman}
    topical = write("topics.txt", "".join(f"{word}\n" * 10 for word in WORDS))
    build = builders.get(name) or (lambda words: Elman(words, fit_topics(topical, words, 3)))
    model = train_network(build, text, valid, Schedule(2, 0.005, 64)).after(["a", "dog"])
    assert lmspn.perplexity(model, valid)["lm"] < lmspn.perplexity(Frequency(text), valid)["lm"] / 2
    assert total_probability(model, ["the", "cat"]) == pytest.approx(1, abs=1e-5)
    first, second = (score_sentences(model, [["a", "cat", word]])[:2] for word in ("sat", "b"))
    assert first == pytest.approx(second, abs=1e-5)
