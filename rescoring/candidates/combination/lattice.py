"""Writes a row of contests as a lattice, in the first system's style and with the surest times."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np

from lmspn.text.words import NO_WORD, UNSPACED
from rescoring.candidates.combination.contests import Choice, Contests
from rescoring.candidates.combination.recordings import Heard
from rescoring.candidates.combination.style import Piece, Setting, between, dress, marks, setting_of
from rescoring.candidates.combination.texts import BEGIN, END, JOINS, SLACK
from rescoring.data.graph import Graph
from rescoring.data.utterance import FirstPass, Lattice, Source
from rescoring.data.votes import Votes

SOURCE = Source(FirstPass.VOTES, lm_scale=0.12, is_transcript=True)
_NATS = 2.0  # for all the votes, times the square of the systems: many leave a model little say
_PAUSE = 0.005  # seconds
_NO_SETTING = Setting()

Label = tuple[str, bool]  # and whether it follows the one before it with no space
# src, dst, label, score, agreement, contest, joins
Arc = tuple[int, int, str, float, float, int, bool]


def lattice_of(contests: Contests, names: Sequence[str], forms: Mapping[str, str]) -> Lattice:
    """`names` are the systems', and `forms` what `usual_forms` gives."""
    cuts, winners = contests.cuts, [choices[0].voter for choices in contests.choices]
    spoken = np.flatnonzero(np.diff(cuts)[winners, np.arange(len(winners))]).tolist()
    leader, style = contests.poll.voters[contests.preferred[0]], contests.styles[0]
    # Amid agreement the first system's label stands as it is. This only saves time.
    is_kept = np.convolve(~contests.is_plain, [1, 1, 1])[1:-1] == 0
    is_kept &= not (leader.system or style.is_unspaced)
    kept = np.array([*leader.text.labels, ""], object)[cuts[contests.preferred[0], :-1]]
    kept[~is_kept | [" " in label for label in kept]] = ""
    settings, spans = _settings(contests, spoken, kept.tolist()), _spans(contests, spoken)
    present = sorted({voter.system for voter in contests.poll.voters})
    shares = (contests.weights[present] / contests.weights[present].sum()).tolist()
    weights = {names[system]: share for system, share in zip(present, shares, strict=True)}
    nats = _NATS * max(1 / sum(share**2 for share in shares), 2) ** 2

    arcs: list[Arc] = []
    times, said = [spans[0][0] if spans else 0.0], {}  # of each node
    for number, (choices, label) in enumerate(zip(contests.choices, kept, strict=True)):
        begin, end = spans[number] if spans else (0.0, 0.0)
        if begin > times[-1] + _PAUSE:
            arcs.append((len(times) - 1, len(times), NO_WORD, 0.0, 1.0, number, False))
            times.append(begin)
        if label:
            arcs.append((len(times) - 1, len(times), label, 0.0, 1.0, number, False))
            times.append(end)
            continue
        setting = settings.get(number, _NO_SETTING)
        written = [_written(contests, number, choice, setting, forms) for choice in choices]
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
            own = sorted(contests.said(number).items())
            said[number] = {names[system]: " ".join(labels) for system, labels in own}
    return _finished(contests.poll.heard, arcs, times if spans else None, weights, said)


def silence(heard: Heard) -> Lattice:
    return _finished(heard, [(0, 1, NO_WORD, 0.0, 1.0, 0, False)], None, {}, {})


def _finished(
    heard: Heard,
    arcs: list[Arc],
    times: list[float] | None,
    weights: dict[str, float],
    said: dict[int, dict[str, str]],
) -> Lattice:
    _, last, *_, contests, _ = arcs[-1]
    arcs = [*sorted(arcs, key=itemgetter(0)), (last, last + 1, NO_WORD, 0.0, 1.0, contests, False)]
    src, dst, labels, scores, agreement, contest, joins = zip(*arcs, strict=True)
    index = {label: number for number, label in enumerate(dict.fromkeys([NO_WORD, *labels]))}
    return Lattice(
        heard.id,
        SOURCE,
        Graph(last + 2, np.array(src, np.int32), np.array(dst, np.int32)),
        list(index),
        np.array([index[label] for label in labels], np.int32),
        np.array(scores),
        np.zeros(len(arcs)),
        np.array([*times, times[-1]]) if times else None,
        place=heard.place,
        votes=Votes(weights, np.round(agreement, 6), np.array(contest), said, np.array(joins)),
    )


def _settings(contests: Contests, spoken: list[int], kept: list[str]) -> dict[int, Setting]:
    """Marks go between the words that win the vote, which a model seldom changes."""
    voters, styles = contests.poll.voters, contests.styles
    guides = [v for v in contests.preferred if styles[voters[v].system].has_marks]
    guides = [v for v in guides if not voters[v].rank]
    if not (styles[0].has_marks and guides):
        return {}
    texts = [voters[guide].text.labels for guide in guides]

    @lru_cache(maxsize=4)
    def pieces(place: int) -> list[Piece]:
        if place == len(spoken):
            return [Piece(labels, len(labels), len(labels)) for labels in texts]
        return [contests.piece(spoken[place], guide) for guide in guides]

    @lru_cache(maxsize=2)
    def before(place: int) -> tuple[str, bool]:
        if not place:
            return "", not marks(texts[0][0])[1][:1].islower()
        return between(pieces(place - 1), pieces(place))

    return {
        number: setting_of(
            pieces(place), starts_sentence=before(place)[1], after=before(place + 1)[0]
        )
        for place, number in enumerate(spoken)
        if not kept[number]
    }


def _written(
    contests: Contests, number: int, choice: Choice, setting: Setting, forms: Mapping[str, str]
) -> list[Label]:
    piece, system = contests.piece(number, choice.voter), contests.poll.voters[choice.voter].system
    style, labels = contests.styles[0], piece.labels[piece.start : piece.end]
    if not labels:
        return [(NO_WORD, False)]
    if choice.spelt:
        spelt = Piece(choice.spelt, 0, len(choice.spelt))
        labels = dress(spelt, style._replace(case="lower"), style, setting, forms)
    elif system or (style.has_marks and not setting.fits(piece)):
        labels = dress(piece, contests.styles[system], style, setting, forms)
    if not style.is_unspaced:
        return [(part, False) for label in labels for part in label.split()]
    leader = contests.poll.voters[row := contests.preferred[0]]
    others, start, end = contests.piece(number, row)
    joins = [bool(UNSPACED.search(others[start - 1] + label)) for label in labels]
    if not leader.system:  # its spaces stay, as far as the labels go
        own = leader.text.numbers[start : min(end, start + len(labels)), JOINS]
        joins[: len(own)] = (own > 0).tolist()
    return [
        (part, is_joined and not place)
        for label, is_joined in zip(labels, joins, strict=True)
        for place, part in enumerate(label.split())
    ]


def _spans(contests: Contests, spoken: list[int]) -> list[tuple[float, float]]:
    """Each contest's seconds, from the first voter with word times, or else with segment times."""
    count = len(contests.choices)
    spans, doubts, is_spoken = np.zeros((count, 2)), np.full(count, np.inf), np.zeros(count, bool)
    is_spoken[spoken] = True
    for voter in contests.preferred:
        numbers, cuts = contests.poll.voters[voter].text.numbers, contests.cuts[voter]
        if np.isnan(numbers[:, BEGIN]).all():
            continue
        own = np.flatnonzero(is_spoken & (np.diff(cuts) > 0))
        own = own[np.sign(numbers[cuts[own], SLACK]) < doubts[own]]
        spans[own, 0], spans[own, 1] = numbers[cuts[own], BEGIN], numbers[cuts[own + 1] - 1, END]
        doubts[own] = np.sign(numbers[cuts[own], SLACK])
    if not (is_known := np.repeat(np.isfinite(doubts), 2)).any():
        return []
    # Words with no time share the gap in which they stand, and lost words take none of it.
    steps = np.cumsum(np.stack([np.zeros(count), is_spoken], 1) + 1e-6)
    times = np.maximum.accumulate(np.interp(steps, steps[is_known], spans.ravel()[is_known]))
    return list(zip(times[::2].tolist(), times[1::2].tolist(), strict=True))
