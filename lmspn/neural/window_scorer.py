"""Scores with a fixed-context network. A state is a window of token ids."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from lmspn.arrays import Floats, Ints
from lmspn.lm import Scorer
from lmspn.networks.network import Network
from lmspn.neural.chunks import distinct_rows, on_device, score_in_chunks
from lmspn.text.vocabulary import END_ID
from lmspn.windows import Windows


class WindowScorer(Scorer):
    def __init__(self, network: Network) -> None:
        self._network = network
        self._windows = Windows(network.context, END_ID)

    def start(self) -> int:
        return self._windows.start

    def advance(self, states: Ints, words: Ints) -> Ints:
        return self._windows.advance(states, words)

    def logprob(self, states: Ints, words: Ints) -> Floats:
        return _score(self._network, self._windows.words, states, words)


def score_windows(network: Network, tokens: Ints, lengths: Ints) -> Floats:
    """ln P of each token of sentences that include their ends, with no walk from state to state."""
    context = network.context
    places = np.arange(len(tokens)) + context * np.repeat(np.arange(1, len(lengths) + 1), lengths)
    padded = np.full(len(tokens) + context * len(lengths), END_ID, np.int32)
    padded[places] = tokens
    windows, states = distinct_rows(*(padded[places - back] for back in range(1, context + 1)))
    (states, tokens), pairs = distinct_rows(states, tokens)
    return _score(network, lambda chunk: windows.T[chunk], states, tokens)[pairs]


def _score(network: Network, windows: Callable[[Ints], Ints], states: Ints, tokens: Ints) -> Floats:
    device = network.device

    def score(distinct: Ints, rows: Tensor, tokens: Tensor) -> Tensor:
        return network.logprob(network.encode(on_device(windows(distinct), device)), rows, tokens)

    return score_in_chunks(score, states, tokens, device)
