"""Weighs the systems with no references, and counts their votes in the slots of a whole run."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from rescoring.candidates.combination.poll import Poll

# As shares of all the votes: what a word gains if the systems agree on it elsewhere, for each
# neighbour that they agree on beside it elsewhere, and if it repeats a neighbour.
_KNOWN_WORD, _KNOWN_PAIR, _STUTTER = 0.10, 0.10, 0.2
_WORD_PRICE = 0.15
_HALF_EVIDENCE = 500  # slots, at which all the above and the weights have half their effect
_FAMILIARITY = 2.8  # ln of the weight that a system gains if all its own words are known
_DISTANCE = 0.8
_COPY = 0.5  # of the largest distance between good systems; nearer ones begin to share a vote
_UNSURE = 0.25  # the vote for a word of confidence 0
MIN_WEIGHT = 0.001  # so that any system can stand in where the others abstain


class Tally:
    """Arrays are [voter, slot], over the slots on which the voters differ."""

    def __init__(self, polls: Sequence[Poll], systems: int) -> None:
        voters = sorted(
            {(v.rank, v.system) for p in polls for v in p.voters} | {(0, s) for s in range(systems)}
        )
        self.rows = {voter: row for row, voter in enumerate(voters)}
        self.system, self.systems = np.array([system for _, system in voters]), systems
        self.starts = np.cumsum([0, *(poll.key.shape[1] for poll in polls)])
        shape = len(voters), self.starts[-1]
        key, share = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        confidence = np.full(shape, np.nan, np.float32)
        for poll, start in zip(polls, self.starts, strict=False):
            where = self.rows_of(poll), slice(start, start + poll.key.shape[1])
            key[where], share[where], confidence[where] = poll.key, poll.share, poll.confidence
        self.is_disputed = ((key != key.max(0)) & (share > 0)).any(0)
        self._all_keys, self._all_shares = key, share
        self.key, self.share = key[:, self.is_disputed], share[:, self.is_disputed]
        sureness = _UNSURE + (1 - _UNSURE) * confidence[:, self.is_disputed].clip(0, 1)
        if (is_given := ~np.isnan(sureness)).any():  # the others count as the mean of these
            self.share = self.share * np.where(is_given, sureness / sureness[is_given].mean(), 1)
        self._evidence = shape[1] / (shape[1] + _HALF_EVIDENCE)
        self.distance = self._distances()
        self._known, self._bonus = self._familiarity()

    def rows_of(self, poll: Poll) -> list[int]:
        return [self.rows[voter.rank, voter.system] for voter in poll.voters]

    def votes(self, weights: Floats) -> Floats:
        """The share of the weight that is behind each voter's key."""
        cast = self.share * np.maximum(weights, MIN_WEIGHT)[self.system, None]
        return _behind(self.key, cast / cast.sum(0))

    def only(self, kept: Bools) -> "Tally":
        """For counting the votes in some of the disputed slots."""
        part = copy.copy(self)
        part.key, part.share, part._bonus = (
            a[:, kept] for a in (self.key, self.share, self._bonus)
        )
        return part

    @cached_property
    def parts(self) -> Floats:
        """Voters with the same key share 1."""
        votes = (self.share > 0) * 1.0
        return votes / _behind(self.key, votes).clip(1)

    def bonus(self, drop_price: float) -> Floats:
        return self._bonus - drop_price * (self.key == 0)

    def _distances(self) -> Floats:
        """Between each two systems' own choices, as a share of the slots where both vote."""
        votes, key = self._all_shares[: self.systems] > 0, self._all_keys[: self.systems]
        return np.array(
            [
                ((key != own) & votes & cast).sum(1)
                / (((key | own) > 0) & votes & cast).sum(1).clip(1)
                for own, cast in zip(key, votes, strict=True)
            ]
        )

    def _familiarity(self) -> tuple[Bools, Floats]:
        """Errors are seldom words or pairs that the systems agree on elsewhere."""
        key = self._all_keys[: self.systems]
        cast = self._all_shares[: self.systems] > 0
        cast = cast / (1 + (self.distance == 0).sum(1) - 1)[:, None]
        behind = _behind(key, cast / cast.sum(0).clip(1e-9)).round(9)
        is_sure = behind.max(0) > 0.5
        top = np.where(is_sure, key[behind.argmax(0), np.arange(key.shape[1])], -1).astype(np.int64)
        spoken = np.flatnonzero(top != 0)
        padded = np.concatenate([[-1], top[spoken], [-1]])
        slots = np.flatnonzero(self.is_disputed)
        before = padded[np.searchsorted(spoken, slots, "left")]
        after = padded[np.searchsorted(spoken, slots, "right") + 1]
        is_word, own = self.key > 0, self.key == top[slots]
        known = is_word & (_counts(padded, self.key) > own)
        pairs = ((padded[:-1] << 32) + padded[1:])[(padded[:-1] > 0) & (padded[1:] > 0)]
        wide = self.key.astype(np.int64)
        beside = (_counts(pairs, (before << 32) + wide) > own) * 1.0 + (
            _counts(pairs, (wide << 32) + after) > own
        )
        stutters = (self.key == before) | (self.key == after)
        self.F = known, beside * is_word, stutters & is_word, is_word
        bonus = _KNOWN_WORD * known + _KNOWN_PAIR * beside + _STUTTER * stutters - _WORD_PRICE
        return known, self._evidence * bonus * is_word

    @cached_property
    def weights(self) -> Floats:
        """They add up to 1."""
        key, known = self.key[: self.systems], self._known[: self.systems]
        speaks = key > 0
        copies = (self.distance == 0).sum(1)
        lead = np.zeros((self.systems, self.systems))  # how much more often a word is known
        for row in range(self.systems):
            both = speaks & speaks[row] & (key != key[row])
            lead[row] = (both * (known[row] * 1 - known)).sum(1) / (both.sum(1) + 30)
        quality = _FAMILIARITY * self._evidence * (lead / copies).sum(1) / (1 / copies).sum()
        weights = good = np.exp(quality - quality.max())
        if not (far := (self.distance * np.outer(good, good)).max()):
            return np.full(self.systems, 1 / self.systems)
        apart = np.minimum(self.distance / (_COPY * far), 1)
        copies = (1 - apart).sum(1)
        for _ in range(2):  # the distance from the other systems, the good ones counting most
            counted = apart * weights / copies
            remote = (counted * self.distance).sum(1) / counted.sum(1)
            weights = good * (remote / remote.min()) ** (-_DISTANCE * self._evidence)
        weights = weights / copies
        return (weights / weights.sum()).round(9)


def _behind(key: Ints, cast: Floats) -> Floats:
    total = np.zeros(key.shape)
    for own, weight in zip(key, cast, strict=True):
        total += (key == own) * weight
    return total


def _counts(items: Ints, sought: Ints) -> Ints:
    items = np.sort(items)
    return np.searchsorted(items, sought, "right") - np.searchsorted(items, sought, "left")
