"""Fits a recurrent SPN's cache to the validation text."""

from itertools import chain

import torch
from torch import Tensor

from lmspn.networks.cache import CACHE_TOKENS, Cache
from lmspn.networks.network import Network
from lmspn.text.vocabulary import END_ID
from lmspn.training.batches import read_through
from lmspn.training.partner import mixed

_TEXT_TOKENS = 80_000
_SAMPLE_TOKENS = 12_000
_SENTENCE_TOKENS = 100
_BAND_ROWS = 100  # of the sample, whose caches mostly overlap
_ROWS = 200  # of the sample at once, which bounds memory
_ITERATIONS = 40
_GATE_STEP = 10.0  # a unit vector's entries are small, so the gate needs longer steps


def fit_cache(network: Network, cache: Cache, valid: Tensor, partner: Tensor | None = None) -> None:
    """Maximise the likelihood with history carried and with it reset, at equal weight."""
    tokens = valid[:_TEXT_TOKENS].long()
    with torch.no_grad():
        features, logprob = map(torch.cat, zip(*read_through(network, tokens), strict=True))
    unit = torch.nn.functional.normalize(features)
    now = torch.arange(0, len(tokens), len(tokens) // _SAMPLE_TOKENS + 1, device=tokens.device)
    back = torch.arange(1, CACHE_TOKENS + 1, device=tokens.device)
    then = (now[:, None] - back).clamp(min=0)
    # Filled in place: small results between large temporaries would pin gigabytes of heap.
    cosine = unit.new_empty(then.shape)
    for band, earlier, out in zip(*(x.split(_BAND_ROWS) for x in (now, then, cosine)), strict=True):
        first = int(earlier.min())
        torch.gather(unit[band] @ unit[first : int(band[-1]) + 1].T, 1, earlier - first, out=out)
    distance, same = back * (back <= now[:, None]), tokens[then] == tokens[now, None]
    ends = (tokens[then[:, :_SENTENCE_TOKENS]] == END_ID).cumsum(1)
    in_sentence = distance[:, :_SENTENCE_TOKENS] * (ends == 0)

    start = Cache(0).settings.to(tokens.device)
    settings = start.clone().requires_grad_()
    gate = torch.zeros_like(cache.gate, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [settings, gate], max_iter=_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def part_loss(rows: slice) -> Tensor:
        cache.settings, cache.gate = settings, _GATE_STEP * gate
        current, near = (logprob[now[rows]], unit[now[rows]]), (rows, slice(_SENTENCE_TOKENS))
        carried = cache(*current, cosine[rows], distance[rows], same[rows])
        reset = cache(*current, cosine[near], in_sentence[rows], same[near])
        if partner is not None:
            carried, reset = (mixed(own, partner[now[rows]]) for own in (carried, reset))
        return -(carried + reset).sum()

    def loss() -> Tensor:
        optimiser.zero_grad()
        # A weak pull towards the defaults keeps a short text from giving wild values.
        pull = 0.1 * (settings - start).square().sum() + 0.5 * (_GATE_STEP * gate).square().sum()
        parts = (part_loss(slice(first, first + _ROWS)) for first in range(0, len(now), _ROWS))
        total = start.new_zeros(())
        for value in chain([pull], parts):
            (value / len(now)).backward()
            total += value.detach() / len(now)
        return total

    optimiser.step(loss)
    cache.settings, cache.gate = settings.detach(), _GATE_STEP * gate.detach()
