"""Aligns several rows of keys into slots, one row at a time, in linear time.

A row is first aligned with the vote of those before it, which is fast. Only the stretches where
the two differ are then aligned with all the keys of each slot, by spelling and by time.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from lmspn.arrays import Floats, Ints, ranges
from lmspn.text.words import Words

# A key facing none costs 1. One facing another costs from the first of these to the second.
_ALIKE, _UNLIKE = 0.5, 1.9
_WINDOW = 2000  # keys aligned at once, as RapidFuzz's time grows with the square of the length
_SURE_RUN = 5  # so many keys in a row do not match by chance
_MAX_CELLS = 2500  # a larger stretch is no likeness worth a careful look
_CLOCK_SLACK = 0.5  # seconds by which systems may differ on the time of one word
_FAR = 2.0  # seconds more, past which a match is chance

Pair = tuple[int, int]  # a slot, and the place in a row of the key that goes into it


class KeyIndex(dict[str, int]):
    """Numbers keys as they come. 0 is no key."""

    def __init__(self) -> None:
        self.listed: list[str] = []
        self.numbers([""])

    def __missing__(self, key: str) -> int:
        self[key] = len(self.listed)
        self.listed.append(key)
        return self[key]

    def numbers(self, keys: Sequence[str]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.int32, len(keys))


class KeySequence(NamedTuple):
    key: Ints
    spans: Floats  # [key, 2]: the seconds within which it was said, or NaN


def centrality(rows: Sequence[Sequence[str]]) -> list[int]:
    """How often each row's pairs of keys are in the other rows."""
    sets = [set(pairwise(["", *row, ""])) for row in rows]
    holders = Counter(chain.from_iterable(sets))
    return [sum(map(holders.__getitem__, pairs)) - len(pairs) for pairs in sets]


def align(rows: Sequence[KeySequence], vocabulary: KeyIndex) -> Ints:
    """[row, slot]: the keys, with 0 in the gaps. The most reliable rows should come first."""
    distinct: dict[bytes, tuple[int, KeySequence]] = {}  # a copy has no say of its own
    numbers = [distinct.setdefault(row.key.tobytes(), (len(distinct), row))[0] for row in rows]
    key, spans = rows[0].key[None], rows[0].spans
    votes = np.ones_like(key)
    for depth, row in list(distinct.values())[1:]:
        slot = places(key, votes, spans, row, vocabulary)
        is_new = slot < 0
        # A new slot goes just before that of the row's next key that has one.
        slot = np.minimum.accumulate(np.where(is_new, len(spans), slot)[::-1])[::-1]
        if is_new.any():
            key, votes = (
                np.insert(key, slot[is_new], 0, 1),
                np.insert(votes, slot[is_new], depth, 1),
            )
            spans = np.insert(spans, slot[is_new], np.nan, 0)
        slot = slot + np.cumsum(is_new) - is_new
        added = np.zeros_like(key[0])
        added[slot] = row.key
        spans = spans.copy()
        spans[slot] = np.where(np.isnan(spans[slot]), row.spans, spans[slot])
        is_same = key == added
        key, votes = np.vstack([key, added]), np.vstack([votes + is_same, is_same.sum(0) + 1])
    return key[numbers]


def places(
    key: Ints, votes: Ints | Floats, spans: Floats, row: KeySequence, vocabulary: KeyIndex
) -> Ints:
    """The slot for each key of one more row, or -1. `votes` is the support for each of `key`."""
    best = (votes * (key > 0)).argmax(0), np.arange(key.shape[1])
    tops, spoken = key[best], np.flatnonzero(2 * votes[best] >= votes.max(0))
    runs = np.array(list(_runs(tops[spoken].tolist(), row.key.tolist())), int).reshape(-1, 3)
    slots, ats = spoken[ranges(runs[:, 0], runs[:, 2])], ranges(runs[:, 1], runs[:, 2])
    # The end of a run may belong with the stretch beside it, unless all the rows have it.
    step, length = ats - np.repeat(runs[:, 1], runs[:, 2]), np.repeat(runs[:, 2], runs[:, 2])
    is_sure = (length > 2) & (((step > 0) & (step < length - 1)) | (key == tops).all(0)[slots])
    if is_timed := not np.isnan(row.spans).all():
        gaps = _gaps(spans[slots], row.spans[ats])
        if is_timed := 2 * np.count_nonzero(gaps[is_sure]) <= is_sure.sum():
            is_sure &= gaps < _FAR  # otherwise the row's clock is not the others'
    found = np.full(len(row.key), -1)
    found[ats[is_sure]] = slots[is_sure]

    ends = np.array([[*slots[is_sure].tolist(), len(tops)], [*ats[is_sure].tolist(), len(found)]])
    starts = np.hstack([[[0], [0]], ends[:, :-1] + 1])
    word = vocabulary.listed.__getitem__
    for slot, at, last_slot, last_at in (
        np.vstack([starts, ends]).T[(ends > starts).all(0)].tolist()
    ):
        unplaced = row.key[at:last_at].tolist()
        if (last_slot - slot) * len(unplaced) > _MAX_CELLS:
            pairs = _rough_pairs(tops[slot:last_slot].tolist(), unplaced)
        else:
            held = [tuple(map(word, keys)) for keys in key[:, slot:last_slot].T.tolist()]
            late = (
                _gaps(spans[slot:last_slot, None], row.spans[at:last_at]).tolist()
                if is_timed
                else []
            )
            pairs = _best_pairs(held, list(map(word, unplaced)), late)
        for one, other in pairs:
            found[at + other] = slot + one
    return found


def _runs(one: list[int], other: list[int]) -> Iterator[tuple[int, int, int]]:
    """(start in one, start in the other, length) of each run of keys that match."""
    start, at, window = 0, 0, _WINDOW
    while start < len(one) and at < len(other):
        # Where one skips much, an alignment with substitutions would leave the true matches.
        steps = Indel.opcodes(one[start : start + window], other[at : at + window])
        runs = [(run.a, run.b, run.size) for run in steps.as_matching_blocks()]
        is_last = max(len(one) - start, len(other) - at) <= window
        # A window's end is aligned by force, so only its first half is believed.
        while not is_last and runs and (runs[-1][2] < _SURE_RUN or min(runs[-1][:2]) > window / 2):
            runs.pop()
        if not is_last and 16 * sum(run[2] for run in runs if run[2] >= _SURE_RUN) < window:
            window *= 2  # one of the two may have skipped a long stretch
            continue
        yield from ((start + a, at + b, length) for a, b, length in runs)
        if is_last:
            return
        a, b, length = runs[-1]
        start, at, window = start + a + length, at + b + length, _WINDOW


def _rough_pairs(tops: list[int], keys: list[int]) -> Iterator[Pair]:
    for step in Levenshtein.opcodes(tops, keys):
        sides = range(step.src_start, step.src_end), range(step.dest_start, step.dest_end)
        yield from zip(*sides, strict=False)


def _best_pairs(slots: list[Words], keys: list[str], gaps: list[list[float]]) -> Iterator[Pair]:
    """With the least cost against all the slots' rows. `gaps` are seconds, by slot and key."""
    depth = len(slots[0])
    above = [float(depth * at) for at in range(len(keys) + 1)]
    moves = []  # for each cell, (slots, keys) that the step into it uses up
    for place, slot in enumerate(slots):
        skip = depth - slot.count("")
        costs, steps = [above[0] + skip], [(1, 0)]
        for at, key in enumerate(keys):
            cost, step = above[at] + _cost(slot, key), (1, 1)
            if gaps:
                cost += depth * gaps[place][at]
            if above[at + 1] + skip < cost:
                cost, step = above[at + 1] + skip, (1, 0)
            if costs[at] + depth < cost:
                cost, step = costs[at] + depth, (0, 1)
            costs.append(cost)
            steps.append(step)
        above = costs
        moves.append(steps)
    place, at = len(slots), len(keys)
    while place and at:
        step = moves[place - 1][at]
        place, at = place - step[0], at - step[1]
        if step == (1, 1):
            yield place, at


@lru_cache(maxsize=1 << 12)
def _cost(slot: Words, key: str) -> float:
    cost = 0.0
    for held in slot:
        if not held:
            cost += 1
        elif held != key:
            cost += _ALIKE + (_UNLIKE - _ALIKE) * Indel.normalized_distance(held, key)
    return cost


def _gaps(one: Floats, other: Floats) -> Floats:
    """The seconds between spans that the clocks' slack does not explain; 0 if unknown."""
    apart = np.maximum(one[..., 0] - other[..., 1], other[..., 0] - one[..., 1])
    return np.fmax(apart - _CLOCK_SLACK, 0)
