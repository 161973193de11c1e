"""Counts the votes in all the slots of a run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from rescoring.rover.confusion_network import ConfusionNetwork
from rescoring.rover.system_weights import distances, evidence_of, weigh

MIN_WEIGHT = 0.001  # so that any system can stand in where the others abstain

# What a word gains, as a share of three systems' votes: if the systems agree on it elsewhere, for
# each neighbour that they agree on beside it elsewhere, and if it repeats a neighbour, as
# recognisers tidy stutters away. More systems need less help.
_KNOWN_WORD, _KNOWN_PAIR, _STUTTER = 0.12, 0.12, 0.25
_WORD_PRICE = 0.17
_MAJORITY = 0.55  # of the weight; one of two systems is none
_NEARBY, _STRAYING = 3, 1.5  # ln of what a vote loses if its system is alone in the nearby slots
_UNSURE = 0.25  # the vote for a word of confidence 0


@dataclass(frozen=True)
class VoteCount:
    """Arrays are [voter, slot], over the slots where the voters differ."""

    system: Ints  # each voter's. The systems' own choices come first, in order.
    key: Ints
    share: Floats  # of its system's vote
    trust: Floats  # a factor on that, about 1
    bonus: Floats

    def agreement(self, weights: Floats, trust: Floats | float = 1.0) -> Floats:
        """The share of the weight that is behind each voter's key."""
        cast = self.share * trust * np.maximum(weights, MIN_WEIGHT)[self.system, None]
        return behind(self.key, cast)

    def scores(self, weights: Floats, drop_price: float) -> Floats:
        return self.agreement(weights, self.trust) + self.bonus - drop_price * (self.key == 0)

    def only(self, kept: Bools) -> "VoteCount":
        arrays = self.key, self.share, self.trust, self.bonus
        return VoteCount(self.system, *(array[:, kept] for array in arrays))  # type: ignore[arg-type]


class Slots:
    """Those of all the networks, end to end."""

    def __init__(self, networks: Sequence[ConfusionNetwork], systems: int) -> None:
        voters = {(voter.rank, voter.system) for network in networks for voter in network.voters}
        voters |= {(0, system) for system in range(systems)}
        row_of = {voter: row for row, voter in enumerate(sorted(voters))}
        ends = np.cumsum([network.key.shape[1] for network in networks]).tolist()
        self.of_networks = [  # each one's index into arrays of [voter, slot]
            (
                [row_of[v.rank, v.system] for v in network.voters],
                slice(end - network.key.shape[1], end),
            )
            for network, end in zip(networks, ends, strict=True)
        ]
        shape = len(voters), ends[-1]
        key, share, confidence = np.zeros(shape, np.int32), *np.zeros((2, *shape), np.float32)
        for network, where in zip(networks, self.of_networks, strict=True):
            key[where], share[where], confidence[where] = (
                network.key,
                network.share,
                network.confidence,
            )
        self.is_disputed = disputed = ((key != key.max(0)) & (share > 0)).any(0)

        evidence = evidence_of(shape[1])
        firsts, speaks = key[:systems], share[:systems] > 0
        self.distance = distances(firsts, speaks)
        self.weights = weigh(self.distance, firsts[:, :0], speaks[:, :0], shape[1])
        for _ in range(2):  # the majority depends on the weights, and they on it
            support = behind(firsts, speaks * self.weights[:, None]).round(6)
            agreed = np.where(support > _MAJORITY, firsts, -1).max(0)
            known, pairs, stutters = _familiarity(
                agreed, key[:, disputed], np.flatnonzero(disputed)
            )
            self.weights = weigh(self.distance, firsts[:, disputed], known[:systems], shape[1])

        system = np.array([system for _, system in row_of])
        need = min((3 * (self.weights**2).sum()) ** 2, 1.5)
        gain = need * (_KNOWN_WORD * known + _KNOWN_PAIR * pairs + _STUTTER * stutters)
        bonus = evidence * (gain - _WORD_PRICE) * (key[:, disputed] > 0)
        straying = _nearby((1 - support) * speaks)[:, disputed]
        trust = np.exp(-_STRAYING * evidence * straying)[system]
        trust *= _by_confidence(confidence[:, disputed], share[:, disputed] > 0)
        self.votes_cast = VoteCount(system, key[:, disputed], share[:, disputed], trust, bonus)

    def spread(self, disputed: Floats, otherwise: float) -> Floats:
        """From the tally's slots to all."""
        values = np.full((len(disputed), len(self.is_disputed)), otherwise)
        values[:, self.is_disputed] = disputed
        return values


def behind(key: Ints, cast: Floats) -> Floats:
    """The share of what is cast in each slot that goes to each row's key."""
    total = np.zeros(key.shape)
    for row, weight in zip(key, cast, strict=True):
        total += (key == row) * weight
    return total / np.maximum(cast.sum(0, dtype=float), 1e-12)


def _familiarity(agreed: Ints, key: Ints, slots: Ints) -> tuple[Bools, Ints, Bools]:
    """Errors are seldom words, or pairs of words, that a majority has elsewhere.

    `agreed` is the majority's key in each slot, or -1. For the keys in some slots: whether each is
    known, how many of its two pairs are, and whether it repeats the next slot or the last.
    """
    spoken = np.flatnonzero(agreed)
    text = np.pad(agreed[spoken], 1, constant_values=-1).astype(np.int64)
    before = text[np.searchsorted(spoken, slots, "left")]
    after = text[np.searchsorted(spoken, slots, "right") + 1]
    itself, wide = key == agreed[slots], key.astype(np.int64)

    def is_elsewhere(items: Ints, sought: Ints) -> Bools:
        return np.searchsorted(items, sought, "right") - np.searchsorted(items, sought) > itself

    pairs = np.sort(((text[:-1] << 32) + text[1:])[(text[:-1] > 0) & (text[1:] > 0)])
    sides = (is_elsewhere(pairs, pair) for pair in ((before << 32) + wide, (wide << 32) + after))
    padded = np.pad(agreed, 1)
    stutters = (key == padded[slots]) | (key == padded[slots + 2])
    return is_elsewhere(np.sort(text), wide), np.sum(list(sides), 0), stutters


def _nearby(values: Floats) -> Floats:
    """The mean over the slots on either side."""
    sums = np.cumsum(np.pad(values, ((0, 0), (_NEARBY + 1, _NEARBY))), 1)
    width = 2 * _NEARBY + 1
    return (sums[:, width:] - sums[:, :-width] - values) / (width - 1)


def _by_confidence(confidence: Floats, is_cast: Bools) -> Floats:
    """A vote with no confidence counts as the mean of those that have one."""
    votes = _UNSURE + (1 - _UNSURE) * confidence.clip(0, 1)
    is_given = is_cast & ~np.isnan(votes)
    return np.where(is_given, votes / (votes[is_given].mean() if is_given.any() else 1), 1)
