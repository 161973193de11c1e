"""Writes a row of regions as a lattice, in the first system's style and with the surest times."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np

from lmspn.text.words import NO_WORD, UNSPACED
from rescoring.data.graph import Graph
from rescoring.data.truecasing import Case, Truecaser
from rescoring.data.utterance import FirstPass, Lattice, Source
from rescoring.data.votes import Votes
from rescoring.rover.passages import Passage
from rescoring.rover.regions import Choice, Regions
from rescoring.rover.style import Phrase, Surroundings, between, marks, restyled, surroundings_of
from rescoring.rover.texts import BEGIN, END, JOINS, SLACK

# Each voter has counted the words' frequency already.
SOURCE = Source(
    FirstPass.VOTES, lm_scale=0.12, is_transcript=True, term_weights=(("frequency", -1.0),)
)
_NATS = 2.0  # for all the votes, times the square of the systems: many leave a model little say
_PAUSE = 0.005  # seconds
_NO_SURROUNDINGS = Surroundings()

Label = tuple[str, bool]  # and whether it follows the one before it with no space
# src, dst, label, score, agreement, region, joins
Arc = tuple[int, int, str, float, float, int, bool]


def lattice_of(regions: Regions, names: Sequence[str], truecaser: Truecaser) -> Lattice:
    """`names` are the systems'."""
    cuts, winners = regions.cuts, [choices[0].voter for choices in regions.choices]
    spoken = np.flatnonzero(np.diff(cuts)[winners, np.arange(len(winners))]).tolist()
    leader, style = regions.network.voters[regions.preferred[0]], regions.styles[0]
    # Amid agreement the first system's label stands as it is. This only saves time.
    is_kept = np.convolve(~regions.is_plain, [1, 1, 1])[1:-1] == 0
    is_kept &= not (leader.system or style.is_unspaced)
    kept = np.array([*leader.text.labels, ""], object)[cuts[regions.preferred[0], :-1]]
    kept[~is_kept | [" " in label for label in kept]] = ""
    around, spans = _surroundings(regions, spoken, kept.tolist()), _spans(regions, spoken)
    present = sorted({voter.system for voter in regions.network.voters})
    shares = (regions.weights[present] / regions.weights[present].sum()).tolist()
    weights = {names[system]: share for system, share in zip(present, shares, strict=True)}
    nats = _NATS * max(1 / sum(share**2 for share in shares), 2) ** 2

    arcs: list[Arc] = []
    times, said = [spans[0][0] if spans else 0.0], {}  # of each node
    for number, (choices, label) in enumerate(zip(regions.choices, kept, strict=True)):
        begin, end = spans[number] if spans else (0.0, 0.0)
        if begin > times[-1] + _PAUSE:
            arcs.append((len(times) - 1, len(times), NO_WORD, 0.0, 1.0, number, False))
            times.append(begin)
        if label:
            arcs.append((len(times) - 1, len(times), label, 0.0, 1.0, number, False))
            times.append(end)
            continue
        surroundings = around.get(number, _NO_SURROUNDINGS)
        written = [_written(regions, number, choice, surroundings, truecaser) for choice in choices]
        first, last = len(times) - 1, len(times) + sum(map(len, written)) - len(written)
        for choice, labels in zip(choices, written, strict=True):
            src, score = first, nats * (choice.score - choices[0].score)
            for step, (label, joins) in enumerate(labels, 1):
                dst = last
                if step < len(labels):
                    dst = len(times)
                    times.append(begin + (end - begin) * step / len(labels))
                arcs.append((src, dst, label, score, choice.agreement, number, joins))
                src, score = dst, 0.0
        times.append(end)
        if len(choices) > 1:
            by_system = sorted(regions.said(number).items())
            said[number] = {names[system]: " ".join(labels) for system, labels in by_system}
    return _finished(regions.network.passage, arcs, times if spans else None, weights, said)


def silence(passage: Passage) -> Lattice:
    return _finished(passage, [(0, 1, NO_WORD, 0.0, 1.0, 0, False)], None, {}, {})


def _finished(
    passage: Passage,
    arcs: list[Arc],
    times: list[float] | None,
    weights: dict[str, float],
    said: dict[int, dict[str, str]],
) -> Lattice:
    _, last, *_, regions, _ = arcs[-1]
    arcs = [*sorted(arcs, key=itemgetter(0)), (last, last + 1, NO_WORD, 0.0, 1.0, regions, False)]
    src, dst, labels, scores, agreement, region, joins = zip(*arcs, strict=True)
    index = {label: number for number, label in enumerate(dict.fromkeys([NO_WORD, *labels]))}
    return Lattice(
        passage.id,
        SOURCE,
        Graph(last + 2, np.array(src, np.int32), np.array(dst, np.int32)),
        list(index),
        np.array([index[label] for label in labels], np.int32),
        np.array(scores),
        np.zeros(len(arcs)),
        np.array([*times, times[-1]]) if times else None,
        place=passage.place,
        votes=Votes(weights, np.round(agreement, 6), np.array(region), said, np.array(joins)),
    )


def _surroundings(regions: Regions, spoken: list[int], kept: list[str]) -> dict[int, Surroundings]:
    """Marks go between the words that win the vote, which a model seldom changes."""
    voters, styles = regions.network.voters, regions.styles
    guides = [v for v in regions.preferred if styles[voters[v].system].has_marks]
    guides = [v for v in guides if not voters[v].rank]
    if not (styles[0].has_marks and guides):
        return {}
    texts = [voters[guide].text.labels for guide in guides]

    @lru_cache(maxsize=4)
    def phrases(place: int) -> list[Phrase]:
        if place == len(spoken):
            return [Phrase(labels, len(labels), len(labels)) for labels in texts]
        return [regions.phrase(spoken[place], guide) for guide in guides]

    @lru_cache(maxsize=2)
    def before(place: int) -> tuple[str, bool]:
        if not place:
            return "", not marks(texts[0][0])[1][:1].islower()
        return between(phrases(place - 1), phrases(place))

    return {
        number: surroundings_of(
            phrases(place), starts_sentence=before(place)[1], after=before(place + 1)[0]
        )
        for place, number in enumerate(spoken)
        if not kept[number]
    }


def _written(
    regions: Regions,
    number: int,
    choice: Choice,
    surroundings: Surroundings,
    truecaser: Truecaser,
) -> list[Label]:
    phrase, system = (
        regions.phrase(number, choice.voter),
        regions.network.voters[choice.voter].system,
    )
    style, labels = regions.styles[0], phrase.labels[phrase.start : phrase.end]
    if not labels:
        return [(NO_WORD, False)]
    if choice.spelt:
        spelt = Phrase(choice.spelt, 0, len(choice.spelt))
        labels = restyled(spelt, style._replace(case=Case.LOWER), style, surroundings, truecaser)
    elif system or (style.has_marks and not surroundings.fits(phrase)):
        labels = restyled(phrase, regions.styles[system], style, surroundings, truecaser)
    if not style.is_unspaced:
        return [(part, False) for label in labels for part in label.split()]
    leader = regions.network.voters[row := regions.preferred[0]]
    others, start, end = regions.phrase(number, row)
    joins = [bool(UNSPACED.search(others[start - 1] + label)) for label in labels]
    if not leader.system:  # its spaces stay, as far as the labels go
        spacing = leader.text.numbers[start : min(end, start + len(labels)), JOINS]
        joins[: len(spacing)] = (spacing > 0).tolist()
    return [
        (part, is_joined and not place)
        for label, is_joined in zip(labels, joins, strict=True)
        for place, part in enumerate(label.split())
    ]


def _spans(regions: Regions, spoken: list[int]) -> list[tuple[float, float]]:
    """Each region's seconds, from the first voter with word times, or else with segment times."""
    count = len(regions.choices)
    spans, doubts, is_spoken = np.zeros((count, 2)), np.full(count, np.inf), np.zeros(count, bool)
    is_spoken[spoken] = True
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
