"""What times decide: the order of a recording's words, and which of them are scored."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple, cast

from rescoring.data.recordings import differ_only_in_numbers, numbers_in
from rescoring.data.timing import carry
from rescoring.data.utterance import NBest, Place, TimedWord, Utterance
from rescoring.formats.ctm import Channel
from rescoring.formats.stm import is_ignored

_PAUSE = 0.3  # seconds; after one, another channel may take its turn
_SLACK = 0.5  # seconds by which speech may reach out of a stretch that is not scored


class Turn(NamedTuple):
    utterance: Utterance
    words: list[str]  # some or all of its first pass


class Timeline:
    """The segments of a reference, of which an STM may mark some to be ignored."""

    def __init__(self, segments: Sequence[Utterance]) -> None:
        self.segments = segments
        self._ignored = [s.source.format == "stm" and is_ignored(s.first_pass()) for s in segments]
        self.kept = [s for s, ignored in zip(segments, self._ignored, strict=True) if not ignored]
        self.has_ignored = any(self._ignored)
        self._ends = list(accumulate((s.place.end or 0.0 for s in segments[:-1]), max))

    def _at(self, time: float) -> int:
        """As in sclite: the first segment that ends later, or the last."""
        return bisect_right(self._ends, time)

    def ignores(self, place: Place) -> bool:
        if not self.has_ignored or place.start is None or place.end is None:
            return False
        slack = min(_SLACK, (place.end - place.start) / 2)
        first, last = sorted([self._at(place.start + slack), self._at(place.end - slack)])
        return all(self._ignored[first : last + 1])

    def scores(self, word: TimedWord) -> bool:
        return not self._ignored[self._at(_middle(word))]

    def scored(self, utterance: Utterance, words: Sequence[str]) -> Sequence[str]:
        """Of some words for an utterance, those not known to lie in an ignored stretch."""
        timed = _times(utterance, words)
        return [word.word for word in timed if self.scores(word)] if timed else words

    def shares(self, ctms: Sequence[Utterance]) -> list[list[str]]:
        """A CTM's words for each segment, by their middles, and in sclite's notation."""
        shares: list[list[str]] = [[] for _ in self.segments]
        for ctm in cast("Sequence[NBest]", ctms):
            for rows in _choices(_with_alternatives(ctm)):
                time = max((_middle(row) for row in rows if not math.isnan(row.begin)), default=0)
                shares[self._at(time)] += [row.word for row in rows]
        return shares


def _with_alternatives(ctm: NBest) -> Sequence[TimedWord]:
    rows = [row.word for row in ctm.markup.rows] if isinstance(ctm.markup, Channel) else []
    return rows if any(math.isnan(row.begin) for row in rows) else ctm.timed


def turns(utterances: Sequence[Utterance], timeline: Timeline | None = None) -> list[Turn]:
    """A recording's words in spoken order, but for those that the timeline ignores.

    Channels that have word times take turns at their pauses.
    """
    if len(utterances) == 1 and not (timeline and timeline.has_ignored):
        return [Turn(utterances[0], utterances[0].first_pass())]
    has_channels = len({utterance.place.channel for utterance in utterances}) > 1
    found: list[tuple[float | None, Turn]] = []
    for utterance in utterances:
        words = utterance.first_pass()
        if timeline and timeline.has_ignored:
            words = list(timeline.scored(utterance, words))
        timed = _times(utterance, words) if has_channels else []
        cuts = [n for n, (a, b) in enumerate(pairwise(timed), 1) if b.begin - a.end >= _PAUSE]
        for start, end in pairwise([0, *cuts, len(words)]):
            time = timed[start].begin if timed else utterance.place.start
            found.append((time, Turn(utterance, words[start:end])))
    if all(time is not None for time, _ in found):
        found.sort(key=lambda pair: pair[0] or 0.0)
    elif not has_channels and _are_shuffled([u.id for u in utterances]):
        found.sort(key=lambda pair: numbers_in(pair[1].utterance.id))
    return [turn for _, turn in found]


def _are_shuffled(ids: Sequence[str]) -> bool:
    """Whether they differ only in numbers, and are not channels' turns: c-1-1, c-2-1, c-1-2."""
    counts: Counter[str] = Counter()
    for name, _, number in (id.rpartition("-") for id in ids):
        counts[name] += 1
        if number != str(counts[name]):
            return differ_only_in_numbers(ids)
    return False


def _times(utterance: Utterance, words: Sequence[str]) -> Sequence[TimedWord]:
    """Empty if the utterance has no word times."""
    return carry(utterance.timed, words) if isinstance(utterance, NBest) and utterance.timed else []


def _middle(word: TimedWord) -> float:
    return (word.begin + word.end) / 2


def _choices(rows: Sequence[TimedWord]) -> Iterator[list[TimedWord]]:
    """Each word alone, but a `{ a / b }` as a whole."""
    depths = accumulate(((row.word == "{") - (row.word == "}") for row in rows), initial=0)
    numbers = accumulate(int(depth <= 0) for depth in depths)
    for _, group in groupby(zip(numbers, rows, strict=False), lambda pair: pair[0]):
        yield [row for _, row in group]
