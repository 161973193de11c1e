"""Training on a CPU: a step against the matrix-product rate, time to KN5's perplexity, memory."""

import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import torch
from torch.utils.flop_counter import FlopCounterMode

import lmspn
from benchmarks.common import exp_option, heading, measure, row
from lmspn.networks.presets import PRESETS
from lmspn.neural.checkpoint import load_model
from lmspn.neural.devices import choose_device
from lmspn.text.corpus import Corpus
from lmspn.text.sentences import read_sentences
from lmspn.training.trainer import Trainer
from lmspn.training.workers import Workers
from recipes.ptb.results import learning_curve

COMPARE = Path(__file__).parent.parent / "recipes" / "ptb" / "compare.py"


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def step(exp: Path) -> None:
    network, vocabulary = load_model(exp / "deep.pt")
    tokens = Corpus.read(exp / "train.txt").encode(vocabulary)
    trainer = Trainer(
        network, tokens, tokens, PRESETS["deep"].schedule, 1, Workers(choose_device("cpu"))
    )
    trainer.progress.step = 10_000  # past the ramp of dropout
    for dtype in [torch.float32, torch.bfloat16] if trainer.bf16 else [torch.float32]:
        trainer.bf16 = dtype == torch.bfloat16
        _step_against_products(trainer, dtype)


def _step_against_products(trainer: Trainer, dtype: torch.dtype) -> None:
    with FlopCounterMode(display=False) as counter:
        trainer.step(0.5)
    # The product of the largest layer, timed between the steps.
    left = torch.randn(trainer.batches.size, 768, dtype=dtype)
    right = torch.randn(768, 384, dtype=dtype)
    product = left @ right
    times = [
        (
            seconds_of(lambda: trainer.step(0.5)),
            seconds_of(lambda: torch.mm(left, right, out=product)),
        )
        for _ in range(60)
    ]
    step_seconds, product_seconds = map(statistics.median, zip(*times, strict=True))
    ours, peak = counter.get_total_flops() / step_seconds, 2 * left.numel() * 384 / product_seconds
    row(
        f"A step of `deep`, {dtype.itemsize * 8} bits",
        f"{ours / 1e9:.0f} GFLOP/s",
        f"matrix products: {peak / 1e9:.0f}",
        f"{ours / peak:.0%}",
    )


def race(exp: Path) -> None:
    goal = lmspn.perplexity(lmspn.load(kn5=exp / "ptb.arpa"), exp / "valid.txt")["kn5"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in ("train.txt", "valid.txt", "test.txt", "ptb.arpa"):
            shutil.copy(exp / file, folder)
        deep = [
            "lmspn-train",
            exp / "train.txt",
            "--valid",
            exp / "valid.txt",
            "-o",
            folder / "m.pt",
        ]
        commands = {
            "deep": [*deep, "--epochs", 2, "--device", "cpu"],
            "rnn": [sys.executable, COMPARE, "rnn", folder, "--epochs", 2],
        }
        seconds = {}
        for run, command in commands.items():
            (folder / f"{run}.log").write_text(
                measure("sh", "-c", '"$@" 2>&1', "sh", *command).output
            )
            seconds[run] = next(
                60 * m for m, value in learning_curve(folder, (run,)) if value <= goal
            )
    ours, peer = seconds.values()
    row(
        f"To valid perplexity {goal:.1f}",
        f"{ours:.0f} s",
        f"the recipe's RNN: {peer:.0f} s",
        f"{peer / ours:.2f} times as fast",
    )


def memory(exp: Path) -> None:
    sentences, peaks = list(read_sentences(exp / "train.txt")), []
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "train.txt")
        for copies in (1, 46):
            with text.open("w") as file:
                for _ in range(copies):
                    file.writelines(" ".join(random.sample(s, len(s))) + "\n" for s in sentences)
            train = ["lmspn-train", text, "--valid", exp / "valid.txt", "-o", Path(folder, "m.pt")]
            peaks.append(measure(*train, "--max-minutes", 0.2, "--device", "cpu").megabytes)
    words = f"{46 * sum(map(len, sentences)) / 1e6:.0f} million words"
    row(
        f"Peak memory, {words}",
        f"{peaks[1]:.0f} MB",
        f"PTB: {peaks[0]:.0f} MB",
        f"{peaks[1] / peaks[0]:.2f}",
    )


BENCHMARKS = {"step": step, "race": race, "memory": memory}


@click.command()
@exp_option
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(exp: Path, names: tuple[str, ...]) -> None:
    heading("Work", "lmspn", "Against", "Ratio")
    for name in names or BENCHMARKS:
        BENCHMARKS[name](exp)


if __name__ == "__main__":
    main()
