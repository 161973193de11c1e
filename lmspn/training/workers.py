"""The processes that torchrun starts. Without it there is one, and nothing to agree on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from lmspn.neural.devices import choose_device


@dataclass(frozen=True)
class Workers:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one worker that writes files and messages."""
        return self.rank == 0

    def share(self, total: int) -> slice:
        return slice(total * self.rank // self.count, total * (self.rank + 1) // self.count)

    def from_leader(self, values: Tensor) -> Tensor:
        if self.count > 1:
            distributed.broadcast(values, 0)
        return values

    def agree(self, value: float) -> float:
        """The leader's value. It travels between CPUs, so that no GPU waits for it."""
        return float(self.from_leader(torch.tensor(value, dtype=torch.float64)))

    def joined(self, rows: Tensor) -> Tensor:
        """A tensor of which each worker has kept only its own share of the rows up to date."""
        whole, mine = torch.zeros_like(rows), self.share(len(rows))
        whole[mine] = rows[mine]
        if self.count > 1 and len(rows):
            distributed.all_reduce(whole)
        return whole


@contextmanager
def join_workers(device_name: str) -> Iterator[Workers]:
    device = choose_device(device_name)
    if not distributed.is_torchelastic_launched():
        yield Workers(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield Workers(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
