"""A run's files: OUTPUT, and its state in OUTPUT.resume.

A new OUTPUT always holds the best weights so far. One that stood there before the run is kept
until the run ends, and meanwhile the best weights are part of the state.
"""

import logging
import math
import shutil
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from lmspn.errors import LmspnError
from lmspn.networks.network import Network
from lmspn.networks.presets import Preset, Schedule
from lmspn.neural import storage
from lmspn.neural.checkpoint import load_model, save_model
from lmspn.text.vocabulary import Vocabulary
from lmspn.training.trainer import Trainer

RESUME_VERSION = 1
OPTIONS = "preset or options"

log = logging.getLogger(__name__)


def _resume_path(output: Path) -> Path:
    return output.with_name(output.name + ".resume")


def load_run(output: Path) -> dict[str, Any] | None:
    path = _resume_path(output)
    if not path.exists():
        log.info("no %s to resume from; starting anew", path)
        return None
    saved = storage.load(path, "resume", RESUME_VERSION)
    if _best_is_in_output(saved) and not output.exists():
        raise LmspnError(
            f"{output}: the run's best model is gone. Restore it, or leave out --resume."
        )
    # Fields that an earlier release lacked take their defaults.
    options = saved["settings"][OPTIONS]
    preset = Preset(**options | {"schedule": Schedule(**options["schedule"])})
    saved["settings"][OPTIONS] = asdict(preset)
    return saved


def _best_is_in_output(saved: dict[str, Any]) -> bool:
    return "best" not in saved and math.isfinite(saved["progress"]["best_loss"])


def check_same_run(output: Path, saved: dict[str, Any], settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if saved["settings"].get(name) != value:
            raise LmspnError(
                f"{_resume_path(output)}: the {name} changed since this run began. "
                "Repeat its command, or leave out --resume to start anew."
            )


class RunFiles:
    """Every worker calls these methods, and the leader writes. `fixed` joins each saved state."""

    def __init__(
        self, output: Path, trainer: Trainer, vocabulary: Vocabulary, fixed: dict[str, Any]
    ) -> None:
        self._output, self._trainer = output, trainer
        self._vocabulary, self._fixed = vocabulary, fixed
        self._keeps_old = output.exists()

    def begin(self) -> None:
        workers = self._trainer.workers
        if not workers.agree(workers.leads and _keep_unfinished(self._output)):
            self.save_state()  # fails now, not after an epoch, on a full disk

    def resume(self, saved: dict[str, Any]) -> None:
        self._trainer.restore(saved)
        if "best" in saved:
            self._trainer.best, self._keeps_old = saved["best"], True
        elif _best_is_in_output(saved):
            self._trainer.best, self._keeps_old = load_model(self._output)[0].state_dict(), False
        saved.clear()  # frees its copy of the weights
        log.info("resuming at step %d", self._trainer.progress.step)

    def keep_best(self, network: Network) -> None:
        if self._trainer.workers.leads and not self._keeps_old:
            save_model(self._output, network, self._vocabulary)

    def save_state(self) -> None:
        trainer = self._trainer
        state = self._fixed | trainer.state()
        if self._keeps_old and not trainer.progress.finished:
            state["best"] = trainer.best
        if trainer.workers.leads:
            storage.save(_resume_path(self._output), "resume", RESUME_VERSION, state)

    def finish(self, network: Network, vocabulary: Vocabulary) -> None:
        if self._trainer.workers.leads:
            save_model(self._output, network, vocabulary)
        self.save_state()  # last, so that a finished state means a finished model


def _keep_unfinished(output: Path) -> bool:
    """Copy an unfinished run aside before a new one takes its name. Whether there was one."""
    path = _resume_path(output)
    with suppress(FileNotFoundError, LmspnError):  # absent or damaged, so nothing can be lost
        saved = storage.parse(path.read_bytes(), path, "resume", RESUME_VERSION)
        if saved["progress"]["step"] and not saved["progress"]["finished"]:
            names = (output.with_stem(f"{output.stem}.unfinished-{n}") for n in count(1))
            kept = next(n for n in names if not (n.exists() or _resume_path(n).exists()))
            if _best_is_in_output(saved) and output.is_file():
                shutil.copyfile(output, kept)
            shutil.copyfile(path, _resume_path(kept))
            log.warning(
                f"{path} holds an unfinished run, but without --resume this one starts anew. "
                f"To go on with that run, repeat its command with -o {kept} --resume."
            )
            return True
    return False
