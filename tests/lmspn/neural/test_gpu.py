"""Needs no kenlm and no data."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

import lmspn
from lmspn.lm import score_sentences
from lmspn.networks.presets import PRESETS
from lmspn.neural.checkpoint import ARCHITECTURES
from lmspn.neural.devices import has_bf16
from lmspn.training.batches import Batches
from lmspn.training.trainer import Trainer
from lmspn.training.workers import Workers
from tests.helpers import ROOT, refusal

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
NAMES = ["paper", "deep", "recurrent"]


@pytest.mark.parametrize("device", ["standin", pytest.param("cuda", marks=needs_gpu)])
def test_a_device_gives_the_cpus_results(device):
    line = [sys.executable, "-m", "pytest", "-q", "--tb=short", "tests/device_path.py"]
    line += ["--basetemp", Path("inner").resolve(), "-p", "no:cacheprovider"]
    environment = os.environ | {"TEST_DEVICE": device}
    done = subprocess.run(line, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", ["mps:9", "xpu:9", "cuda:99", "meta", "gpu"])
def test_a_device_that_is_not_there_is_refused(name, spns):
    with pytest.raises(lmspn.LmspnError, match="--device"):
        lmspn.load(spns["deep"], device=name)


@needs_gpu
@pytest.mark.parametrize("name", NAMES)
def test_a_training_step_never_waits_for_the_gpu(name):
    tokens = torch.randint(900, (200_000,), dtype=torch.int32).numpy()
    workers = Workers(torch.device("cuda"))
    trainer = Trainer(ARCHITECTURES[name](900), tokens, tokens, PRESETS[name].schedule, 1, workers)
    trainer.step(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.step(0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.progress.step == 2


@pytest.mark.parametrize("name", ["deep", "recurrent"])
def test_bf16_loss_is_close_to_the_exact_one(name):
    """The GPU's arithmetic, on any CPU."""
    network = ARCHITECTURES[name](900, embedding=16, hidden=32)
    tokens = torch.randint(900, (8000,), dtype=torch.int32)

    def loss():
        return Batches(network, tokens, 128, 1, Workers(torch.device("cpu")))(0)

    with torch.autocast("cpu", torch.bfloat16):
        rough = loss()
    rough.backward()
    assert rough.item() == pytest.approx(loss().item(), abs=0.01)


@pytest.mark.parametrize("name", ["deep", "recurrent"])
def test_bf16_steps_learn_as_exact_ones_do(name):
    tokens = (torch.arange(8000) * 7 % 300).int().numpy()
    losses = []
    for bf16 in (False, True):
        torch.manual_seed(1)
        network = ARCHITECTURES[name](300, embedding=16, hidden=32)
        workers = Workers(torch.device("cpu"))
        trainer = Trainer(network, tokens, tokens, PRESETS[name].schedule, 1, workers)
        trainer.bf16 = bf16
        for _ in range(60):
            trainer.step(0)
        losses.append(trainer.loss(0).item())
    assert losses[0] < 5  # a uniform guess has 5.7
    assert losses[1] == pytest.approx(losses[0], rel=0.02)


def out_of_memory(*_):
    raise torch.OutOfMemoryError


def test_running_out_of_gpu_memory_in_training_gives_one_message(text, monkeypatch):
    monkeypatch.setattr(Trainer, "step", out_of_memory)
    assert "Lower --batch-size" in refusal("train", text, "-o", "m.pt")


@pytest.mark.parametrize("method", ["_layers", "logprob"])
def test_running_out_of_gpu_memory_in_scoring_gives_one_message(method, spns, monkeypatch):
    model = lmspn.load(spns["recurrent"])
    monkeypatch.setattr(model.models["spn"].network, method, out_of_memory)
    with pytest.raises(lmspn.LmspnError, match="--device cpu"):
        score_sentences(model.after(["a"]), [["a", "b"], ["b"]])


def test_the_chosen_gpu_is_asked_for_bf16(monkeypatch):
    current = [0]

    @contextmanager
    def device(chosen):
        current.append(chosen.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: current[-1] == 1)
    assert [has_bf16(torch.device("cuda", index)) for index in (0, 1)] == [False, True]
