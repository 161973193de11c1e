"""When each region was said, and which of the first system's segments it belongs to."""

import numpy as np

from lmspn.arrays import Ints
from rescoring.rover.regions import Regions
from rescoring.rover.texts import BEGIN, END, SEGMENT, SLACK

Span = tuple[float, float]


def spans_of(regions: Regions) -> list[Span]:
    """Each region's seconds, from the first voter with word times, or else with segment times."""
    count = len(regions.choices)
    spans, doubts, is_spoken = np.zeros((count, 2)), np.full(count, np.inf), np.zeros(count, bool)
    is_spoken[regions.spoken] = True
    for voter in regions.preferred:
        numbers, cuts = regions.network.voters[voter].text.numbers, regions.cuts[voter]
        if np.isnan(numbers[:, BEGIN]).all():
            continue
        timed = np.flatnonzero(is_spoken & (np.diff(cuts) > 0))
        timed = timed[np.sign(numbers[cuts[timed], SLACK]) < doubts[timed]]
        spans[timed, 0], spans[timed, 1] = (
            numbers[cuts[timed], BEGIN],
            numbers[cuts[timed + 1] - 1, END],
        )
        doubts[timed] = np.sign(numbers[cuts[timed], SLACK])
    if not (is_known := np.repeat(np.isfinite(doubts), 2)).any():
        return []
    # Words with no time share the gap in which they stand, and lost words take none of it.
    steps = np.cumsum(np.stack([np.zeros(count), is_spoken], 1) + 1e-6)
    times = np.maximum.accumulate(np.interp(steps, steps[is_known], spans.ravel()[is_known]))
    return list(zip(times[::2].tolist(), times[1::2].tolist(), strict=True))


def segments_of(regions: Regions, spans: list[Span]) -> list[int]:
    """New words between two segments go by their time, or else as their writer cut them."""
    passage, voters, leader = regions.network.passage, regions.network.voters, regions.preferred[0]
    last = len(passage.parts) - 1
    if last < 1:
        return [0] * len(regions.choices)
    owner = next(system for system, segments in enumerate(passage.segments) if segments)
    low, high = np.zeros(len(regions.choices)), np.full(len(regions.choices), last)
    if voters[leader].system == owner:
        own = np.array([0, *voters[leader].text.numbers[:, SEGMENT], last])
        cuts = regions.cuts[leader]
        high = own[cuts[:-1] + 1]
        low = np.where(np.diff(cuts) > 0, high, own[cuts[:-1]])
    starts = [part.place.start for part in passage.parts]
    guess: Ints
    if spans and None not in starts:
        guess = np.searchsorted(np.array(starts, float), np.array(spans).mean(axis=1), "right") - 1
    else:
        writers = [choices[0].voter for choices in regions.choices]
        by_voter = [np.append(voter.text.numbers[:, SEGMENT], last) for voter in voters]
        guess = np.array([by_voter[x][regions.cuts[x, n]] for n, x in enumerate(writers)])
    return np.maximum.accumulate(np.clip(guess, low, high)).astype(int).tolist()
