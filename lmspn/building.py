"""From a text to a model: all that lmspn-train and lmspn-ngram do. torch is imported late."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lmspn import overwriting
from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in, write_atomically
from lmspn.lm import LanguageModel
from lmspn.loading import load
from lmspn.mixture import Mixture
from lmspn.networks.presets import PAPER_SGD, PRESETS
from lmspn.text.sentences import Text, files_of

DEFAULT_MEMORY = "2G"
MIN_MEMORY = 256 << 20
LARGE_MINUTES = 60.0
# The least and the most, for each whole number.
LIMITS: dict[str, tuple[int, int | None]] = {
    "order": (2, 6),
    "context": (1, 32),
    "vocab_size": (3, None),
    "degree": (1, 12),
    "epochs": (1, None),
    "batch_size": (1, 1 << 20),
    "seed": (0, 2**32),
}

_DENSE_BATCH = 512  # a dense normaliser keeps [batch, vocabulary] values for each power


def train(
    text: Text,
    *,
    preset: str = "deep",
    output: PathLike | None = None,
    valid: Text | None = None,
    context: int | None = None,
    vocab_size: int | None = None,
    sentencepiece: int | PathLike | None = None,
    init_from: PathLike | LanguageModel | None = None,
    adapt: PathLike | LanguageModel | None = None,
    for_mixture: PathLike | LanguageModel | None = None,
    degree: int | None = None,
    optimizer: str = "auto",
    epochs: int | None = None,
    max_minutes: float | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    resume: bool = False,
    seed: int = 1,
    device: str = "auto",
) -> Mixture:
    """Train an SPN, with the options of lmspn-train, and return it as `load` would.

    A text is a file, a folder, a list of them, or sentences. With no `output` nothing is written.
    """
    _check_limits(context=context, vocab_size=vocab_size, degree=degree)
    _check_limits(epochs=epochs, batch_size=batch_size, seed=seed)
    parents = init_from, adapt, for_mixture
    faults = {
        f"there is no preset {preset!r}. Give one of {', '.join(PRESETS)}.": preset not in PRESETS,
        "give --optimizer auto or sgd.": optimizer not in ("auto", "sgd"),
        "--max-minutes and --learning-rate must be above 0.": any(
            value is not None and not value > 0 for value in (max_minutes, learning_rate)
        ),
        "--vocab-size, --sentencepiece, --init-from, --adapt and --for-mixture each set the "
        "vocabulary. Give one.": sum(map(bool, (vocab_size, sentencepiece, *parents))) > 1,
        "fine-tuning keeps the model's shape. Leave out --context, --degree and --optimizer.": (
            (adapt or for_mixture) and (context or degree or optimizer == "sgd")
        ),
        "--degree and --optimizer sgd need --preset paper.": preset != "paper"
        and (degree or optimizer == "sgd"),
        "resuming needs the run's output. Give it.": resume and output is None,
    }
    for message, applies in faults.items():
        if applies:
            raise LmspnError(message)
    chosen = PAPER_SGD if optimizer == "sgd" else PRESETS[preset]
    if init_from and chosen.sizes_itself:
        raise LmspnError(f"--preset {preset} chooses its own size. Give --adapt instead.")
    if degree not in (None, 2):
        batch_size = batch_size or min(chosen.schedule.batch_size, _DENSE_BATCH)
    if chosen.sizes_itself and not (max_minutes or epochs or adapt or for_mixture):
        max_minutes = LARGE_MINUTES
    shape = {name: value for name, value in (("context", context), ("degree", degree)) if value}

    outputs = [] if output is None else [output, f"{output}.resume"]
    with overwriting.guarding(outputs, resumable=True):
        for source in (sentencepiece, *parents):
            if isinstance(source, str | os.PathLike):
                overwriting.check_input(source)
        _check_texts(text, () if valid is None else valid)

        from lmspn.training.run import train_model

        model = train_model(
            text,
            valid,
            None if output is None else Path(output),
            replace(chosen, config=chosen.config | shape),
            vocabulary_size=vocab_size,
            sentencepiece=sentencepiece,
            init_from=init_from,
            adapt=adapt,
            for_mixture=for_mixture,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_minutes=max_minutes,
            resume=resume,
            seed=seed,
            device=device,
        )
    return load(spn=model)


def train_ngram(
    text: Text,
    *,
    order: int = 5,
    output: PathLike | None = None,
    prune: Sequence[int] | str = (0,),
    memory: int | str = DEFAULT_MEMORY,
) -> Mixture:
    """Estimate a Kneser-Ney model, with the options of lmspn-ngram, and return it as `load` would.

    A text is a file, a folder, a list of them, or sentences. `memory` is in bytes, or as "500M".
    """
    from lmspn.ngram.model import NgramModel
    from lmspn.ngram.scratch import scratch_folder

    if output is not None:
        write_ngram(text, output, order, prune, memory)
        return load(kn5=output)
    with scratch_folder() as folder:
        write_ngram(text, folder / "model.bin", order, prune, memory)
        return load(kn5=NgramModel(folder / "model.bin", temporary=True))


def write_ngram(
    text: Text, output: PathLike, order: int, prune: Sequence[int] | str, memory: int | str
) -> None:
    """As `train_ngram`, without loading the model, which may be larger than the memory."""
    from lmspn.ngram.estimate import estimate

    _check_limits(order=order)
    thresholds, size = _thresholds(prune, order), _bytes(memory)
    binary = os.fspath(output).lower().endswith(".bin")
    with overwriting.guarding([output]):
        for path in files_in(files_of(text)):
            if path != "-" and not Path(path).exists():  # before any long work
                remedy = "Check the path"
                if str(path).isdecimal():  # lmplz takes `--prune 0 0 1`
                    remedy = "Join the counts of --prune with commas, as in 0,0,1"
                raise LmspnError(f"{path}: No such file or directory. {remedy}.")
        _check_texts(text)
        with write_atomically(output) as file:
            estimate(text, file, order, binary=binary, prune=thresholds, memory=size)


def _check_texts(*texts: Text) -> None:
    from lmspn.text.preparation import warn_if_raw

    warn_if_raw(*files_in(path for text in texts for path in files_of(text)))


def _check_limits(**values: Any) -> None:
    for name, value in values.items():
        least, most = LIMITS[name]
        if value is not None and not least <= value <= (most or value):
            span = f"from {least} to {most}" if most else f"{least} or more"
            raise LmspnError(f"{name} is {value}. Give {span}.")


def _thresholds(prune: Sequence[int] | str, order: int) -> list[int]:
    text = prune if isinstance(prune, str) else " ".join(map(str, prune))
    if not re.fullmatch(r"\s*[0-9]+([,\s]+[0-9]+)*\s*", text):
        raise LmspnError("--prune takes a count for each order, such as 0,0,1.")
    counts = list(map(int, text.replace(",", " ").split()))
    if counts != sorted(counts):
        raise LmspnError("in --prune, no order's count may be less than the one before it.")
    if len(counts) > order:
        raise LmspnError(f"--prune has {len(counts)} counts, but the order is {order}. Give fewer.")
    return counts


def _bytes(memory: int | str) -> int:
    if isinstance(memory, str):
        if not (size := re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([MGT])(I?B)?", memory.upper())):
            raise LmspnError("--memory takes a size with its unit, such as 500M or 4G.")
        memory = int(float(size[1]) * 1024 ** (2 + "MGT".index(size[2])))
    if memory < MIN_MEMORY:
        raise LmspnError(f"--memory must be at least {MIN_MEMORY >> 20}M.")
    return memory
