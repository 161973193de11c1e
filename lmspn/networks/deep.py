"""The deep SPN: sum-product blocks over a window, under a two-level output."""

from itertools import islice

import torch
from torch import Tensor, nn

from lmspn.networks.frozen import Freezing
from lmspn.networks.lookup import Lookup
from lmspn.networks.network import Network
from lmspn.networks.output import ClassOutput

_EPSILON = 1e-5
_MIN_LOOKUP_ROWS = 256


def normalise(values: Tensor) -> Tensor:
    return nn.functional.layer_norm(values, values.shape[-1:], eps=_EPSILON)


class DeepSPN(Freezing, Network):
    def __init__(
        self,
        vocabulary_size: int,
        context: int = 4,
        embedding: int = 192,
        hidden: int = 384,
        blocks: int = 1,
        input_dropout: float = 0.3,
        hidden_dropout: float = 0.22,
        word_dropout: float = 0.12,
        first_tokens: int | None = None,
    ) -> None:
        super().__init__(
            vocabulary_size,
            context,
            embedding=embedding,
            hidden=hidden,
            blocks=blocks,
            input_dropout=input_dropout,
            hidden_dropout=hidden_dropout,
            word_dropout=word_dropout,
        )
        if first_tokens:
            self.config["first_tokens"] = first_tokens
        self.output = ClassOutput(vocabulary_size, embedding, first_tokens=first_tokens)
        self.window = nn.Linear(context * embedding, hidden)
        self.blocks = nn.ModuleList(nn.Linear(hidden, 2 * hidden) for _ in range(blocks))
        self.projection = nn.Linear(hidden, embedding)

    def encode(self, windows: Tensor) -> Tensor:
        # A GPU would wait to count the new tokens, and a few windows do not repay it.
        if self.training or not windows.is_cpu or len(windows) < _MIN_LOOKUP_ROWS:
            return self._above(self.sum_window(windows), first_block=0)
        lookup = self._frozen = self._frozen or Lookup(
            self.window, self.blocks[0], self.context, self.vocabulary_size, _EPSILON
        )
        parts = lookup.first_block(windows, self.output.embed)
        return torch.cat([self._above(part, first_block=1) for part in parts])

    def _above(self, hidden: Tensor, first_block: int) -> Tensor:
        for block in islice(self.blocks, first_block, None):
            hidden = self.add_products(block, hidden)
        return self.project(hidden)

    def logprob(self, features: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        return self.output(features, rows, tokens)

    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        self.output.start_from_unigram(log_frequencies)

    def start_from(self, parent: Network) -> None:
        weights = parent.state_dict()
        added = self.window.in_features - weights["window.weight"].shape[1]
        weights["window.weight"] = nn.functional.pad(weights["window.weight"], (0, added))
        self.load_state_dict(weights)

    def with_more_tokens(self, counts: Tensor) -> Network:
        size = self.vocabulary_size
        config = {"first_tokens": size} | self.config | {"vocabulary_size": size + len(counts)}
        network = type(self)(**config)
        network.output.take_over(self.output, counts)
        output = network.output.state_dict(prefix="output.")
        network.load_state_dict(self.state_dict() | output)
        return network

    def sum_window(self, windows: Tensor) -> Tensor:
        vectors = self.output.embed(windows, tied=True)
        if self.training and self.config["word_dropout"] + self.config["input_dropout"]:
            words = self._dropout_mask(vectors[..., :1], self.config["word_dropout"])
            inputs = self._dropout_mask(vectors, self.config["input_dropout"])
            vectors = vectors * inputs.mul_(words)
        return self.window.forward(vectors.flatten(-2))

    def add_products(self, block: nn.Module, hidden: Tensor) -> Tensor:
        """The paper's M + M^2, with two different sums as the factors."""
        left, right = block(normalise(hidden)).chunk(2, -1)
        return torch.addcmul(hidden, left, right)

    def project(self, hidden: Tensor) -> Tensor:
        rate = self.config["hidden_dropout"]
        return self.dropout(self.projection(self.dropout(normalise(hidden), rate)), rate)


NETWORK = DeepSPN
