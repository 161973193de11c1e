"""The optimisation loop: schedule, weight averaging, early stopping and resumption."""

import copy
import logging
import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from lmspn.errors import LmspnError
from lmspn.networks.network import Network
from lmspn.networks.presets import Schedule
from lmspn.neural.devices import has_bf16
from lmspn.text.corpus import Ids
from lmspn.training.batches import Batches, read_through
from lmspn.training.optimisers import optimisers_for
from lmspn.training.partner import Partner, mixed
from lmspn.training.workers import Workers

_WARM_UP_STEPS = 50
_AVERAGE_EVERY = 4  # steps
_AVERAGE_SPAN = 0.1  # of the steps so far
_TOKENS_BETWEEN_VALIDATIONS = 4_000_000  # or an epoch, if that is less
_TOKENS_PER_VALID_TOKEN = 50  # a long validation text is read less often
_SAVE_SECONDS = 60
_MAX_SAVING_SHARE = 0.005  # of the time; a large model is saved less often
_SAMPLE_TOKENS = 4096
_MIN_CPU_BF16_BATCH = 1024  # tokens; a smaller step has little time to gain for its rounding
_FULL_DROPOUT_TOKENS = 1_000_000  # a longer text is harder to overfit, and gets less dropout

log = logging.getLogger(__name__)


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf  # on the validation text, in nats a token
    last_loss: float = math.inf
    validations_without_gain: int = 0
    finished: bool = False


class Trainer:
    """Trains `network`. What is validated and kept is a running average of its weights."""

    def __init__(
        self,
        network: Network,
        train: Ids,
        valid: Ids,
        schedule: Schedule,
        seed: int,
        workers: Workers,
        partner: Partner | None = None,
    ) -> None:
        device = workers.device
        own = partner.train.to(device) if partner else None
        self.partner = partner.valid.to(device) if partner else None
        self.network, self.valid = network.to(device).train(), torch.from_numpy(valid).to(device)
        self.schedule, self.seed, self.workers = schedule, seed, workers
        tokens = torch.from_numpy(train).to(device)
        self.batches = Batches(network, tokens, schedule.batch_size, seed, workers, own)
        self.optimisers = optimisers_for(network, schedule, self.batches.steps_per_epoch)
        groups = [group for optimiser in self.optimisers for group in optimiser.param_groups]
        self._peak_rates = [group["lr"] for group in groups]
        # NCCL has no sparse sum, and a GPU would wait to count rows.
        for table in network.modules():
            if isinstance(table, nn.Embedding) and (device.type != "cpu" or workers.count > 1):
                table.sparse = False
        self.loss: Callable[[int], Tensor] = self.batches
        if workers.count > 1:
            self.loss = DistributedDataParallel(self.batches)
        self.average = copy.deepcopy(network).requires_grad_(False)
        self.best: dict[str, Tensor] | None = None  # the average at its best, on the CPU
        self.progress = Progress()
        large = device.type != "cpu" or self.batches.size >= _MIN_CPU_BF16_BATCH
        self.bf16 = network.mixed_precision and large and has_bf16(device)

    def state(self) -> dict[str, Any]:
        """All that `restore` needs. A finished run needs no weights. Every worker must ask."""
        state: dict[str, Any] = {"progress": asdict(self.progress)}
        if not self.progress.finished:
            state["network"] = self.network.state_dict()
            state["average"] = self.average.state_dict()
            state["optimisers"] = [optimiser.state_dict() for optimiser in self.optimisers]
            state["streams"] = self.workers.joined(self.batches.state)
        return state

    def restore(self, state: dict[str, Any]) -> None:
        self.progress = Progress(**state["progress"])
        if not self.progress.finished:
            self.network.load_state_dict(state["network"])
            self.average.load_state_dict(state["average"])
            for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(saved)
            self.batches.state = state["streams"].to(self.valid.device)

    def run(
        self,
        max_seconds: float,
        perplexity: Callable[[float], float],
        keep_best: Callable[[Network], object] = lambda _: None,
        save_state: Callable[[], None] = lambda: None,
    ) -> Network:
        """Train until the epochs or the seconds run out, or validation stops improving.

        Returns the network at its best. The last state is the caller's to save.
        """
        progress, batches = self.progress, self.batches
        total_steps = self.schedule.epochs * batches.steps_per_epoch
        gap = max(_TOKENS_BETWEEN_VALIDATIONS, _TOKENS_PER_VALID_TOKEN * len(self.valid))
        validations_per_epoch = math.ceil(len(batches.tokens) / gap)
        validate_every = max(batches.steps_per_epoch // validations_per_epoch, 1)
        started, saved_at = time.monotonic() - progress.seconds, progress.seconds
        first_step, first_seconds = progress.step, progress.seconds
        valid_note, save_every = "", float(_SAVE_SECONDS)

        def done() -> float:
            return min(max(progress.step / total_steps, progress.seconds / max_seconds), 1.0)

        bar_format = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        hidden = not (self.workers.leads and sys.stderr.isatty() and log.isEnabledFor(logging.INFO))
        with tqdm(total=1.0, initial=done(), bar_format=bar_format, disable=hidden) as bar:
            while not progress.finished:
                self.step(done())
                progress.seconds = self.workers.agree(time.monotonic() - started)
                rate = (progress.step - first_step) / (progress.seconds - first_seconds)
                note = f"epoch {progress.step / batches.steps_per_epoch:.2f}"
                note += f", {rate * batches.size:,.0f} tokens/s"
                validating = done() == 1 or progress.step % validate_every == 0
                if validating:
                    valid_note = f", valid perplexity {perplexity(self._validate(keep_best)):.1f}"
                    stalled = progress.validations_without_gain >= self.schedule.patience
                    progress.finished = stalled or done() == 1
                    left = tqdm.format_interval(progress.seconds * (1 / done() - 1))
                    spent = tqdm.format_interval(progress.seconds)
                    if self.workers.leads:
                        bar.clear()
                        log.info(f"{note}{valid_note}, {spent} spent, {left} left")
                due = validating or progress.seconds - saved_at > save_every
                if due and not progress.finished:
                    before = time.monotonic()
                    save_state()
                    saving = self.workers.agree(time.monotonic() - before)
                    saved_at = progress.seconds
                    save_every = max(_SAVE_SECONDS, saving / _MAX_SAVING_SHARE)
                bar.set_postfix_str(note + valid_note, refresh=False)
                bar.update(done() - bar.n)
        self.average.load_state_dict(self.best or {})
        return self.average.eval()

    def step(self, done: float) -> None:
        """One update, with the share `done` of the run behind it."""
        step, schedule = self.progress.step, self.schedule
        torch.manual_seed(self.seed * 1_000_003 + step)  # so a resumed run draws the same masks
        ramp = min(step / self.batches.steps_per_epoch / schedule.noise_epochs, 1.0)
        self.network.noise = ramp * min(_FULL_DROPOUT_TOKENS / len(self.batches.tokens), 1) ** 0.5
        warm_up = min((step + 1) / min(_WARM_UP_STEPS, self.batches.steps_per_epoch), 1.0)
        self.network.zero_grad()
        precision = torch.autocast(self.workers.device.type, torch.bfloat16, enabled=self.bf16)
        with precision:
            loss = self.loss(step)
        loss.backward()
        groups = [group for optimiser in self.optimisers for group in optimiser.param_groups]
        for group, peak in zip(groups, self._peak_rates, strict=True):
            if schedule.sgd_l2 is None:
                group["lr"] = peak * warm_up * (1 - done)
        for optimiser in self.optimisers:
            with precision:  # for Muon's products; the weights and momenta stay in 32 bits
                optimiser.step()
        self.network.constrain()
        self.progress.step += 1
        if step % _AVERAGE_EVERY == 0:
            share = min(_AVERAGE_EVERY / (_AVERAGE_SPAN * (step + 1)), 1.0)
            for mean, new in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(new.detach(), share)

    def loss_on(self, tokens: Tensor, partner: Tensor | None = None) -> float:
        """The averaged network's, in nats a token."""
        scores = torch.cat([part for _, part in read_through(self.average.eval(), tokens)])
        scores = scores if partner is None else mixed(scores, partner)
        return self.workers.agree(-float(scores.cpu().double().mean()))  # mps has no float64

    def _validate(self, keep_best: Callable[[Network], object]) -> float:
        network, loss = self.average, self.loss_on(self.valid, self.partner)
        # A strange validation text can score far below a uniform guess, but not the training text.
        hopeless = math.log(network.vocabulary_size) + 1
        if not math.isfinite(loss) or (
            loss > hopeless and self.loss_on(self.batches.tokens[:_SAMPLE_TOKENS]) > hopeless
        ):
            raise LmspnError("training diverged. Lower --learning-rate.")
        progress = self.progress
        # Against the last loss, not the best: rising dropout sets a run back before it pays.
        ramp_steps = self.schedule.noise_epochs * self.batches.steps_per_epoch
        progress.validations_without_gain += 1
        if loss < progress.last_loss or progress.step <= ramp_steps:
            progress.validations_without_gain = 0
        progress.last_loss = loss
        if loss < progress.best_loss:
            progress.best_loss = loss
            self.best = {name: x.to("cpu", copy=True) for name, x in network.state_dict().items()}
            keep_best(network)
        return loss
