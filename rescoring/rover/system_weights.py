"""Weighs systems with no references, by how their keys differ. Arrays are [system, slot]."""

import numpy as np

from lmspn.arrays import Bools, Floats, Ints

_HALF_EVIDENCE = 500  # slots
_FAMILIARITY = 1.4  # ln of the weight gained if a system's own words are all known, and no others'
_PRIOR_SLOTS = 30
_REMOTENESS = 1.5  # a weight falls with this power of the system's distance from the others
_OWN_ERRORS = 1.6  # independent systems are twice their own errors apart
_PLAIN_COPY = 0.2  # of the greatest distance between good systems
_LUCK = 2  # slots; on a short text, systems agree by being right


def distances(key: Ints, speaks: Bools) -> Floats:
    """[system, system]: the share of slots in which two differ, of those where both have a say."""
    rows = []
    for row_keys, own_say in zip(key, speaks, strict=True):
        both = speaks & own_say & ((key | row_keys) > 0)
        counts = both.sum(1)
        rows.append(np.where(counts, (both & (key != row_keys)).sum(1) / counts.clip(1), np.nan))
    distance = np.array(rows)
    np.fill_diagonal(distance, 0)
    # Two that never meet are not copies.
    return np.nan_to_num(distance, nan=np.nanmax(distance))


def evidence_of(slots: int) -> float:
    """From 0 to 1: how far to believe a run's statistics. A short text is a plain vote."""
    return slots / (slots + _HALF_EVIDENCE)


def weigh(distance: Floats, key: Ints, is_known: Bools, slots: int) -> Floats:
    """Weights that add up to 1, from the disputed ones of so many slots."""
    if not distance.any():
        return np.full(len(key), 1 / len(key))
    evidence = evidence_of(slots)
    # Of two systems, the distance cannot tell the bad one; the strangeness of its words can.
    lead, differences = np.zeros((2, *distance.shape))
    for row, (row_keys, known) in enumerate(zip(key, is_known * 1, strict=True)):
        differ = (key > 0) & (row_keys > 0) & (key != row_keys)
        lead[row], differences[row] = (differ * (known - is_known)).sum(1), differ.sum(1)
    once = 1 / (distance == 0).sum(1)
    others = once / max(once.sum() - 1, 1)
    usual = np.average(differences @ others, weights=once) + _PRIOR_SLOTS
    quality = _FAMILIARITY * evidence * (lead @ others) / usual
    weights = good = np.exp(quality - quality.max())
    apart = _apart(distance * slots, good)
    copies = (1 - apart).sum(1)
    for _ in range(2):  # the distance from good systems counts most
        counted = apart**2 * weights / copies
        remote = (counted * distance).sum(1) / counted.sum(1)
        weights = good * remote ** (-_REMOTENESS * evidence)
    weights = weights / copies
    return (weights / weights.sum()).round(9)  # whatever the order of the sums


def _apart(distance: Floats, good: Floats) -> Floats:
    """[system, system]: 0 for copies, 1 for systems that err independently. Distances are slots.

    Two good systems are near each other too, so the yardstick is how far a pair lies from the
    point where two unrelated systems part. That is about the pair's own errors.
    """
    nearer = np.minimum(distance[:, None], distance[None])  # [one, its partner, a third]
    stem = (nearer[..., None] + nearer[:, :, None] - distance) / 2
    both_good = np.outer(good, good)
    own_errors = np.where(2 * distance > stem, stem * both_good, 0).max((2, 3))
    yardstick = np.maximum(_OWN_ERRORS * own_errors, _PLAIN_COPY * (distance * both_good).max())
    apart = np.minimum((distance + _LUCK) / (yardstick + _LUCK), 1) ** 2 * (1 - np.eye(len(good)))
    return np.maximum(apart[:, None], apart[None]).min(2)  # copies of one system are copies too
