"""Makes a lattice of a row of regions, for each of the first system's segments."""

from collections import deque
from collections.abc import Sequence
from math import inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lmspn.text.words import NO_WORD
from rescoring.data.graph import Graph
from rescoring.data.truecasing import Truecaser
from rescoring.data.utterance import FirstPass, Lattice, Source
from rescoring.data.votes import Votes
from rescoring.rover.passages import Part, Passage
from rescoring.rover.placing import Span, segments_of, spans_of
from rescoring.rover.regions import Choice, Regions
from rescoring.rover.texts import Aside
from rescoring.rover.writing import Label, ways_of

# Each voter has counted the words' frequency already.
SOURCE = Source(
    FirstPass.VOTES, lm_scale=0.12, is_transcript=True, term_weights=(("frequency", -1.0),)
)
_SHARPNESS = 3.0  # a factor on the odds, so that a model mostly breaks ties
_DOUBTFUL = 2.5  # nats behind the winner, within which a person should see a rival
_PAUSE = 0.005  # seconds
_AGREED = Choice(0.0, 1.0, 0)


class _Arc(NamedTuple):
    src: int
    dst: int
    label: str
    score: float = 0.0
    agreement: float = 1.0
    region: int = 0
    joins: bool = False
    is_doubted: bool = False


class _Builder:
    """One segment's lattice, from left to right."""

    def __init__(self, part: Part) -> None:
        self._part, self._arcs = part, list[_Arc]()
        self._times: list[float] = []  # of each node
        self.said: dict[int, dict[str, str]] = {}

    def add(self, region: int, ways: list[tuple[Choice, list[Label]]], span: Span) -> None:
        """The best way comes first."""
        begin, end = span
        self._times = times = self._times or [begin]
        if begin > times[-1] + _PAUSE:
            self._arcs.append(_Arc(len(times) - 1, len(times), NO_WORD, region=region))
            times.append(begin)
        first, last = len(times) - 1, len(times) + sum(len(labels) - 1 for _, labels in ways)
        for rank, (choice, labels) in enumerate(ways):
            src, lag = first, ways[0][0].score - choice.score
            for step, (label, joins) in enumerate(labels, 1):
                dst = last
                if step < len(labels):
                    dst = len(times)
                    times.append(begin + (end - begin) * step / len(labels))
                score, is_doubted = -_SHARPNESS * lag * (step == 1), rank == 1 and lag < _DOUBTFUL
                self._arcs.append(
                    _Arc(src, dst, label, score, choice.agreement, region, joins, is_doubted)
                )
                src = dst
        times.append(end)

    def add_aside(self, region: int, text: str, time: float) -> None:
        time = self._times[-1] if self._times else time
        self.add(region, [(_AGREED, [(text, False)])], (time, time))

    def lattice(self, weights: dict[str, float], is_timed: bool) -> Lattice:
        if not self._arcs:
            self.add_aside(0, NO_WORD, self._part.place.start or 0.0)
        last = len(self._times) - 1
        end = _Arc(last, last + 1, NO_WORD, region=self._arcs[-1].region)
        arcs = [*sorted(self._arcs, key=attrgetter("src")), end]
        src, dst, labels, scores, agreement, region, joins, is_doubted = zip(*arcs, strict=True)
        index = {label: number for number, label in enumerate(dict.fromkeys([NO_WORD, *labels]))}
        of_arcs = np.round(agreement, 6), np.array(region), np.array(joins), np.array(is_doubted)
        return Lattice(
            self._part.id,
            SOURCE,
            Graph(last + 2, np.array(src, np.int32), np.array(dst, np.int32)),
            list(index),
            np.array([index[label] for label in labels], np.int32),
            np.array(scores),
            np.zeros(len(arcs)),
            np.array([*self._times, self._times[-1]]) if is_timed else None,
            place=self._part.place,
            markup=self._part.markup,
            votes=Votes(weights, self.said, self._part.words, *of_arcs),
        )


def lattices_of(
    passage: Passage,
    asides: Sequence[Aside],
    regions: Regions | None,
    names: Sequence[str],
    truecaser: Truecaser,
) -> list[Lattice]:
    """`asides` are the first system's, and `regions` is None for silence."""
    builders, waiting = list(map(_Builder, passage.parts)), deque(asides)
    weights, spans = dict[str, float](), list[Span]()

    def add_asides(region: int, due: tuple[float, float], time: float) -> None:
        while waiting and (waiting[0].place, waiting[0].segment) <= due:
            _, segment, text = waiting.popleft()
            builders[min(segment, len(builders) - 1)].add_aside(region, text, time)

    if regions:
        present = sorted({voter.system for voter in regions.network.voters})
        total = regions.weights[present].sum()
        weights = {names[system]: float(regions.weights[system] / total) for system in present}
        spans, leader = spans_of(regions), regions.preferred[0]
        segments = segments_of(regions, spans)
        for number, ways in enumerate(ways_of(regions, truecaser)):
            span, builder = spans[number] if spans else (0.0, 0.0), builders[segments[number]]
            due = regions.cuts[leader, number], segments[number] if builders[1:] else inf
            add_asides(number, due, span[0])
            builder.add(number, ways, span)
            if ways[1:]:
                said = sorted(regions.said(number).items())
                builder.said[number] = {names[system]: " ".join(words) for system, words in said}
    add_asides(len(regions.choices) if regions else 0, (inf, inf), spans[-1][1] if spans else 0.0)
    return [builder.lattice(weights, bool(spans)) for builder in builders]
