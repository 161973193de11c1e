"""The SPN of Cheng et al. (2014), section 3, layer for layer."""

import math

import torch
from torch import Tensor, nn

from lmspn.models.network import Network


class PaperSPN(Network):
    """P(k | history) = s_k B_k / Z, with B_k = a_k M_k + b_k M_k^2 and M_k = w_k . H.

    Parameters are the logs of the weights, which keeps every weight positive.
    """

    def __init__(self, vocabulary_size: int, context: int = 3, embedding: int = 100) -> None:
        super().__init__(vocabulary_size, context, embedding=embedding)
        self.log_h = nn.Parameter(0.5 * torch.randn(vocabulary_size, embedding))
        self.log_w = nn.Parameter(0.5 * torch.randn(vocabulary_size, context * embedding))
        self.log_a = nn.Parameter(torch.zeros(vocabulary_size))
        self.log_b = nn.Parameter(torch.zeros(vocabulary_size))
        self.log_s = nn.Parameter(torch.zeros(vocabulary_size))
        self._frozen: tuple[Tensor, Tensor, Tensor] | None = None

    def train(self, mode: bool = True) -> "PaperSPN":
        self._frozen = None
        return super().train(mode)

    @torch.no_grad()
    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        self.log_s.copy_(log_frequencies)

    def encode(self, windows: Tensor) -> Tensor:
        """The layer H, scaled so that M starts near 1."""
        log_h = self.log_h.index_select(0, windows.flatten()).view(len(windows), -1)
        return (log_h - math.log(4 * self.config["embedding"])).exp()

    def logprob(self, features: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        w, u, q = self._frozen or self._normaliser()
        if not self.training:
            self._frozen = w, u, q
        z = (torch.addmm(u, features, q) * features).sum(1)
        m = (w.index_select(0, tokens) * features.index_select(0, rows)).sum(1)
        log_b = m.log() + torch.logaddexp(self.log_a[tokens], self.log_b[tokens] + m.log())
        return self.log_s[tokens] + log_b - z.log()[rows]

    def _normaliser(self) -> tuple[Tensor, Tensor, Tensor]:
        """w, and the u and Q for which Z = u . H + H' Q H whatever the vocabulary's size."""
        w = self.log_w.exp()
        u = (self.log_s + self.log_a).exp() @ w
        q = (w * (self.log_s + self.log_b).exp()[:, None]).T @ w
        return w, u, q
