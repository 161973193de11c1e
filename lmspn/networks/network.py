"""What the trainer and the scorers ask of a network."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from lmspn.errors import LmspnError
from lmspn.networks.cache import Cache


class Network(nn.Module):
    """Predicts a token from a window of earlier tokens, most recent first."""

    mixed_precision = True  # whether bf16 products are accurate enough to train it
    _batch_axis = 0

    def __init__(self, vocabulary_size: int, context: int, **settings: Any) -> None:
        super().__init__()
        self.vocabulary_size = vocabulary_size
        self.context = context
        # The constructor's arguments, as a model file stores them.
        self.config = {"vocabulary_size": vocabulary_size, "context": context, **settings}
        # Scales every dropout rate; the trainer raises it from 0 to 1 as the text repeats.
        self.noise = 0.0
        # (this worker's rows, all rows) of a training batch.
        self.batch_share: tuple[slice, int] | None = None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, windows: Tensor) -> Tensor:
        """Token ids [n, context] -> features [n, width]."""
        raise NotImplementedError

    def logprob(self, features: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        """ln P(tokens[i] | features[rows[i]]), normalising each row of features once."""
        raise NotImplementedError

    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        """Set a new network's biases from the training text's token frequencies."""

    def start_from(self, parent: "Network") -> None:
        """Take over a like network's predictions. Any further context gets weight zero."""
        raise NotImplementedError

    def with_more_tokens(self, counts: Tensor) -> "Network":
        """A copy with one more token for each count. They start out much as <unk> is."""
        raise LmspnError(f"{type(self).__name__} cannot take new words. Train it anew.")

    def constrain(self) -> None:
        """Bring the parameters back into their range after an update."""

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        """Dropout over a batch, the same whether or not the run is resumed or distributed."""
        dropping = self.training and round(256 * rate * self.noise)
        return values * self._dropout_mask(values, rate) if dropping else values

    def _dropout_mask(self, values: Tensor, rate: float) -> Tensor:
        threshold = round(256 * rate * self.noise)
        shape, axis = list(values.shape), self._batch_axis
        part, shape[axis] = self.batch_share or (slice(0, None), shape[axis])
        draws = _random_bytes(math.prod(shape), values.device).view(shape)
        mask = draws.narrow(axis, part.start, values.shape[axis]).ge_(threshold).to(values.dtype)
        return mask.mul_(256 / (256 - threshold))


def _random_bytes(count: int, device: torch.device) -> Tensor:
    if device.type != "cpu":  # mps refuses to draw from the whole 64-bit range
        return torch.randint(256, (count,), dtype=torch.uint8, device=device)
    # Eight from each random number: a CPU's generator is serial and slow.
    numbers = torch.empty((count + 7) // 8, dtype=torch.int64)
    return numbers.random_(-(2**63), None).view(torch.uint8)[:count]


class RecurrentNetwork(Network):
    """Also carries a state along the text. The state before any text is zero."""

    state_size: int
    _batch_axis = 1

    def __init__(self, vocabulary_size: int, context: int, **settings: Any) -> None:
        super().__init__(vocabulary_size, context, **settings)
        self.cache: Cache | None = None

    def run(self, windows: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, Tensor]:
        """Read `time` steps of `streams` texts.

        Takes windows [time, streams, context], the state [streams, state_size], and `keep`
        [time, streams, 1], which is 0 where the state is forgotten first, else 1. Returns the
        features [time, streams, width] and the state after each step.
        """
        raise NotImplementedError

    def _run_tree(
        self, windows: Tensor, states: Tensor, nodes: Tensor, parents: Tensor, sizes: list[int]
    ) -> Tensor:
        """The features [n, width] of a tree's nodes, which come level by level in these `sizes`.

        Each node's row of `states` is set from its parent's. Overridden only to be quicker.
        """
        features = []
        for level_windows, rows, above in zip(
            *(x.split(sizes) for x in (windows, nodes, parents)), strict=True
        ):
            level, after = self.run(
                level_windows[None], states[above], states.new_ones(1, len(level_windows), 1)
            )
            states[rows] = after[0]
            features.append(level[0])
        return torch.cat(features)
