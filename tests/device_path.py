"""Everything that uses a device, against the CPU. test_gpu.py runs it in a process of its own."""

import os
from dataclasses import replace

import pytest
import torch

import lmspn
from lmspn.networks.presets import PRESETS
from lmspn.neural import window_scorer
from lmspn.training import sizing
from lmspn.training.trainer import Trainer
from tests.helpers import (
    SMALL,
    WORDS,
    hypotheses,
    random_lattice,
    random_model,
    run,
    sentences,
    write,
)

DEVICE = os.environ["TEST_DEVICE"]
if DEVICE == "standin":
    from tests.standin import Active
else:
    from contextlib import nullcontext as Active

TEXT, VALID = sentences(12, 1).splitlines(), sentences(4, 2).splitlines()
CLOSE = 0.05 if DEVICE == "cuda" else 2e-3  # a GPU draws other dropout masks
NAMES = ["paper", "deep", "recurrent"]


@pytest.fixture(autouse=True)
def small_networks(monkeypatch):
    monkeypatch.setattr("lmspn.training.trainer.has_bf16", lambda _: False)
    monkeypatch.setattr(sizing, "affordable_work", lambda *_: 1e6)  # so that large gets its pairs
    monkeypatch.setattr("lmspn.networks.output.MAX_SHORTLIST", 4)  # so that there are classes
    monkeypatch.setattr("lmspn.training.cache_fit._ITERATIONS", 2)
    for name, preset in PRESETS.items():
        config = preset.config | ({"embedding": 4} if name == "paper" else SMALL)
        monkeypatch.setitem(PRESETS, name, replace(preset, config=config))


def on_both(work):
    on_cpu = work("cpu")
    with Active():
        return on_cpu, work(DEVICE)


def trained(device, text=TEXT, **options):
    model = lmspn.train(text, valid=VALID, device=device, **{"epochs": 1} | options)
    return lmspn.perplexity(model, VALID, carry_context=True)


@pytest.mark.parametrize(
    "options",
    [
        *({"preset": name} for name in PRESETS),
        {"preset": "paper", "degree": 3},
        {"preset": "quick", "sentencepiece": 22},
    ],
    ids=str,
)
def test_training(options):
    cpu, device = on_both(lambda device: trained(device, **options))
    assert device == pytest.approx(cpu, rel=CLOSE)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("start", ["adapt", "init_from"])
def test_starting_from_a_model(name, start):
    def work(device):
        parent = lmspn.load(random_model("m.pt", name, context=2), device=device)
        return trained(device, [*TEXT, "a new word"], preset=name, **{start: parent})

    cpu, device = on_both(work)
    assert device == pytest.approx(cpu, rel=CLOSE)


@pytest.mark.parametrize(("first", "second"), [(DEVICE, DEVICE), ("cpu", DEVICE), (DEVICE, "cpu")])
def test_resuming(first, second, monkeypatch):
    options, step = {"preset": "recurrent", "epochs": 2}, Trainer.step

    def interrupted(trainer, done):
        if done > 0.6:
            raise KeyboardInterrupt
        step(trainer, done)

    whole = trained("cpu", **options)
    with Active():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Trainer, "step", interrupted)
            trained(first, output="m.pt", **options)
        parts = trained(second, output="m.pt", resume=True, **options)
    assert parts == pytest.approx(whole, rel=max(CLOSE, 0.01))  # the stand-in's masks differ too
    assert lmspn.perplexity(lmspn.load("m.pt", device="cpu"), VALID, carry_context=True) == (
        pytest.approx(parts, rel=1e-4)
    )


@pytest.mark.parametrize("name", NAMES)
def test_lists_and_lattices_in_context(name):
    lattices = "".join(f"r-{random_lattice(seed)[0]}" for seed in range(3))
    lists = "".join(f"r-{n // 2} -1 -1 {WORDS[n]} mat {WORDS[n % 3]} mat\n" for n in range(6))
    job = ["--spn", random_model("m.pt", name), "--lm-scale", 1, "--carry-context"]
    job += ["--old-lm-weight", 0]
    for path in write("lat", lattices), write("lists", lists):
        cpu, device = on_both(lambda d, path=path: hypotheses(path, *job, "--device", d))
        assert [row["total"] for row in device] == pytest.approx(
            [r["total"] for r in cpu], abs=1e-2
        )


@pytest.mark.parametrize("name", NAMES)
def test_generating(name):
    job = ["generate", "the", "--spn", random_model("m.pt", name), "-n", 1, "--device"]
    cpu, device = on_both(lambda device: run(*job, device).stdout)
    assert device == cpu


def test_a_hugging_face_term():
    pytest.importorskip("transformers")
    from rescoring.features.causal import CausalModel
    from tests.rescoring.features.test_causal import SIZES, random_lists, save

    save("gpt2", **SIZES)
    cpu, device = on_both(lambda device: CausalModel("gpt2", device)(random_lists(4)))
    assert device == pytest.approx(cpu, abs=1e-3)


def test_a_tensor_left_on_the_cpu_is_caught(monkeypatch):
    with Active():
        model = lmspn.load(random_model("m.pt", "deep"), device=DEVICE)
        weights = next(model.models["spn"].network.parameters())
        with pytest.raises(TypeError, match="to numpy"):
            weights.numpy()
        monkeypatch.setattr(window_scorer, "on_device", lambda x, _: torch.tensor(x).long())
        with pytest.raises(RuntimeError, match="same device"):
            model.score("a cat")
