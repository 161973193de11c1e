"""Aligns several rows of keys into slots, one row at a time, in linear time.

A row is first aligned with the vote of those before it, which is fast. Only the stretches where
the two differ are then aligned with all the keys of each slot, by spelling and by time.
"""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# A key facing none costs 1. One facing another costs from the first of these to the second.
_ALIKE, _UNLIKE = 0.5, 1.9
_WINDOW = 2000  # keys aligned at once, as RapidFuzz's time grows with the square of the length
_SURE_RUN = 5  # so many keys in a row do not match by chance
_MAX_CELLS = 2500  # a larger stretch is no likeness worth a careful look
_CLOCK_SLACK = 0.5  # seconds by which systems may differ on the time of one word

Span = tuple[float, float]  # seconds within which a key was said
Slot = list[str]  # each row's key, or "" for none
Pair = tuple[int, int]  # a slot, and the place in a row of the key that goes into it


class Row(NamedTuple):
    keys: list[str]
    spans: list[Span] | None = None


def centrality(rows: Sequence[Sequence[str]]) -> list[float]:
    """How many of the rows hold each one's pairs of keys, on average."""
    sets = [set(pairwise(["", *row, ""])) for row in rows]
    holders = Counter(chain.from_iterable(sets))
    return [sum(map(holders.__getitem__, own)) / len(own) for own in sets]


def align(rows: Sequence[Row]) -> list[Slot]:
    """The most reliable rows should come first."""
    slots = [[key] for key in rows[0].keys]
    spans: list[Span | None] = list(rows[0].spans or [None] * len(slots))
    for depth, row in enumerate(rows[1:], 1):
        grown, timed, slot, at = [], [], 0, 0
        for next_slot, next_at in [*pairs(slots, spans, row), (len(slots), len(row.keys))]:
            if next_slot > slot or next_at > at:
                grown += [[*skipped, ""] for skipped in slots[slot:next_slot]]
                grown += [[""] * depth + [key] for key in row.keys[at:next_at]]
                timed += spans[slot:next_slot]
                timed += row.spans[at:next_at] if row.spans else [None] * (next_at - at)
            if next_slot < len(slots):
                slots[next_slot].append(row.keys[next_at])
                grown.append(slots[next_slot])
                timed.append(spans[next_slot] or (row.spans[next_at] if row.spans else None))
            slot, at = next_slot + 1, next_at + 1
        slots, spans = grown, timed
    return slots


def pairs(slots: list[Slot], spans: list[Span | None], row: Row) -> list[Pair]:
    """Where the keys of one more row go. The others need slots of their own."""
    tops = [s[0] if 2 * s.count(s[0]) > len(s) else max(s, key=s.count) for s in slots]
    places = [place for place, top in enumerate(tops) if top]
    vote = [tops[place] for place in places]
    # The ends of a run may belong with the stretch beside it.
    anchors = [
        (places[start + step], at + step)
        for start, at, length in _runs(vote, row.keys)
        for step in range(1, length - 1)
    ]
    own = row.spans
    if own and any(spans):
        gaps = [_gap(spans[slot], own[at]) for slot, at in anchors]
        if statistics.median(gaps or [0]):  # the row's clock is not the others'
            own = None
        else:
            anchors = [pair for pair, gap in zip(anchors, gaps, strict=True) if gap < 2]
    paired, slot, at = [], 0, 0
    for next_slot, next_at in [*anchors, (len(slots), len(row.keys))]:
        if next_slot > slot and next_at > at:
            keys = row.keys[at:next_at]
            if (next_slot - slot) * len(keys) > _MAX_CELLS:
                found = _rough_pairs(tops[slot:next_slot], keys)
            else:
                part = Row(keys, own and own[at:next_at])
                found = _best_pairs(slots[slot:next_slot], spans[slot:next_slot], part)
            paired += [(slot + one, at + other) for one, other in found]
        paired.append((next_slot, next_at))
        slot, at = next_slot + 1, next_at + 1
    return paired[:-1]


def _runs(one: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """(start in one, start in the other, length) of each run of keys that match."""
    start, at, window = 0, 0, _WINDOW
    while start < len(one) and at < len(other):
        steps = Levenshtein.opcodes(one[start : start + window], other[at : at + window])
        runs = [(run.a, run.b, run.size) for run in steps.as_matching_blocks()]
        is_last = max(len(one) - start, len(other) - at) <= window
        # A window's end is aligned by force, so only its first half is believed.
        while not is_last and runs and (runs[-1][2] < _SURE_RUN or min(runs[-1][:2]) > window / 2):
            runs.pop()
        if not is_last and 8 * sum(run[2] for run in runs if run[2] >= _SURE_RUN) < window:
            window *= 2  # one of the two may have skipped a long stretch
            continue
        yield from ((start + a, at + b, length) for a, b, length in runs)
        if is_last:
            return
        a, b, length = runs[-1]
        start, at, window = start + a + length, at + b + length, _WINDOW


def _rough_pairs(tops: list[str], keys: list[str]) -> list[Pair]:
    steps = Levenshtein.opcodes(tops, keys)
    return [
        pair
        for _, start, end, at, stop in steps
        for pair in zip(range(start, end), range(at, stop), strict=False)
    ]


def _best_pairs(slots: list[Slot], spans: list[Span | None], row: Row) -> list[Pair]:
    """With the least cost against all the rows that are in the slots."""
    depth = len(slots[0])
    above = [float(depth * at) for at in range(len(row.keys) + 1)]
    moves = []  # for each cell, (slots, keys) that the step into it uses up
    for slot, span in zip(slots, spans, strict=True):
        skip, held = depth - slot.count(""), tuple(slot)
        costs, steps = [above[0] + skip], [(1, 0)]
        for at, key in enumerate(row.keys):
            cost, step = above[at] + _cost(held, key), (1, 1)
            if span and row.spans:
                cost += depth * _gap(span, row.spans[at])
            if above[at + 1] + skip < cost:
                cost, step = above[at + 1] + skip, (1, 0)
            if costs[at] + depth < cost:
                cost, step = costs[at] + depth, (0, 1)
            costs.append(cost)
            steps.append(step)
        above = costs
        moves.append(steps)
    paired, place, at = [], len(slots), len(row.keys)
    while place and at:
        step = moves[place - 1][at]
        place, at = place - step[0], at - step[1]
        if step == (1, 1):
            paired.append((place, at))
    return paired[::-1]


@lru_cache(maxsize=1 << 12)
def _cost(slot: tuple[str, ...], key: str) -> float:
    cost = 0.0
    for held in slot:
        if not held:
            cost += 1
        elif held != key:
            cost += _ALIKE + (_UNLIKE - _ALIKE) * Indel.normalized_distance(held, key)
    return cost


def _gap(one: Span | None, other: Span) -> float:
    """The seconds between two spans that the clocks' slack does not explain."""
    return max(one[0] - other[1], other[0] - one[1], _CLOCK_SLACK) - _CLOCK_SLACK if one else 0.0
