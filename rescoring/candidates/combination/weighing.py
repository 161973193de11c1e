"""Weighs systems with no references, by how their keys differ. Arrays are [system, slot]."""

import numpy as np

from lmspn.arrays import Bools, Floats, Ints

_FAMILIARITY = 1.5  # ln of the weight gained if a system's own words are all known, and no others'
_PRIOR_SLOTS = 30
_REMOTENESS = 1.2  # a weight falls with this power of the system's distance from the others
_PLAIN_COPY = 0.2  # of the greatest distance between good systems


def distances(key: Ints, speaks: Bools) -> Floats:
    """[system, system]: the share of slots in which two differ, of those where both have a say."""
    rows = []
    for own, own_say in zip(key, speaks, strict=True):
        both = speaks & own_say & ((key | own) > 0)
        counts = both.sum(1)
        rows.append(np.where(counts, (both & (key != own)).sum(1) / counts.clip(1), np.nan))
    distance = np.array(rows)
    np.fill_diagonal(distance, 0)
    # Two that never meet are not copies.
    return np.nan_to_num(distance, nan=np.nanmax(distance))


def weigh(distance: Floats, key: Ints, is_known: Bools, evidence: float) -> Floats:
    """Weights that add up to 1. With an `evidence` of 0, only copies differ from the rest."""
    if not distance.any():
        return np.full(len(key), 1 / len(key))
    # Of two systems, the distance cannot tell the bad one; the strangeness of its words can.
    lead = np.zeros(distance.shape)
    for row, (own, known) in enumerate(zip(key, is_known * 1, strict=True)):
        differ = (key > 0) & (own > 0) & (key != own)
        lead[row] = (differ * (known - is_known)).sum(1) / (differ.sum(1) + _PRIOR_SLOTS)
    quality = _FAMILIARITY * evidence * np.average(lead, 1, 1 / (distance == 0).sum(1))
    weights = good = np.exp(quality - quality.max())
    apart = _apart(distance, good)
    copies = (1 - apart).sum(1)
    for _ in range(2):  # the distance from good systems counts most
        counted = apart * weights / copies
        remote = (counted * distance).sum(1) / counted.sum(1)
        weights = good * remote ** (-_REMOTENESS * evidence)
    weights = weights / copies
    return (weights / weights.sum()).round(9)  # whatever the order of the sums


def _apart(distance: Floats, good: Floats) -> Floats:
    """[system, system]: 0 for copies, and 1 for systems that err independently.

    Two good systems are near each other too, so the yardstick is how far a pair lies from the
    point where two unrelated systems part. That is about the pair's own errors.
    """
    nearer = np.minimum(distance[:, None], distance[None])  # [one, its partner, a third]
    stem = (nearer[..., None] + nearer[:, :, None] - distance) / 2
    both_good = np.outer(good, good)
    own_errors = np.where(2 * distance > stem, stem * both_good, 0).max((2, 3))
    yardstick = np.maximum(own_errors, _PLAIN_COPY * (distance * both_good).max())
    return np.minimum(distance / yardstick, 1) ** 2
