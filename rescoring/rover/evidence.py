"""What speaks for another system's key against the first's. Arrays are [voter, disputed slot]."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from lmspn.arrays import Bools, Floats, Ints
from lmspn.text.rarity import UNLISTED, Rarity

_NEARBY = 3  # slots on either side
_RELATED = 0.6  # of a system's usual distance from the others
_LEAST_USUAL = 0.2  # of its greatest
_LUCK = 2  # slots; on a short text, systems agree by being right


def distances(key: Ints, speaks: Bools) -> tuple[Floats, Ints]:
    """[system, system]: (the share of slots where two differ, in how many both have a say)."""
    differ, counts = np.zeros((2, len(key), len(key)), int)
    for row, (row_keys, own_say) in enumerate(zip(key, speaks, strict=True)):
        both = speaks & own_say & ((key | row_keys) > 0)
        differ[row], counts[row] = (both & (key != row_keys)).sum(1), both.sum(1)
    return (differ + _LUCK * (1 - np.eye(len(key)))) / (counts + _LUCK), counts


def overlaps(distance: Floats) -> Floats:
    """[system, system]: 1 for copies, and 0 for two that are not unusually near each other."""
    usual = np.sort(distance, 1)[:, (len(distance) + 1) // 2]
    usual = np.maximum(usual, _LEAST_USUAL * distance.max(1))  # where most systems are copies
    return np.clip(1 - distance / (_RELATED * np.maximum.outer(usual, usual)), 0, 1)


@dataclass(frozen=True)
class Disputes:
    system: Ints  # each voter's. The systems' own choices come first, in order.
    all_keys: Ints  # [voter, slot], as is the next
    all_shares: Floats  # of each system's vote
    slots: Ints  # that are disputed
    distance: Floats
    words: Sequence[str]  # of the keys
    rarity: Rarity

    @cached_property
    def key(self) -> Ints:
        return self.all_keys[:, self.slots]

    @cached_property
    def share(self) -> Floats:
        return self.all_shares[:, self.slots].astype(float)

    @cached_property
    def _leaders(self) -> Ints:
        """For every slot, the first system that has a say there."""
        return (self.all_shares > 0).argmax(0)

    def of_first(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self._leaders[None, self.slots], 0)

    def behind(self, cast: Floats) -> Floats:
        """The sum of what is cast for each voter's key."""
        total = np.zeros(self.key.shape)
        for row, weight in zip(self.key, np.broadcast_to(cast, total.shape), strict=True):
            total += (self.key == row) * weight
        return total

    @cached_property
    def votes(self) -> Floats:
        return np.maximum(self.behind(self.share), 1e-3)

    @cached_property
    def kind(self) -> Ints:
        """0 for a substitution, 1 for a deletion and 2 for an insertion."""
        return (self.key == 0) + 2 * (self.of_first(self.key) == 0) * (self.key > 0)

    @cached_property
    def familiarity(self) -> tuple[Bools, Ints, Bools]:
        """Errors are seldom words, or pairs of words, that a majority has elsewhere.

        Whether each key is such a word, how many of its two pairs are, and whether it repeats the
        next slot or the last.
        """
        systems, slots = len(self.distance), self.slots
        key, speaks = self.all_keys[:systems], self.all_shares[:systems] > 0
        support = sum((key == row) * says for row, says in zip(key, speaks, strict=True))
        agreed = np.where(2 * support > speaks.sum(0), key, -1).max(0)
        spoken = np.flatnonzero(agreed)
        text = np.pad(agreed[spoken], 1, constant_values=-1).astype(np.int64)
        before = text[np.searchsorted(spoken, slots, "left")]
        after = text[np.searchsorted(spoken, slots, "right") + 1]
        itself, wide = self.key == agreed[slots], self.key.astype(np.int64)

        def is_elsewhere(items: Ints, sought: Ints) -> Bools:
            return np.searchsorted(items, sought, "right") - np.searchsorted(items, sought) > itself

        pairs = np.sort(((text[:-1] << 32) + text[1:])[(text[:-1] > 0) & (text[1:] > 0)])
        sides = [is_elsewhere(pairs, x) for x in ((before << 32) + wide, (wide << 32) + after)]
        padded = np.pad(agreed, 1)
        stutters = ((self.key == padded[slots]) | (self.key == padded[slots + 2])) & (self.key > 0)
        return is_elsewhere(np.sort(text), wide), np.sum(sides, 0), stutters

    def evidence(self) -> dict[str, Floats]:
        """Each is of the key's backers, or of the key itself; with `first`, of the first's."""
        known, pairs, stutters = self.familiarity
        rarity = np.array([self.rarity[word] if word else 0.0 for word in self.words])[self.key]
        is_strange = (rarity >= UNLISTED) * 1.0
        of_keys = {
            "independent votes": np.log(self._independent_votes()),
            "known": known,
            "pairs": pairs,
            "stutter": stutters,
            "rarity": np.minimum(rarity, 16) / 8,
            "unlisted": is_strange,
        }
        found = {"prior": np.ones(1), "pair": self._is_pair(), **of_keys}
        found |= {f"first's {name}": self.of_first(x) for name, x in of_keys.items()}
        found["other votes"] = np.log1p(
            abs(self.share.sum(0) - self.votes - self.of_first(self.votes))
        )
        found["likeness"] = self._likeness()
        found["false start"] = self.of_first(self._false_starts())
        for name, values in self._of_voters(known).items():
            values = np.broadcast_to(values, self.key.shape)
            found[name] = self.behind(self.share * values) / self.votes - self.of_first(values)
        found["straying from the first"] = self.behind(self.share * self.straying[1]) / self.votes
        return {name: np.broadcast_to(values, self.key.shape) for name, values in found.items()}

    def _independent_votes(self) -> Floats:
        """Backers that are near each other over the whole run share one vote."""
        overlap, copies = overlaps(self.distance)[np.ix_(self.system, self.system)], 0.0
        for row, share, shared in zip(self.key, self.share, overlap, strict=True):
            copies = copies + (self.key == row) * share * shared[:, None]
        return np.maximum(self.behind(self.share / np.maximum(copies, 1)), 1e-3)

    def _is_pair(self) -> Bools:
        """Whether only two systems have a say, apart from near copies."""
        once = 1 / overlaps(self.distance).sum(1)[self.system]
        is_pair: Bools = (self.share.sum(0) < 2.5) | (once @ self.share < 2.2)
        return is_pair

    def _likeness(self) -> Floats:
        pairs = (self.key.astype(np.int64) << 32) + self.of_first(self.key)
        distinct, number = np.unique(pairs, return_inverse=True)
        sides = ([self.words[n] for n in side.tolist()] for side in divmod(distinct, 1 << 32))
        return cpdist(*sides, scorer=Indel.normalized_similarity)[number.reshape(pairs.shape)]

    def _false_starts(self) -> Bools:
        """Whether a key begins one of its voter's next few. Tidier systems leave those out."""
        found = np.zeros(self.key.shape, bool)
        for row, keys in enumerate(self.all_keys[: len(self.distance)]):
            text = [self.words[key] for key in keys[keys > 0].tolist()]
            places = np.cumsum(keys > 0)[self.slots].tolist()
            for n in np.flatnonzero(self.key[row]).tolist():
                word, *following = text[places[n] - 1 : places[n] + _NEARBY]
                found[row, n] = any(other.startswith(word) for other in following)
        return found

    def _of_voters(self, known: Bools) -> dict[str, Floats]:
        """Signs of how good each voter is, mostly over the whole run."""
        speaks, has_word = self.all_shares > 0, (self.key > 0) & (self.share > 0)
        once = 1 / overlaps(self.distance).sum(1)
        remoteness = (self.distance @ once / (once.sum() - once))[self.system]
        wordiness = ((self.all_keys > 0) * speaks).sum(1) / speaks.sum(1).clip(1)
        lacks, adds = (((self.kind == n) & (self.share > 0)).sum(1) + 30 for n in (1, 2))
        omissions = np.log(lacks / adds)
        is_substitution = has_word & (self.key != self.of_first(self.key)) & (self.kind == 0)
        lead = ((known * 1 - self.of_first(known)) * is_substitution).sum(1)
        return {
            "remoteness": np.log(remoteness)[:, None],
            "wordiness": 10 * wordiness[:, None],
            "omissions": omissions[:, None],
            "known words": (5 * lead / (is_substitution.sum(1) + 30))[:, None],
            "straying": self.straying[0],
        }

    @cached_property
    def straying(self) -> tuple[Floats, Floats]:
        """In the nearby slots: (how far a voter is alone, how often it differs from the first)."""
        alone, differs = np.zeros((2, *self.all_keys.shape), np.float32)
        alone[:, self.slots] = 1 - self.votes / self.share.sum(0)
        differs[:, self.slots] = self.key != self.of_first(self.key)
        return _nearby(alone)[:, self.slots], _nearby(differs)[:, self.slots]


def _nearby(values: Floats) -> Floats:
    """The mean over the slots on either side."""
    sums = np.cumsum(np.pad(values, ((0, 0), (_NEARBY + 1, _NEARBY))), 1, float)
    width = 2 * _NEARBY + 1
    return (sums[:, width:] - sums[:, :-width] - values) / (width - 1)
