"""Fits a recurrent SPN's cache to the validation text."""

import torch
from torch import Tensor

from lmspn.models.cache import CACHE_TOKENS, Cache
from lmspn.models.network import Network
from lmspn.training.batches import read_through
from lmspn.vocabulary import END_ID

_TEXT_TOKENS = 80_000
_SAMPLE_TOKENS = 12_000
_SENTENCE_TOKENS = 100


def fit_cache(network: Network, cache: Cache, valid: Tensor) -> None:
    """Maximise the likelihood with history carried and with it reset, at equal weight."""
    tokens = valid[:_TEXT_TOKENS].long()
    with torch.no_grad():
        features, logprob = map(torch.cat, zip(*read_through(network, tokens), strict=True))
    unit = torch.nn.functional.normalize(features)
    now = torch.arange(0, len(tokens), len(tokens) // _SAMPLE_TOKENS + 1, device=tokens.device)
    back = torch.arange(1, CACHE_TOKENS + 1, device=tokens.device)
    then = (now[:, None] - back).clamp(min=0)
    parts = zip(now.split(32), then.split(32), strict=True)
    cosine = torch.cat([torch.einsum("nd,nmd->nm", unit[n], unit[t]) for n, t in parts])
    distance, same = back * (back <= now[:, None]), tokens[then] == tokens[now, None]
    near = slice(None), slice(_SENTENCE_TOKENS)
    in_sentence = distance[near] * ((tokens[then[near]] == END_ID).cumsum(1) == 0)

    start = Cache().settings.to(tokens.device)
    cache.settings = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([cache.settings], max_iter=25, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        carried = cache(logprob[now], cosine, distance, same)
        reset = cache(logprob[now], cosine[near], in_sentence, same[near])
        # A weak pull towards the defaults keeps a short text from giving wild values.
        value = (0.1 * (cache.settings - start).square().sum() - (carried + reset).sum()) / len(now)
        value.backward()
        return value

    optimiser.step(loss)
    cache.settings = cache.settings.detach()
