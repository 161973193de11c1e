"""The two-level sum-product output layer."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, pad

from lmspn.networks.frozen import Freezing
from lmspn.text.vocabulary import UNKNOWN_ID

MAX_SHORTLIST = 200
_NEVER = -1e30
_LOOP_WEIGHTS = 30_000  # in a class; from here on, a CPU also trains faster by a loop than by tiles


def class_layout(vocabulary_size: int) -> tuple[int, int, int]:
    """(tokens directly under the root, classes, tokens in a class).

    Ids run through the shortlist and then class by class; only the last class may be short.
    """
    shortlist = min(MAX_SHORTLIST, vocabulary_size - 1)
    class_size = math.ceil(math.sqrt(vocabulary_size - shortlist))
    return shortlist, math.ceil((vocabulary_size - shortlist) / class_size), class_size


class _Tables(NamedTuple):
    """For scoring, each sum is padded with children of no probability."""

    root: Tensor  # [shortlist + classes, width]
    root_bias: Tensor
    members: tuple[Tensor, ...]  # [class_size, width] for each class
    member_bias: Tensor  # [classes, class_size], ruling out the last class's empty slots


class ClassOutput(Freezing):
    """A root sum over frequent tokens and classes, each class a sum over its tokens.

    Every sum's weights are a softmax of the features, so the whole is normalised without
    visiting the other classes. If tokens were added to a trained layer, `first_tokens` is how many
    it began with, which keeps those in their classes.
    """

    def __init__(
        self, vocabulary_size: int, width: int, *, first_tokens: int | None = None
    ) -> None:
        super().__init__()
        self.vocabulary_size = vocabulary_size
        self.shortlist, _, self.class_size = class_layout(first_tokens or vocabulary_size)
        self.classes = math.ceil((vocabulary_size - self.shortlist) / self.class_size)
        slots = self.classes * self.class_size
        self.root_tokens = nn.Parameter(0.05 * torch.randn(self.shortlist, width))
        self.root_classes = nn.Parameter(0.05 * torch.randn(self.classes, width))
        self.class_tokens = nn.Parameter(0.05 * torch.randn(slots, width))
        self.root_bias = nn.Parameter(torch.zeros(self.shortlist + self.classes))
        self.class_bias = nn.Parameter(torch.zeros(slots))

    def _tables(self) -> _Tables:
        """Kept while the layer only scores."""
        if self._frozen:
            return self._frozen
        slots = torch.arange(len(self.class_bias), device=self.class_bias.device)
        empty = slots >= self.vocabulary_size - self.shortlist
        root, root_bias = torch.cat([self.root_tokens, self.root_classes]), self.root_bias
        member_bias = self.class_bias.masked_fill(empty, _NEVER).view(self.classes, -1)
        if self.training or root.requires_grad:
            return _Tables(root, root_bias, self.class_tokens.split(self.class_size), member_bias)
        # A CPU multiplies a quarter faster in whole vectors, and with the weights in columns.
        more, spare = -len(root) % 16, -self.class_size % 8
        members = pad(self.class_tokens.view(self.classes, self.class_size, -1).mT, (0, spare))
        tables = self._frozen = _Tables(
            pad(root, (0, 0, 0, more)),
            pad(root_bias, (0, more), value=_NEVER),
            members.contiguous().mT.unbind(),
            pad(member_bias, (0, spare), value=_NEVER),
        )
        return tables

    def embed(self, tokens: Tensor, *, tied: bool = False) -> Tensor:
        """Input embeddings: the sum of the output vectors on the way to each token.

        `tied` promises that the loss also uses this output. On a CPU, the embeddings' gradient is
        then added to that one row by row, which saves two passes over the whole table.
        """
        child, slot, in_class = self._places(tokens)
        above = embedding(child, self._tables().root)
        if not (tied and self.training and tokens.is_cpu):
            return torch.addcmul(above, embedding(slot, self.class_tokens), in_class[..., None])
        members = in_class.flatten().nonzero()[:, 0]
        member_vectors = embedding(slot.flatten()[members], self.class_tokens, sparse=True)
        return above.flatten(0, -2).index_add(0, members, member_vectors).view_as(above)

    @torch.no_grad()
    def start_from_unigram(self, log_frequencies: Tensor) -> None:
        members = torch.full_like(self.class_bias, -30.0)
        members[: self.vocabulary_size - self.shortlist] = log_frequencies[self.shortlist :]
        by_class = members.view(self.classes, -1)
        root = torch.cat([log_frequencies[: self.shortlist], by_class.logsumexp(1)])
        self.root_bias.copy_(root - root.mean())
        self.class_bias.copy_(by_class.log_softmax(1).flatten())

    @torch.no_grad()
    def take_over(self, parent: "ClassOutput", counts: Tensor) -> None:
        """Copy a layer that lacks the last tokens. Each new class starts as a part of <unk>."""
        known, slots = parent.vocabulary_size - self.shortlist, len(parent.class_bias)
        self.root_tokens.copy_(parent.root_tokens)
        self.class_tokens[:known] = parent.class_tokens[:known]
        self.class_bias[:known] = parent.class_bias[:known]
        self.class_bias[known:slots] = parent.class_bias[slots - self.class_size : known].mean()
        new = torch.zeros_like(self.class_bias)
        new[known : known + len(counts)] = counts
        new = new[slots:].view(-1, self.class_size)
        self.class_bias[slots:] = (new / new.sum(1, keepdim=True)).clamp(min=1e-9).log().flatten()
        unknown = torch.cat([parent.root_tokens, parent.root_classes])[UNKNOWN_ID]
        self.root_classes.copy_(torch.cat([parent.root_classes, unknown.expand(len(new), -1)]))
        added = parent.root_bias[UNKNOWN_ID] + (new.sum(1) / counts.sum()).log()
        self.root_bias.copy_(torch.cat([parent.root_bias, added]))

    def forward(self, features: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        tables, (child, slot, in_class) = self._tables(), self._places(tokens)
        logprob = (
            linear(features, tables.root, tables.root_bias).float().log_softmax(1)[rows, child]
        )
        by_loop = not self.training or tables.members[0].numel() > _LOOP_WEIGHTS
        if by_loop and rows.is_cpu and len(queries := in_class.nonzero()[:, 0]):
            within = self._class_by_class(tables, features, rows[queries], slot[queries])
            return logprob.index_add(0, queries, within)
        classes = torch.where(in_class, child - self.shortlist, self.classes)
        within = self._in_tiles(tables, features, rows, classes, slot % self.class_size)
        return logprob + torch.where(in_class, within, 0.0)

    def _places(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(the root's child above each token, its slot among the classes', whether it has one)."""
        slot = (tokens - self.shortlist).clamp_(min=0)
        child = tokens.clamp(max=self.shortlist) + slot // self.class_size
        return child, slot, tokens >= self.shortlist

    def _class_by_class(
        self, tables: _Tables, features: Tensor, rows: Tensor, slots: Tensor
    ) -> Tensor:
        """ln P(member | class), with no padding, which a CPU pays for in full."""
        count = len(features)
        pairs, pair = (slots // self.class_size * count + rows).unique(return_inverse=True)
        used, sizes = (pairs // count).unique_consecutive(return_counts=True)
        by_class = features.index_select(0, pairs % count).split(sizes.tolist())
        groups = zip(by_class, used.tolist(), tables.member_bias[used], strict=True)
        logits = torch.cat([linear(x, tables.members[index], bias) for x, index, bias in groups])
        return logits.float().log_softmax(1)[pair, slots % self.class_size]

    def _in_tiles(
        self, tables: _Tables, features: Tensor, rows: Tensor, classes: Tensor, members: Tensor
    ) -> Tensor:
        """ln P(member | class). Queries whose class is `self.classes` get an arbitrary value.

        Queries are packed into tiles of one class each, so that all classes share one batched
        product and a GPU never waits for a count.
        """
        count, device = len(rows), rows.device
        tile = min(max(count // (2 * self.classes), 16), 128)
        sizes = classes.new_zeros(self.classes + 1).index_add_(0, classes, torch.ones_like(classes))
        tile_counts = (sizes + tile - 1) // tile
        tile_ends = tile_counts.cumsum(0)
        tiles = max(int(tile_ends[-2]), 1) if rows.is_cpu else count // tile + self.classes

        sorted_classes, order = classes.sort(stable=True)
        shift = (tile_ends - tile_counts) * tile - (sizes.cumsum(0) - sizes)
        places = torch.empty_like(order)
        places[order] = torch.arange(count, device=device) + shift[sorted_classes]
        spare = tiles * tile
        places = torch.where(classes < self.classes, places, spare)
        packed_rows = rows.new_zeros(spare + 1).scatter_(0, places, rows)[:spare]
        tile_class = torch.searchsorted(
            tile_ends, torch.arange(tiles, device=device), right=True
        ).clamp(max=self.classes - 1)

        logits = torch.baddbmm(
            tables.member_bias[:, : self.class_size, None].index_select(0, tile_class),
            self.class_tokens.view(self.classes, self.class_size, -1).index_select(0, tile_class),
            features.index_select(0, packed_rows).view(tiles, tile, -1).transpose(1, 2),
        )  # [tiles, class_size, tile]
        places = places.clamp(max=spare - 1)
        return logits.float().log_softmax(1)[places // tile, members, places % tile]
