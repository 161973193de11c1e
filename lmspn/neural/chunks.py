"""Cuts a batch of queries into pieces that fit the device, keeping each state in one piece."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints
from lmspn.errors import gpu_memory_errors, is_out_of_memory

_CPU_CHUNK = 1 << 15  # queries
_GPU_CHUNK = 1 << 19


@contextmanager
def scoring(device: torch.device) -> Iterator[None]:
    """32-bit arithmetic, whatever autocast the caller is in, and no record for gradients."""
    with (
        torch.autocast(device.type, enabled=False),
        torch.inference_mode(),
        gpu_memory_errors(),
    ):
        yield


def distinct_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """(the columns of the distinct rows, in order of appearance; each row's place among them)."""
    table = RowTable(len(columns))
    places = table.add(*columns)
    return table.columns(np.arange(len(table))), places


def on_device(values: Ints, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values)).to(device).long()


def score_in_chunks(
    score: Callable[[Ints, Tensor, Tensor], Tensor],
    states: Ints,
    tokens: Ints,
    device: torch.device,
    shrink: int = 1,
) -> Floats:
    """Call `score(distinct states, each query's row among them, tokens)` on each piece.

    Pieces are `shrink` times smaller than usual, and halve when the GPU runs out of memory.
    """
    order = np.argsort(states, kind="stable")
    states = states[order]
    is_new = np.diff(states, prepend=-1) != 0
    firsts, rows = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    size = (_CPU_CHUNK if device.type == "cpu" else _GPU_CHUNK) // shrink
    logprobs, start = np.empty(len(states)), 0
    with scoring(device):
        device_rows, device_tokens = on_device(rows, device), on_device(tokens[order], device)
        scores = torch.empty(len(states), device=device)
        while start < len(states):
            stop = min(start + size, len(states))
            if stop < len(states) and firsts[rows[stop]] > start:
                stop = int(firsts[rows[stop]])
            distinct = states[firsts[rows[start] : rows[stop - 1] + 1]]
            try:
                scores[start:stop] = score(
                    distinct, device_rows[start:stop] - int(rows[start]), device_tokens[start:stop]
                )
                start = stop
            except RuntimeError as error:
                if size == 1 or not is_out_of_memory(error):
                    raise
                size //= 2
    logprobs[order] = scores.cpu().numpy()
    return logprobs
