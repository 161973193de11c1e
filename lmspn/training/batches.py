"""Feeding a token array to a network. A step's batch depends on the seed and the step alone."""

import math
import random
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from lmspn.errors import LmspnError
from lmspn.networks.network import Network, RecurrentNetwork
from lmspn.text.vocabulary import END_ID
from lmspn.training.partner import mixed
from lmspn.training.workers import Workers

_MIN_STEPS_PER_EPOCH = 64
_STREAM_STEPS = 32  # how far back gradients reach; also the smallest batch
_EVALUATION_BATCH = 4096
_OWN_SHARE = 0.1  # of the loss beside a partner, so that the network still serves alone
# Every fifth stream forgets at each sentence, so one model serves with and without history.
_FORGETFUL_STREAMS = slice(1, None, 5)


def windows_before(tokens: Tensor, positions: Tensor, context: int) -> Tensor:
    """[..., context] tokens before each position, most recent first, within its sentence."""
    # `tokens` ends with a sentence end, so wrapping round pads the first sentence too.
    back = torch.arange(1, context + 1, device=tokens.device)
    windows = tokens[(positions[..., None] - back) % len(tokens)].long()
    return windows.masked_fill((windows == END_ID).cumsum(-1) > 0, END_ID)


def logprob_of_rows(network: Network, features: Tensor, tokens: Tensor) -> Tensor:
    """ln P(token) for features [..., width] and the tokens [...] that follow them."""
    rows = torch.arange(tokens.numel(), device=tokens.device)
    return network.logprob(features.flatten(0, -2), rows, tokens.flatten().long())


def read_through(network: Network, tokens: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield (features, ln P(token)) along a whole text, with history carried."""
    state = None
    for positions in torch.arange(len(tokens), device=tokens.device).split(_EVALUATION_BATCH):
        windows = windows_before(tokens, positions, network.context)
        if isinstance(network, RecurrentNetwork):
            keep = torch.ones(len(windows), 1, 1, device=tokens.device)
            state = keep.new_zeros(1, network.state_size) if state is None else state
            features, states = network.run(windows[:, None], state, keep)
            features, state = features[:, 0], states[-1]
        else:
            features = network.encode(windows)
        yield features, logprob_of_rows(network, features, tokens[positions])


class Batches(nn.Module):
    """Shuffled windows, or parallel streams of running text for a recurrent network.

    Workers split each batch, so their number does not change the update.
    """

    def __init__(
        self,
        network: Network,
        tokens: Tensor,
        batch_size: int,
        seed: int,
        workers: Workers,
        partner: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.network, self.tokens, self.seed, self.workers = network, tokens, seed, workers
        self.partner = partner
        self.size = rows = min(batch_size, max(len(tokens) // _MIN_STEPS_PER_EPOCH, _STREAM_STEPS))
        self.state = torch.zeros(0)  # of the streams, carried from step to step
        if isinstance(network, RecurrentNetwork):
            rows = max(self.size // _STREAM_STEPS, 1)
            self.size = rows * _STREAM_STEPS
            self.state = torch.zeros(rows, network.state_size, device=tokens.device)
        if rows < workers.count:
            raise LmspnError(
                f"a batch of {self.size} tokens is too small for {workers.count} processes. "
                "Start fewer, or give more text and a larger --batch-size."
            )
        self.own = workers.share(rows)
        network.batch_share = self.own, rows
        self.steps_per_epoch = math.ceil(len(tokens) / self.size)

    def forward(self, step: int) -> Tensor:
        """This worker's loss. The mean over the workers is the batch's mean, in nats a token."""
        epoch, index = divmod(step, self.steps_per_epoch)
        generator, mine = random.Random(f"{self.seed} {epoch}"), self.own
        if isinstance(self.network, RecurrentNetwork):
            positions = self._stream_positions(generator, index)
            windows = windows_before(self.tokens, positions, self.network.context)
            keep = torch.ones(*positions.shape, 1, device=positions.device)
            keep[:, _FORGETFUL_STREAMS] = windows[:, _FORGETFUL_STREAMS, :1] != END_ID
            positions = positions[:, mine]
            features, states = self.network.run(
                windows[:, mine], self.state[mine].clone(), keep[:, mine]
            )
            self.state[mine] = states[-1].detach()
        else:
            positions = self._shuffled_positions(generator, index)[mine]
            windows = windows_before(self.tokens, positions, self.network.context)
            features = self.network.encode(windows)
        logprob = logprob_of_rows(self.network, features, self.tokens[positions])
        if self.partner is not None:
            together = mixed(logprob, self.partner[positions].flatten())
            logprob = together.lerp(logprob, _OWN_SHARE)
        return -logprob.sum() * (self.workers.count / self.size)

    def _shuffled_positions(self, generator: random.Random, index: int) -> Tensor:
        # A stride coprime to the length visits each position once, with no permutation to store.
        length, stride = len(self.tokens), 0
        while math.gcd(stride, length) != 1:
            stride = generator.randrange(length)
        first = (generator.randrange(length) + index * self.size * stride) % length
        return (first + torch.arange(self.size, device=self.tokens.device) * stride) % length

    def _stream_positions(self, generator: random.Random, index: int) -> Tensor:
        length, device = len(self.tokens), self.tokens.device
        starts = torch.arange(len(self.state), device=device) * length // len(self.state)
        times = torch.arange(_STREAM_STEPS, device=device) + index * _STREAM_STEPS
        return (generator.randrange(length) + times[:, None] + starts) % length
