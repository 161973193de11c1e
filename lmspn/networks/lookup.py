"""The deep SPN's window and first block as sums of table rows, which is quicker on a CPU.

Centring is linear, so the window's sums and the block's are both sums over positions; only the
division by the deviation is not. So one product for each token at each position serves all the
windows that have it there, in this call and in later ones.
"""

import threading
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

_PIECE = 1024  # windows, whose activations then stay in a CPU's cache
_MAX_VALUES = 1 << 25  # in the tables: 128 MB, or 29,000 rows at the default width


class Lookup:
    """Threads may share it: rows are only ever added, and full tables give way to new ones."""

    def __init__(
        self, window: nn.Linear, block: nn.Module, context: int, tokens: int, epsilon: float
    ) -> None:
        sums = torch.cat([window.weight.T, window.bias[None] / context]).detach()
        sums = sums - sums.mean(1, keepdim=True)  # no later layer sees the mean
        # For the sums and for the block's two factors: the weights by position, then the bias.
        self._folded = sums, sums @ block.get_parameter("weight").detach().T
        self._factor_bias = block.get_parameter("bias").detach()
        self._context, self._tokens, self._epsilon = context, tokens, epsilon
        self._room = _MAX_VALUES // (3 * sums.shape[1])  # the system maps a row at its first use
        self._lock = threading.Lock()
        self._start_anew()

    def first_block(self, windows: Tensor, embed: Callable[[Tensor], Tensor]) -> Iterator[Tensor]:
        """The first block's output, piece by piece."""
        for many in windows.split((self._room - 1) // self._context):
            with self._lock:
                rows, (sums, factors) = self._rows(many, embed), self._tables
            for part in rows.split(_PIECE):
                hidden = embedding_bag(part, sums, mode="sum")
                variance = torch.linalg.vector_norm(hidden, dim=1, keepdim=True).square_()
                scale = variance.div_(hidden.shape[1]).add_(self._epsilon).rsqrt_()
                shares = pad(scale.expand(part.shape), (0, 1), value=1.0)  # row 0 is the bias
                both = embedding_bag(
                    pad(part, (0, 1)), factors, mode="sum", per_sample_weights=shares
                )
                yield hidden.addcmul_(*both.chunk(2, 1))

    @torch.inference_mode()
    def _start_anew(self) -> None:
        self._tables = [torch.empty(self._room, folded.shape[1]) for folded in self._folded]
        self._tables[1][0], self._used = self._factor_bias, 1
        self._row_of = torch.zeros(self._context * self._tokens, dtype=torch.int64)

    @torch.inference_mode()
    def _rows(self, windows: Tensor, embed: Callable[[Tensor], Tensor]) -> Tensor:
        keys = windows + self._tokens * torch.arange(self._context)
        new = keys[self._row_of.take(keys) == 0].unique()
        if self._used + len(new) > self._room:
            self._start_anew()
            new = keys.unique()
        counts = (new // self._tokens).bincount(minlength=self._context).tolist()
        vectors, first = embed(new % self._tokens).split(counts), self._used
        self._used += len(new)
        for folded, table in zip(self._folded, self._tables, strict=True):
            places = table[first : self._used].split(counts)
            for embedded, weights, out in zip(
                vectors, folded[:-1].chunk(len(counts)), places, strict=True
            ):
                torch.addmm(folded[-1], embedded, weights, out=out)
        self._row_of[new] = torch.arange(first, self._used)
        return self._row_of.take(keys)
