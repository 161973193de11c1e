"""A layer that keeps tables of its weights for as long as it only scores."""

from typing import Any, TypeVar

from torch import nn

L = TypeVar("L", bound="Freezing")


class Freezing(nn.Module):
    """`train` and `eval` drop the tables, and no copy or pickle has them."""

    _frozen: Any = None

    def train(self: L, mode: bool = True) -> L:
        self._frozen = None
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_frozen": None}
