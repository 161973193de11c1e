"""The recurrent SPN: the deep SPN with a gated running sum under each block."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lmspn.networks.cache import Cache
from lmspn.networks.deep import DeepSPN, normalise
from lmspn.networks.network import RecurrentNetwork

_PAIR_WIDTH = 64


class RecurrentSPN(DeepSPN, RecurrentNetwork):
    """With `pairs`, the last two tokens also pick a vector from a hash table of that many rows."""

    def __init__(self, vocabulary_size: int, pairs: int = 0, **settings: Any) -> None:
        super().__init__(vocabulary_size, **settings)
        hidden = self.config["hidden"]
        self.memories = nn.ModuleList(_Memory(hidden) for _ in self.blocks)
        self.state_size = hidden * len(self.blocks)
        self.cache = Cache(self.config["embedding"])
        if pairs:
            self.config["pairs"] = pairs
            table = torch.zeros(pairs, _PAIR_WIDTH)
            self.pair_table = nn.Embedding(pairs, _PAIR_WIDTH, sparse=True, _weight=table)
            self.pair_sums = nn.Linear(_PAIR_WIDTH, hidden, bias=False)

    def sum_window(self, windows: Tensor) -> Tensor:
        sums = super().sum_window(windows)
        if "pairs" not in self.config:
            return sums
        # Stored models depend on this hash.
        keys = windows[..., :2]
        rows = (keys[..., 0] * 506_952_113 + keys[..., -1] * 1_327_217_885) % (2**31 - 1)
        vectors = self.pair_table(rows % self.config["pairs"])
        return sums + self.pair_sums.forward(self.dropout(vectors, self.config["input_dropout"]))

    def run(self, windows: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, Tensor]:
        before, keep = state.chunk(len(self.blocks), 1), keep.float()
        features, states = self._layers(windows, lambda n, x: RunningSums.apply(x, before[n], keep))
        return features, torch.cat(states, -1)

    def _run_tree(
        self, windows: Tensor, states: Tensor, nodes: Tensor, parents: Tensor, sizes: list[int]
    ) -> Tensor:
        def sums_down_the_tree(block: int, odds_and_inputs: Tensor) -> Tensor:
            odds, inputs = odds_and_inputs.chunk(2, -1)
            pool, sums = states.chunk(len(self.blocks), 1)[block], torch.empty_like(odds)
            levels = (x.split(sizes) for x in (inputs, odds.sigmoid(), sums, nodes, parents))
            for value, gate, out, level_nodes, above in zip(*levels, strict=True):
                pool.index_copy_(
                    0, level_nodes, torch.lerp(value, pool.index_select(0, above), gate, out=out)
                )
            return sums

        return self._layers(windows, sums_down_the_tree)[0]

    def _layers(
        self, windows: Tensor, running_sums: Callable[[int, Tensor], Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """(the features, each block's running sums)."""
        hidden, states = self.sum_window(windows), []
        for index, (memory, block) in enumerate(zip(self.memories, self.blocks, strict=True)):
            states.append(running_sums(index, memory(normalise(hidden)).float()))
            recalled = self.dropout(states[-1], self.config["hidden_dropout"])
            hidden = self.add_products(block, hidden + memory.get_submodule("recall")(recalled))
        return self.project(hidden), states


class _Memory(nn.Module):
    """s = g * s + (1 - g) * x. Neither g nor x reads s, so all steps share one product."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate_and_input = nn.Linear(width, 2 * width)
        self.recall = nn.Linear(width, width, bias=False)
        with torch.no_grad():  # spans from two tokens to about a hundred
            self.gate_and_input.bias[:width] = 4.5 * torch.linspace(0, 1, width) ** 2

    def forward(self, hidden: Tensor) -> Tensor:
        """The log-odds of g, and x, side by side."""
        return self.gate_and_input.forward(hidden)


class RunningSums(torch.autograd.Function):
    """The sums [time, streams, width], from the gates' log-odds and the inputs, side by side.

    Its own gradient takes a third of autograd's passes over memory.
    """

    @staticmethod
    def forward(ctx: Any, odds_and_inputs: Tensor, state: Tensor, keep: Tensor) -> Tensor:
        odds, inputs = odds_and_inputs.chunk(2, -1)
        gates = odds.sigmoid()
        sums = torch.empty_like(gates)
        for value, kept, gate, out in zip(inputs, keep, gates, sums, strict=True):
            state = torch.lerp(value, state * kept, gate, out=out)
        ctx.save_for_backward(gates, sums, inputs, keep)
        return sums

    @staticmethod
    def backward(ctx: Any, by_sums: Tensor) -> tuple[Tensor, Tensor, None]:
        gates, sums, inputs, keep = ctx.saved_tensors
        by_both = gates.new_empty(*gates.shape[:-1], 2 * gates.shape[-1])
        by_odds, by_inputs = by_both.chunk(2, -1)
        by_state = torch.zeros_like(gates[0])
        for time in reversed(range(len(gates))):
            total = by_state.add_(by_sums[time])
            by_state = total * gates[time]
            torch.sub(total, by_state, out=by_inputs[time])
            by_state.mul_(keep[time])
        torch.sub(sums, inputs, out=by_odds).mul_(by_inputs)  # as s - x = g * (earlier s - x)
        return by_both, by_state, None


NETWORK = RecurrentSPN
