"""The deep SPN: sum-product blocks over a window, under a two-level output."""

import torch
from torch import Tensor, nn

from lmspn.models.network import Network
from lmspn.models.output import ClassOutput


def normalise(values: Tensor) -> Tensor:
    return nn.functional.layer_norm(values, values.shape[-1:])


class DeepSPN(Network):
    def __init__(
        self,
        vocabulary_size: int,
        context: int = 4,
        embedding: int = 192,
        hidden: int = 384,
        blocks: int = 1,
        input_dropout: float = 0.3,
        hidden_dropout: float = 0.2,
        word_dropout: float = 0.1,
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
        self.output = ClassOutput(vocabulary_size, embedding)
        self.window = nn.Linear(context * embedding, hidden)
        self.blocks = nn.ModuleList(nn.Linear(hidden, 2 * hidden) for _ in range(blocks))
        self.projection = nn.Linear(hidden, embedding)

    def encode(self, windows: Tensor) -> Tensor:
        hidden = self.sum_window(windows)
        for block in self.blocks:
            hidden = self.add_products(block, hidden)
        return self.project(hidden)

    def logprob(self, features: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        return self.output.forward(features, rows, tokens)

    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        self.output.start_from_unigram(log_frequencies)

    def start_from(self, parent: Network) -> None:
        weights = parent.state_dict()
        added = self.window.in_features - weights["window.weight"].shape[1]
        weights["window.weight"] = nn.functional.pad(weights["window.weight"], (0, added))
        self.load_state_dict(weights)

    def sum_window(self, windows: Tensor) -> Tensor:
        vectors = self.output.embed(windows)
        if self.training:
            kept = self.dropout(vectors.new_ones(*windows.shape, 1), self.config["word_dropout"])
            vectors = self.dropout(vectors * kept, self.config["input_dropout"])
        return self.window.forward(vectors.flatten(-2))

    def add_products(self, block: nn.Module, hidden: Tensor) -> Tensor:
        """The paper's M + M^2, with two different sums as the factors."""
        left, right = block(normalise(hidden)).chunk(2, -1)
        return torch.addcmul(hidden, left, right)

    def project(self, hidden: Tensor) -> Tensor:
        rate = self.config["hidden_dropout"]
        return self.dropout(self.projection(self.dropout(normalise(hidden), rate)), rate)
