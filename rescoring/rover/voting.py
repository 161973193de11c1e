"""Counts the votes in all the slots of a run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from lmspn.text.rarity import Rarity
from rescoring.rover.confusion_network import ConfusionNetwork
from rescoring.rover.evidence import Disputes, distances, overlaps
from rescoring.rover.odds import odds_of

MIN_WEIGHT = 0.001  # so that any system can stand in where the others abstain

# Under tuned weights, as shares of three systems' votes: what a word gains if the systems agree on
# it elsewhere, for each neighbour that they agree on beside it, and if it repeats a neighbour.
# Stored weights were fitted beside these.
_KNOWN_WORD, _KNOWN_PAIR, _STUTTER, _WORD_PRICE = 0.12, 0.12, 0.25, 0.17
_STRAYING = 1.5  # ln of what a vote loses if its system is alone in the nearby slots
_HALF_EVIDENCE = 500  # slots
_UNSURE = 0.25  # the vote for a word of confidence 0


@dataclass(frozen=True)
class VoteCount:
    """A vote with a weight for each system. Arrays are [voter, slot], over the disputed slots."""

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

    def __init__(
        self,
        networks: Sequence[ConfusionNetwork],
        systems: int,
        words: Sequence[str],
        rarity: Rarity,
    ) -> None:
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

        system, slots = np.array([system for _, system in row_of]), np.flatnonzero(disputed)
        self.distance, self.compared = distances(key[:systems], share[:systems] > 0)
        self.disputes = Disputes(system, key, share, slots, self.distance, words, rarity)
        self._trust = _by_confidence(confidence[:, disputed], share[:, disputed] > 0)
        belief = shape[1] / (shape[1] + _HALF_EVIDENCE)
        once = overlaps(self.distance).sum(1) ** -belief
        self.weights = (once / once.sum()).round(9)  # related systems share one

        known, pairs, stutters = self.disputes.familiarity
        need = min((3 * (self.weights**2).sum()) ** 2, 1.5)  # more systems need less help
        gain = need * (_KNOWN_WORD * known + _KNOWN_PAIR * pairs + _STUTTER * stutters)
        bonus = belief * (gain - _WORD_PRICE) * (self.disputes.key > 0)
        trust = self._trust * np.exp(-_STRAYING * belief * self.disputes.straying[0])
        self.votes_cast = VoteCount(system, self.disputes.key, self.disputes.share, trust, bonus)

    def odds(self) -> Floats:
        """Against the first system's key."""
        return odds_of(self.disputes, self._trust) if self.is_disputed.any() else self._trust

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


def _by_confidence(confidence: Floats, is_cast: Bools) -> Floats:
    """A vote with no confidence counts as the mean of those that have one."""
    votes = _UNSURE + (1 - _UNSURE) * confidence.clip(0, 1)
    is_given = is_cast & ~np.isnan(votes)
    return np.where(is_given, votes / (votes[is_given].mean() if is_given.any() else 1), 1)
