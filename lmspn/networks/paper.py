"""The SPN of Cheng et al. (2014), section 3, layer for layer."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from lmspn.networks.frozen import Freezing
from lmspn.networks.network import Network
from lmspn.text.vocabulary import UNKNOWN_ID

_TINY = 1e-9  # stands for a weight of zero where zero itself could not move
_DENSE_ROWS = 512  # bounds the memory of a dense [rows, vocabulary] product


class PaperSPN(Freezing, Network):
    """P(k | history) = s_k B_k / Z, with M_k = w_k . H and B_k = a_k M_k + b_k M_k^2.

    With any other `degree`, B_k is the polynomial of the authors' code, which adds a constant 1.
    With `log_weights` the parameters are the weights' logs, which suits Adam; without, they are
    the weights themselves, as in the paper.
    """

    mixed_precision = False  # Z sums thousands of nearly equal terms

    def __init__(
        self,
        vocabulary_size: int,
        context: int = 3,
        embedding: int = 100,
        degree: int = 2,
        log_weights: bool = True,
    ) -> None:
        super().__init__(
            vocabulary_size, context, embedding=embedding, degree=degree, log_weights=log_weights
        )

        def random(*shape: int, spread: float) -> nn.Parameter:
            return nn.Parameter(spread * torch.randn(shape) if log_weights else torch.rand(shape))

        self.h = random(vocabulary_size, embedding, spread=0.5)
        self.w = random(vocabulary_size, context * embedding, spread=0.5)
        self.coefficients = nn.ParameterList(
            random(vocabulary_size, spread=0) for _ in range(degree)
        )
        self.s = random(vocabulary_size, spread=0)
        # A factor of each position's w. A log cannot start from a weight of zero, but this can.
        self.gains = nn.Parameter(torch.ones(context), requires_grad=log_weights)

    def _weight(self, parameter: Tensor) -> Tensor:
        return parameter.exp() if self.config["log_weights"] else parameter

    def weights(self) -> tuple[Tensor, Tensor, list[Tensor], Tensor]:
        """The weights into H [K, D], M [K, N * D], B (one [K] for each power of M) and S [K]."""
        return self._weight(self.h), self._w(), self._coefficients(), self._weight(self.s)

    def _w(self) -> Tensor:
        width = self.config["embedding"]
        scale = 1 / (4 * width) if self.config["log_weights"] else 1  # so that M starts near 1
        return self._weight(self.w) * (scale * self.gains.abs()).repeat_interleave(width)

    def _coefficients(self) -> list[Tensor]:
        weights = [self._weight(parameter) for parameter in self.coefficients]
        if len(weights) == 2:
            return weights
        return [weight / math.factorial(power) for power, weight in enumerate(weights, 1)]

    @torch.no_grad()
    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        if self.config["log_weights"]:
            self.s.copy_(log_frequencies)

    @torch.no_grad()
    def start_from(self, parent: Network) -> None:
        assert isinstance(parent, PaperSPN)
        added, width = self.context - parent.context, self.config["embedding"]
        logs = self.config["log_weights"]
        new_w = parent.w[:, -width:].repeat(1, added) * logs
        new_gains = parent.gains.new_full((added,), _TINY if logs else 1.0)
        grown = {
            "w": torch.cat([parent.w, new_w], 1),
            "gains": torch.cat([parent.gains, new_gains]),
        }
        self.load_state_dict(parent.state_dict() | grown)

    def with_more_tokens(self, counts: Tensor) -> Network:
        size, weights = self.vocabulary_size, self.state_dict()
        config: dict[str, Any] = self.config | {"vocabulary_size": size + len(counts)}
        network = PaperSPN(**config)
        rows = torch.cat([torch.arange(size), torch.full((len(counts),), UNKNOWN_ID)])
        grown = {name: value[rows] for name, value in weights.items() if name != "gains"}
        shares = counts / counts.sum()
        s = grown["s"][size:]
        s.copy_(s + shares.log() if self.config["log_weights"] else s * shares)
        network.load_state_dict(weights | grown)
        return network

    @torch.no_grad()
    def constrain(self) -> None:
        if not self.config["log_weights"]:
            for parameter in self.parameters():
                parameter.clamp_(min=_TINY)

    def encode(self, windows: Tensor) -> Tensor:
        """The layer H."""
        return self._weight(self.h.index_select(0, windows.flatten())).view(len(windows), -1)

    def logprob(self, features: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        # Building Q costs as much as summing densely for `features.shape[1]` rows.
        if self.config["degree"] != 2 or (self.training and len(features) < features.shape[1]):
            w = self._w()
            z = torch.cat([self._dense_normaliser(part, w) for part in features.split(_DENSE_ROWS)])
        else:
            w, u, q = self._frozen or self._closed_form()
            self._frozen = None if self.training else (w, u, q)
            z = (torch.addmm(u, features, q) * features).sum(1)
        m = (w.index_select(0, tokens) * features.index_select(0, rows)).sum(1)
        b = self._polynomial(m, [coefficient[tokens] for coefficient in self._coefficients()])
        return self._weight(self.s[tokens]).log() + b.log() - z.log()[rows]

    def _polynomial(self, m: Tensor, coefficients: list[Tensor]) -> Tensor:
        total = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            total = torch.addcmul(coefficient, total, m)
        return total * m if len(coefficients) == 2 else total * m + 1

    def _dense_normaliser(self, features: Tensor, w: Tensor) -> Tensor:
        return self._polynomial(features @ w.T, self._coefficients()) @ self._weight(self.s)

    def _closed_form(self) -> tuple[Tensor, Tensor, Tensor]:
        """w, and the u and Q for which Z = u . H + H' Q H whatever the vocabulary's size."""
        w, (a, b), s = self._w(), self._coefficients(), self._weight(self.s)
        return w, (s * a) @ w, (w * (s * b)[:, None]).T @ w


NETWORK = PaperSPN
