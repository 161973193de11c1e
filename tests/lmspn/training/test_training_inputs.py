"""What lmspn-train makes of many texts, of the large preset, of a parent, and of mistakes."""

import bz2
import os
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

import lmspn
from lmspn.networks.presets import PRESETS
from lmspn.neural.checkpoint import load_model
from lmspn.neural.subword import model_of_words
from lmspn.text.corpus import Corpus
from lmspn.training import sizing
from lmspn.training.optimisers import RowAdagrad
from lmspn.training.starting import adapting_preset, extend
from lmspn.training.trainer import Trainer
from tests.helpers import WORDS, invoke, random_model, refusal, run, sentences, write
from tests.lmspn.neural.test_models import total_probability

QUICK = ["-o", "m.pt", "--preset", "quick", "--epochs", 1]


def lines_of(corpus):
    return " ".join(corpus.words[index] for index in corpus.ids).split("</s>")[:-1]


def progress(path="m.pt.resume"):
    return torch.load(path)["progress"]


def interrupt_at(step, monkeypatch):
    original = Trainer.step

    def interrupted(trainer, done):
        if trainer.progress.step == step:
            raise KeyboardInterrupt
        original(trainer, done)

    monkeypatch.setattr(Trainer, "step", interrupted)


def test_files_and_folders_read_as_their_concatenation():
    write("d/1.txt", "a b\r\n\r\nc"), write("d/2.txt.bz2", bz2.compress(b"b d\n")), write("d/3", "")
    joined = Corpus.read(write("all.txt", "a b\nc\nb d\ne\n"))
    assert Corpus.read(["d", write("e.txt", "e\n")]).fingerprint() == joined.fingerprint()


@pytest.mark.parametrize("count", [2, 3, 41, 900])
def test_holding_out_splits_the_sentences(count):
    corpus = Corpus.read(write("t.txt", "".join(f"w{n} x y\n" for n in range(count))))
    rest, held = (
        [line.split()[0] for line in lines_of(part)] for part in corpus.split(count // 5 + 1, 20)
    )
    assert sorted(rest + held) == sorted(f"w{n}" for n in range(count))
    assert 1 <= len(held) <= count // 10 + 1


def test_without_valid_every_word_is_kept_and_the_unknown_rate_is_honest():
    said = run("train", write("t.txt", "a b c\n" * 29 + "a b c d\n"), *QUICK).stderr
    assert "7 words held out of the training text, 14.29% of them unknown" in said
    assert lmspn.load("m.pt").knows("d")
    assert "one line" in refusal("train", write("t.txt", "a b c\n"), *QUICK)


def test_a_valid_text_of_unknown_words_warns(text):
    said = run("train", text, "--valid", write("v.txt", "X Y Z\n"), *QUICK).stderr
    assert "Warning: 100% of the validation words are unknown" in said


@pytest.mark.parametrize("preset", ["paper", "quick", "deep"])
def test_a_wild_learning_rate_fails_with_no_model(preset, text):
    assert "diverged" in refusal("train", text, *QUICK, "--preset", preset, "--learning-rate", 1000)
    assert not Path("m.pt").exists()


def test_resuming_a_finished_run_warns(text):
    run("train", text, *QUICK, "--resume")
    assert "Warning: m.pt: this run has finished" in run("train", text, *QUICK, "--resume").stderr


def test_forgetting_resume_loses_nothing(text, monkeypatch):
    command = ["train", text, *QUICK, "--epochs", 2]
    with monkeypatch.context() as patch:
        interrupt_at(30, patch)
        invoke(*command)
    step = progress()["step"]
    assert "-o m.unfinished-1.pt --resume" in run(*command).stderr
    said = run(*command, "-o", "m.unfinished-1.pt", "--resume").stderr
    assert step and f"resuming at step {step}" in said


def test_bad_options_fail_before_the_text_is_read():
    assert "not an lmspn model" in refusal("train", "absent", *QUICK, "--adapt", write("p.pt", "x"))
    assert "sentencepiece" in refusal("train", "absent", *QUICK, "--sentencepiece", "p.pt")
    assert "p.pt/m.pt" in refusal("train", "absent", "-o", "p.pt/m.pt")


def test_a_subword_model_stores_no_path(spns):
    assert os.fsencode(Path(os.sep, "tmp")) not in load_model(spns["subword"])[1].tokenizer.model


def test_large_grows_with_the_time_and_guards_against_a_short_text():
    counts = Counter({f"w{rank}": 6_000_000 // rank for rank in range(1, 300_000)})
    (short, few), (long, many) = (sizing.sized(PRESETS["large"], counts, w) for w in (1e12, 3e13))
    assert short.config["hidden"] < long.config["hidden"]
    assert few < many < len(counts)
    assert long.config["pairs"] and not long.config["input_dropout"]
    repeated, _ = sizing.sized(PRESETS["large"], Counter(dict.fromkeys(WORDS, 1000)), 3e13)
    assert repeated.config["input_dropout"] and "pairs" not in repeated.config


def test_large_learns_and_resumes_with_another_time(monkeypatch):
    text = write("t.txt", sentences(200, 1))
    monkeypatch.setattr(sizing, "_CORE_RATE", 1e4)  # so that the text seems long
    command = [
        "train",
        text,
        "--preset",
        "large",
        "--batch-size",
        64,
        "--epochs",
        2,
        "--resume",
        "-o",
    ]
    run(*command, "whole.pt", "--max-minutes", 60)
    with monkeypatch.context() as patch:
        interrupt_at(50, patch)
        invoke(*command, "m.pt", "--max-minutes", 60)
    assert "resuming at step" in run(*command, "m.pt", "--max-minutes", 999).stderr
    whole, parts = (load_model(path)[0] for path in ("whole.pt", "m.pt"))
    torch.testing.assert_close(whole.state_dict(), parts.state_dict(), rtol=0, atol=0)
    assert whole.pair_table.weight.any()
    assert lmspn.perplexity(lmspn.load("m.pt"), text)["spn"] < 4


def test_a_sparse_gradient_updates_as_the_dense_one():
    tables = [torch.nn.Embedding(9, 4, sparse=s, _weight=torch.ones(9, 4)) for s in (True, False)]
    for table in tables:
        optimiser = RowAdagrad([table.weight], 0.1)
        for rows in ([1, 1, 5], [5, 2]):
            optimiser.zero_grad()
            (table(torch.tensor(rows)) * torch.arange(4)).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(tables[0].weight, tables[1].weight)
    assert (tables[0].weight != 1).any(1).nonzero().flatten().tolist() == [1, 2, 5]


@pytest.mark.parametrize("name", ["paper", "deep", "recurrent"])
@pytest.mark.parametrize(("old", "new"), [(10, 0), (10, 5), (300, 2), (300, 70)])
def test_new_words_keep_a_model_normalised_and_near_its_parent(name, old, new):
    words, added = [f"w{n}" for n in range(old)], [f"new{n}" for n in range(new)]
    parent, vocabulary = load_model(random_model("p.pt", name, words))
    counts = Counter({word: n + 1 for n, word in enumerate(added)})
    child = model_of_words(*extend(parent, vocabulary, counts, adapting_preset(parent)))
    tokens = ["</s>", "<unk>", *words, *added]
    assert total_probability(child, tokens[-3:], tokens) == pytest.approx(1, abs=1e-5)
    text = [random.Random(0).choices(words[:250], k=30)]
    assert np.abs(child._logprobs(text) - lmspn.load("p.pt")._logprobs(text)).max() < 0.5


@pytest.mark.parametrize("name", ["paper", "recurrent", "subword"])
def test_adapting_learns_new_words(name, spns):
    text = write("t.txt", "the zebra flew to boston\na cat flew home\n" * 40)
    said = run("train", text, "--adapt", spns[name], "-o", "m.pt", "--epochs", 3).stderr
    before, after = map(float, re.findall(r"(\S+) before, (\S+) after", said)[0])
    assert after < before / 2
    assert all(map(lmspn.load("m.pt").has_seen, ["boston", "mat"]))


def test_adapting_never_leaves_a_worse_model(spns, valid):
    text = write("t.txt", "x y z z y\n" * 20)
    command = [text, "--valid", valid, "--adapt", spns["subword"], "-o", "m.pt", "--epochs", 2]
    said = run("train", *command).stderr
    assert "parent unchanged" in said
    assert lmspn.perplexity(lmspn.load("m.pt"), valid) == lmspn.perplexity(
        lmspn.load(spns["subword"]), valid
    )


@pytest.mark.parametrize("stop", [10, 40])
def test_a_finished_model_is_kept_until_the_new_run_ends(stop, text, monkeypatch):
    command = ["train", text, *QUICK, "--epochs", 2, "--seed", 2]
    run("train", text, *QUICK)
    finished = Path("m.pt").read_bytes()
    with monkeypatch.context() as patch:
        interrupt_at(stop, patch)
        invoke(*command)
    assert Path("m.pt").read_bytes() == finished
    assert "resuming at step" in run(*command, "--resume").stderr
    run(*command, "-o", "whole.pt")
    assert Path("m.pt").read_bytes() == Path("whole.pt").read_bytes()
