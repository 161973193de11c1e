"""Scores with a recurrent network. A state is a node of a tree of sentence prefixes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints
from lmspn.lm import Scorer, states_along
from lmspn.networks.cache import CACHE_TOKENS, Cache
from lmspn.networks.network import RecurrentNetwork
from lmspn.neural.chunks import distinct_rows, on_device, score_in_chunks, scoring
from lmspn.text.vocabulary import END_ID

_RUN_NODES = 2048  # through the network at once
_CACHE_NODES = 128  # against the cache at once; neighbours share most of their ancestors


@dataclass(frozen=True, eq=False)
class History:
    """What a network keeps of the sentences it has read."""

    state: Tensor  # [1, state_size]
    features: Tensor  # [m, width]: unit vectors, for the cache
    tokens: Tensor  # [m]: the token that followed each

    @classmethod
    def empty(cls, network: RecurrentNetwork) -> "History":
        state = torch.zeros(1, network.state_size, device=network.device)
        return cls(state, state.new_zeros(0), state.new_zeros(0, dtype=torch.int64))


class RecurrentScorer(Scorer):
    """A tree for each history. `advance` only grows it; the network runs when a score is needed."""

    def __init__(self, network: RecurrentNetwork, histories: Sequence[History]) -> None:
        self._network, self._histories = network, histories
        self._tree = RowTable(4)  # parent, token, depth, history
        # Under each root lies a node that is its own parent, and holds the history's state.
        numbers = np.arange(len(histories))
        ends, depths = np.full_like(numbers, END_ID), np.zeros_like(numbers)
        self.roots = self._tree.add(
            self._tree.add(numbers, ends, depths - 1, numbers), ends, depths, numbers
        )
        self._computed = len(numbers)  # nodes below this number have their rows in the two tensors
        with scoring(network.device):
            self._states = torch.cat([history.state for history in histories])
        self._features = self._states.new_zeros(0)

    def start(self) -> int:
        return int(self.roots[0])

    def advance(self, states: Ints, words: Ints) -> Ints:
        _, _, depths, histories = self._tree.columns(states)
        return self._tree.add(states, words, depths + 1, histories)

    def logprob(self, states: Ints, words: Ints) -> Floats:
        with scoring(self._network.device):
            self._compute_new_nodes()
        # In the caller's order, which keeps the nodes of a sentence, and of a history, together.
        (states, words), pairs = distinct_rows(states, words)
        [nodes], places = distinct_rows(states)

        def score(chunk: Ints, rows: Tensor, tokens: Tensor) -> Tensor:
            return self._score(nodes[chunk], rows, tokens)

        return score_in_chunks(score, places, words, self._network.device, shrink=8)[pairs]

    def histories_after(self, first: Ints, tokens: Ints, lengths: Ints) -> list[History]:
        """For sentences that begin at the roots `first`, and include their ends."""
        nodes, device = states_along(self, first, tokens, lengths), self._network.device
        with scoring(device):
            self._compute_new_nodes()
            parts = zip(
                (self._histories[index] for index in self._tree.columns(first)[3]),
                self._states[on_device(nodes[np.cumsum(lengths) - 1], device)],
                normalize(self._features[on_device(nodes, device)]).split(lengths.tolist()),
                on_device(tokens, device).split(lengths.tolist()),
                strict=True,
            )
            return [
                History(
                    state[None].clone(),
                    torch.cat([before.features, features])[-CACHE_TOKENS:],
                    torch.cat([before.tokens, followers])[-CACHE_TOKENS:],
                )
                for before, state, features, followers in parts
            ]

    def _score(self, nodes: Ints, rows: Tensor, tokens: Tensor) -> Tensor:
        """`rows` is sorted."""
        network = self._network
        features = self._features.index_select(0, on_device(nodes, network.device))
        logprob = network.logprob(features, rows, tokens)
        if network.cache is None:
            return logprob
        _, _, depths, histories = self._tree.columns(nodes)
        parents, followers = self._ancestors(nodes, min(max(depths.max(), 1), CACHE_TOKENS))
        changes = np.flatnonzero(np.diff(histories)) + 1
        cuts = [
            cut
            for first, last in pairwise([0, *changes, len(nodes)])
            for cut in range(first, last, _CACHE_NODES)
        ]
        cuts.append(len(nodes))
        unit, query_cuts = normalize(features), np.searchsorted(rows.cpu().numpy(), cuts)
        for (first, last), queries in zip(pairwise(cuts), pairwise(query_cuts), strict=True):
            of_history, asked = slice(first, last), slice(*queries)
            reach = slice(max(depths[of_history].max(), 1))
            logprob[asked] = self._with_cache(
                network.cache,
                self._histories[histories[first]],
                (
                    unit[of_history],
                    depths[of_history],
                    parents[of_history, reach],
                    followers[of_history, reach],
                ),
                (rows[asked] - first, tokens[asked], logprob[asked]),
            )
        return logprob

    def _with_cache(
        self,
        cache: Cache,
        history: History,
        nodes: tuple[Tensor, Ints, Ints, Ints],
        queries: tuple[Tensor, Tensor, Tensor],
    ) -> Tensor:
        """The cache holds the sentence's own earlier positions, then the history's."""
        (unit, depths, parents, followers), (rows, tokens, logprob) = nodes, queries
        device = unit.device
        [ancestors], places = distinct_rows(parents.ravel())
        keys = normalize(self._features.index_select(0, on_device(ancestors, device)))
        cosine = (unit @ keys.T).gather(1, on_device(places.reshape(parents.shape), device))
        back = torch.arange(1, parents.shape[1] + 1, dtype=torch.int32, device=device)
        depth = on_device(depths, device).int()[:, None]
        distance, same = (
            back * (back <= depth),
            on_device(followers, device)[rows] == tokens[:, None],
        )
        if count := len(history.tokens):
            earlier = torch.arange(count, 0, -1, dtype=torch.int32, device=device)
            cosine = torch.cat([cosine, unit @ history.features.T], 1)
            distance = torch.cat([distance, depth + earlier], 1)
            same = torch.cat([same, history.tokens == tokens[:, None]], 1)
        return cache.forward(logprob, unit, cosine, distance, same, rows)

    def _ancestors(self, nodes: Ints, count: int) -> tuple[Ints, Ints]:
        """[n, count] each: the nearest ancestors, and the token that followed each of them."""
        parents, tokens = np.empty((2, count, len(nodes)), np.int32)
        for back in range(count):
            nodes, tokens[back], _, _ = self._tree.columns(nodes)
            parents[back] = nodes
        return parents.T, tokens.T

    def _compute_new_nodes(self) -> None:
        network, device = self._network, self._network.device
        new = np.arange(self._computed, len(self._tree))
        new = new[np.argsort(self._tree.columns(new)[2], kind="stable")]
        self._states = self._with_room(self._states, network.state_size)
        for start in range(0, len(new), _RUN_NODES):
            nodes = new[start : start + _RUN_NODES]
            parents, _, depths, _ = self._tree.columns(nodes)
            windows = on_device(self._ancestors(nodes, network.context)[1], device)
            rows, above = on_device(nodes, device), on_device(parents, device)
            if (parents[1:] == nodes[:-1]).all():  # a lone sentence is a stream
                keep = self._states.new_ones(len(nodes), 1, 1)
                features, states = network.run(windows[:, None], self._states[above[:1]], keep)
                features, self._states[rows] = features[:, 0], states[:, 0]
            else:
                sizes = np.unique(depths, return_counts=True)[1].tolist()
                features = network._run_tree(windows, self._states, rows, above, sizes)
            self._features = self._with_room(self._features, features.shape[1])
            self._features[rows] = features
        self._computed = len(self._tree)

    def _with_room(self, pool: Tensor, width: int) -> Tensor:
        if len(pool) >= len(self._tree):
            return pool
        larger = pool.new_empty(len(pool) + len(self._tree), width)
        larger[: len(self._histories)] = 0  # the features under the roots are read, and ignored
        larger[: len(pool)] = pool.view(-1, width)
        return larger
