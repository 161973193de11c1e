import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import lmspn
from lmspn.networks.presets import PAPER_SGD, PRESETS
from lmspn.neural.checkpoint import load_model
from lmspn.training.batches import logprob_of_rows
from lmspn.training.optimisers import optimisers_for, orthogonalised
from lmspn.training.run import train_model
from lmspn.training.starting import grow
from lmspn.training.trainer import Trainer
from tests.helpers import ROOT, SMALL, perplexities, random_model, refusal, run, write


def small(name, epochs=2):
    preset = PRESETS[name]
    config = preset.config | ({"embedding": 4} if name == "paper" else SMALL)
    return replace(
        preset, config=config, schedule=replace(preset.schedule, epochs=epochs, noise_epochs=0.1)
    )


def assert_same_weights(first, second):
    weights = [load_model(path)[0].state_dict() for path in (first, second)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    "options",
    [
        ["--preset", "paper"],
        ["--preset", "paper", "--degree", 10],
        ["--preset", "quick"],
        ["--epochs", 2],
        ["--preset", "recurrent", "--epochs", 3],
    ],
    ids=str,
)
def test_training_beats_word_frequencies(options, text, valid):
    said = run("train", text, "--valid", valid, "-o", "m.pt", *options).stderr
    assert "tokens/s" in said
    assert perplexities(valid, "--spn", "m.pt")["perplexity"]["spn"] < 8  # frequencies give 10


def test_the_papers_own_settings_learn_and_keep_weights_non_negative(text, valid):
    start = [text, "--valid", valid, "-o", "m.pt", "--preset", "paper", "--optimizer", "sgd"]
    curve = re.findall(r"valid perplexity (\S+),", run("train", *start, "--epochs", 8).stderr)
    assert float(curve[-1]) < float(curve[0])
    assert all(weights.min() >= 0 for weights in load_model("m.pt")[0].parameters())


@pytest.mark.parametrize("shape", [(8, 32), (32, 8)])
def test_muon_keeps_the_singular_vectors_and_evens_out_their_values(shape):
    torch.manual_seed(1)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    update = orthogonalised(left * torch.linspace(1e-3, 5e-5, 8) @ right)
    values = (left.T @ update @ right.T).diagonal()
    torch.testing.assert_close(left * values @ right, update, atol=1e-3, rtol=0)
    assert 0 < values.max() < 2 * values.min()
    assert update.square().mean() == pytest.approx(1, abs=1e-4)
    assert not orthogonalised(torch.zeros(shape)).any()


@pytest.mark.parametrize("preset", [*PRESETS.values(), PAPER_SGD], ids=[*PRESETS, "sgd"])
def test_each_parameter_has_one_optimiser(preset):
    network, _ = load_model(random_model("m.pt", preset.architecture))
    groups = [g for o in optimisers_for(network, preset.schedule, 100) for g in o.param_groups]
    held = [parameter for group in groups for parameter in group["params"]]
    assert sorted(map(id, held)) == sorted(map(id, network.parameters()))


def test_a_longer_text_lowers_the_rate_but_keeps_the_weights_size():
    preset = PRESETS["recurrent"]
    assert preset.for_text(900_000) == preset
    assert PRESETS["paper"].for_text(10**8) == PRESETS["paper"]
    for words, rate in [(4 * 10**6, 0.0035), (10**7, 0.002214), (10**9, 0.002214)]:
        schedule = preset.for_text(words).schedule
        assert schedule.learning_rate == pytest.approx(rate, rel=1e-3)
        size = schedule.learning_rate * (schedule.decay_epochs * words) ** 0.5
        assert size == pytest.approx(0.007 * 1_500_000**0.5)
    assert preset.for_text(10**7, learning_rate=0.01).schedule.learning_rate == 0.01


def test_words_cut_from_the_vocabulary_share_unk_by_their_counts(valid):
    text = write("t.txt", "a a a a b b b c c d\n" * 20)
    run(
        "train",
        text,
        "--valid",
        text,
        "-o",
        "m.pt",
        "--preset",
        "paper",
        "--vocab-size",
        4,
        "--epochs",
        1,
    )
    c, d = (lmspn.lm.score_sentences(lmspn.load("m.pt"), [[word]])[0] for word in "cd")
    assert c - d == pytest.approx(0.6931, abs=1e-3)


def test_max_minutes_ends_the_schedule_with_a_model(text, valid):
    run("train", text, "--valid", valid, "-o", "m.pt", "--epochs", 10**6, "--max-minutes", 0.005)
    assert torch.load("m.pt.resume")["progress"]["finished"]
    assert lmspn.load("m.pt").knows("cat")


def test_training_stops_when_validation_stalls(text):
    unlike = write("v.txt", "mat mat a on the the b\n")
    train_model([text], unlike, Path("m.pt"), small("paper", 500))
    assert torch.load("m.pt.resume")["progress"]["step"] < 500


def test_training_does_not_stop_while_dropout_still_rises(text):
    unlike = write("v.txt", "mat mat a on the the b\n")
    steps = []
    for noise_epochs in (1, 8):
        preset = small("paper", 500)
        schedule = replace(preset.schedule, noise_epochs=noise_epochs, patience=1)
        train_model([text], unlike, Path("m.pt"), replace(preset, schedule=schedule))
        steps.append(torch.load("m.pt.resume")["progress"]["step"])
    assert steps[0] < steps[1]


@pytest.mark.parametrize("name", ["paper", "deep", "recurrent"])
@pytest.mark.parametrize("stop", [3, 40])
def test_resumed_run_continues_the_interrupted_one(name, stop, text, valid, monkeypatch):
    train_model([text], valid, Path("whole.pt"), small(name))
    step = Trainer.step

    def interrupted(trainer, done):
        step(trainer, done)
        if trainer.progress.step == stop:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", interrupted)
        train_model([text], valid, Path("parts.pt"), small(name))
    train_model([text], valid, Path("parts.pt"), small(name), resume=True)
    assert_same_weights("whole.pt", "parts.pt")


def test_resume_refuses_other_text_or_options(text, valid):
    start = ["-o", "m.pt", "--preset", "paper", "--resume", "--valid", valid]
    run("train", text, *start, "--epochs", 1)
    assert "training text changed" in refusal("train", valid, *start, "--epochs", 1)
    assert "options changed" in refusal("train", text, *start, "--epochs", 2)


@pytest.mark.parametrize(
    "preset", [PRESETS["paper"], PAPER_SGD, PRESETS["deep"]], ids=["paper", "sgd", "deep"]
)
def test_grown_model_predicts_as_its_parent_and_can_learn(preset):
    parent, _ = load_model(random_model("m.pt", preset.architecture, context=2, **preset.config))
    child = grow(parent, replace(preset, config=preset.config | {"context": 4})).train()
    windows, tokens = torch.randint(12, (50, 4)), torch.randint(12, (50,))

    def logprob(network, windows):
        return logprob_of_rows(network, network.encode(windows), tokens)

    assert torch.allclose(logprob(child, windows), logprob(parent, windows[:, :2]), atol=1e-4)
    optimiser = torch.optim.Adam(child.parameters(), 0.05)
    for _ in range(5):
        optimiser.zero_grad()
        (-logprob(child, windows).sum()).backward()
        optimiser.step()
        child.constrain()
    other = torch.cat([windows[:, :2], windows[:, 2:].roll(1, 0)], 1)
    assert (logprob(child, windows) - logprob(child, other)).abs().max() > 1e-3


def test_init_from_keeps_the_vocabulary_and_grows_the_context(spns, text, valid):
    start = [text, "--valid", valid, "-o", "m.pt", "--init-from", spns["paper"], "--epochs", 1]
    assert "--preset" in refusal("train", *start)
    run("train", *start, "--preset", "paper", "--context", 4)
    network, vocabulary = load_model("m.pt")
    assert (network.context, vocabulary) == (4, load_model(spns["paper"])[1])


WORKER = """
import os, signal, sys
from pathlib import Path
from lmspn.training.run import train_model
from lmspn.training.trainer import Trainer
from tests.lmspn.training.test_training import small

text, valid, name, kill_at = sys.argv[1:]
step = Trainer.step

def step_or_die(trainer, done):
    if trainer.workers.rank == 1 and trainer.progress.step == int(kill_at):
        os.kill(os.getpid(), signal.SIGKILL)
    step(trainer, done)

Trainer.step = step_or_die
train_model([text], valid, Path("two.pt"), small(name), resume=True, device="cpu")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.parametrize("name", ["deep", "recurrent"])
def test_two_processes_make_one_processs_updates_and_survive_a_kill(name, text):
    text = write("long.txt", text.read_text() * 6)  # enough for two streams
    valid = write("v.txt", "a cat sat on the mat\n")
    train_model([text], valid, Path("one.pt"), small(name), device="cpu")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += [
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        write("w.py", WORKER),
        text,
        valid,
        name,
    ]
    options = {
        "env": os.environ | {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo"},
        "timeout": 300,
    }
    assert subprocess.run([*torchrun, "100"], capture_output=True, **options).returncode != 0
    assert 0 < torch.load("two.pt.resume")["progress"]["step"] <= 100
    subprocess.run([*torchrun, "-1"], check=True, **options)
    # Not the cache's settings: one process fits those afterwards, and stops at a tolerance.
    trained = [dict(load_model(path)[0].named_parameters()) for path in ("one.pt", "two.pt")]
    torch.testing.assert_close(*trained, rtol=0, atol=2e-4)


@pytest.mark.parametrize("content", ["", "\n \n", "<s> </s>\n"])
def test_empty_corpus_leaves_no_output(content, valid):
    empty = write("empty.txt", content)
    assert "empty" in refusal("train", empty, "--valid", valid, "-o", "out")
    assert "empty" in refusal("ngram", empty, "-o", "out")
    assert os.listdir() == ["empty.txt"]


def test_a_tokenizer_of_ones_own(text, valid, spns):
    tokenizer = write("own.model", load_model(spns["subword"])[1].tokenizer.model)
    start = [text, "--valid", valid, "-o", "m.pt", "--preset", "quick", "--epochs", 1]
    run("train", *start, "--sentencepiece", tokenizer)
    result = perplexities(write("t.txt", "the zebra \u00e9t\u00e9\n"), "--spn", "m.pt")
    assert (result["tokens"], result["oov"]) == (4, 0)
    assert "not a sentencepiece model" in refusal("train", *start, "--sentencepiece", valid)
