"""A child of the root sum that predicts the tokens which followed like contexts."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

CACHE_TOKENS = 1000
_NEVER = -1e4  # stands for ln 0, and keeps gradients finite


class Cache(nn.Module):
    """Its four settings are fitted on the validation text, where the network has not overfitted."""

    settings: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Sharpness, decay with ln(distance), and the bias and slope of the cache's own weight.
        self.register_buffer("settings", torch.tensor([8.0, 0.5, -5.0, 0.6]))

    def forward(self, logprob: Tensor, cosine: Tensor, distance: Tensor, same: Tensor) -> Tensor:
        """Mix the cache into the network's ln P(token), [n].

        For each of m earlier positions [n, m]: the cosine of its features to the current ones,
        how many tokens back it lies (outside 1..CACHE_TOKENS it is ignored), and whether the
        token there was the same.
        """
        sharpness, decay, bias, slope = self.settings
        held = (distance > 0) & (distance <= CACHE_TOKENS)
        affinity = sharpness * cosine - decay * (distance.clamp(min=1) + 10.0).log()
        affinity = affinity.masked_fill(~held, _NEVER)
        total = affinity.logsumexp(1)
        cached = affinity.masked_fill(~same, _NEVER).logsumexp(1) - total
        # The cache counts for more when it holds a context like this one; when empty, for nothing.
        odds = (bias + slope * total).masked_fill(~held.any(1), _NEVER)
        return torch.logaddexp(logsigmoid(-odds) + logprob, logsigmoid(odds) + cached)
