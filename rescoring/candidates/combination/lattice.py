"""Turns a poll into a lattice: a row of contests, each among the systems' whole phrases."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats, Ints
from lmspn.text.words import NO_WORD, Words, keys_of
from rescoring.candidates.combination.keys import has_digit
from rescoring.candidates.combination.poll import Poll
from rescoring.candidates.combination.style import Piece, Setting, Style, between, dress, marks
from rescoring.candidates.combination.texts import BEGIN, END, JOINS, SLACK
from rescoring.data.graph import Graph
from rescoring.data.utterance import FirstPass, Lattice, Source
from rescoring.data.votes import Votes

SOURCE = Source(FirstPass.VOTES, lm_scale=0.5, is_transcript=True)
_NATS = 8.0  # for all the votes
_WORDING = 0.25  # of their worth, votes count between two ways to write the same keys
_TIE = 1e-6  # for each place in the voters' order
_PAUSE = 0.005  # seconds


class Choice(NamedTuple):
    score: float
    agreement: float
    voter: int  # whose labels are written
    spelt: list[str] | None = None  # in their place, if digits are not wanted


class Count(NamedTuple):
    """Of one poll. Arrays are [voter, slot]."""

    weights: Floats  # each system's
    votes: Floats  # the share of the weight that is behind the voter's key
    bonus: Floats


class Builder:
    def __init__(
        self, poll: Poll, count: Count, styles: Sequence[Style], forms: dict[str, str]
    ) -> None:
        self._poll, self._styles, self._forms = poll, styles, forms
        voters = poll.voters
        self._labels = [voter.text.labels for voter in voters]
        # Whose wording and marks go first: the first input's, then those most like it.
        self._preferred = sorted(
            range(len(voters)),
            key=lambda v: (
                voters[v].rank > 0 and voters[v].system > 0,
                styles[voters[v].system].case != styles[0].case,
                voters[v].system,
                voters[v].rank,
            ),
        )
        self._is_normalised = (
            styles[0].is_bare and len({(s.is_bare, s.has_digits) for s in styles}) == 1
        )

        # A contest ends wherever no voter is within a phrase. [voter, slot] is the next label.
        used = np.pad(np.cumsum(poll.key > 0, axis=1), ((0, 0), (1, 0)))
        label = np.empty(used.shape, np.int64)
        is_edge = np.ones(used.shape[1], bool)
        for row, voter in enumerate(voters):
            phrase = np.array([-1, *voter.keyed.phrase, len(voter.text.labels)])
            label[row] = phrase[used[row] + 1]
            is_edge &= phrase[used[row]] != label[row]
        edges = np.flatnonzero(is_edge)
        self._key_edges, self._edges = used[:, edges], label[:, edges]
        self._cuts: list[list[int]] = self._edges.T.tolist()
        starts = edges[:-1]
        self._scores = np.add.reduceat(count.votes + count.bonus, starts, axis=1).T
        self._agreements = np.minimum.reduceat(count.votes, starts, axis=1).T
        cast = np.maximum.reduceat(poll.share, starts, axis=1)
        self._cast = (cast * count.weights[[voter.system for voter in voters], None]).T
        self._weights = count.weights

    def lattice(self, names: Sequence[str]) -> Lattice:
        contests = list(map(self._choices, range(len(self._cuts) - 1)))
        spoken = [
            n
            for n, own in enumerate(contests)
            if self._piece(n, own[0].voter)[1:] != self._nothing(n, own[0].voter)
        ]
        settings = self._settings(spoken)
        spans = self._spans(contests, spoken)
        index, said = {NO_WORD: 0}, {}
        arcs: list[tuple[int, int, int, float, float, int, bool]] = []
        times, node = [spans[0][0] if spans else 0.0], 0

        for number, choices in enumerate(contests):
            begin, end = spans[number] if spans else (0.0, 0.0)
            if begin > times[node] + _PAUSE:
                arcs.append((node, node := node + 1, 0, 0.0, 1.0, number, False))
                times.append(begin)
            written = [self._written(number, choice, settings[number]) for choice in choices]
            first, last = node, node + 1 + sum(len(labels) - 1 for labels in written)
            for choice, labels in zip(choices, written, strict=True):
                src, score = first, _NATS * (choice.score - choices[0].score)
                for step, (label, joins) in enumerate(labels, 1):
                    dst = last if step == len(labels) else len(times)
                    if dst != last:
                        times.append(begin + (end - begin) * step / len(labels))
                    word = index.setdefault(label, len(index))
                    arcs.append((src, dst, word, score, choice.agreement, number, joins))
                    src, score = dst, 0.0
            times.append(end)
            node = last
            if choices[0].agreement < 1 - _TIE:
                said[number] = self._said(number, names)
        arcs.append((node, node + 1, 0, 0.0, 1.0, len(contests), False))
        times.append(times[-1])

        arcs.sort(key=lambda arc: arc[0])
        src, dst, word, scores, agreement, contest, joins = map(np.array, zip(*arcs, strict=True))
        present = sorted({voter.system for voter in self._poll.voters})
        shares = self._weights[present] / self._weights[present].sum()
        weights = {
            names[system]: float(share) for system, share in zip(present, shares, strict=True)
        }
        return Lattice(
            self._poll.heard.id,
            SOURCE,
            Graph(node + 2, src.astype(np.int32), dst.astype(np.int32)),
            list(index),
            word.astype(np.int32),
            scores,
            np.zeros(len(arcs)),
            np.array(times) if spans else None,
            place=self._poll.heard.place,
            votes=Votes(weights, agreement.round(6).clip(0, 1), contest, said, joins),
        )

    def _nothing(self, contest, voter):
        return (self._cuts[contest][voter],) * 2

    def _piece(self, contest: int, voter: int) -> Piece:
        return Piece(
            self._labels[voter], self._cuts[contest][voter], self._cuts[contest + 1][voter]
        )

    def _choices(self, contest: int) -> list[Choice]:
        """Best first."""
        starts, ends, cast = (
            self._cuts[contest],
            self._cuts[contest + 1],
            self._cast[contest].tolist(),
        )
        texts = {
            voter: self._labels[voter][starts[voter] : ends[voter]]
            for voter in self._preferred
            if cast[voter]
        }
        wordings: dict[Words, list[int]] = {}
        for voter, labels in texts.items():
            wording = (
                keys_of(labels[0]) if len(labels) == 1 else tuple(chain(*map(keys_of, labels)))
            )
            wordings.setdefault(wording, []).append(voter)
        if len(wordings) == 1 and not self._styles[0].spells_numbers:
            return [Choice(0.0, 1.0, next(iter(texts)))]

        readings: dict[Words, list[Words]] = {}
        for wording, (voter, *_) in wordings.items():
            first, last = self._key_edges[voter, contest : contest + 2]
            keys = tuple(self._poll.voters[voter].keyed.keys[first:last])
            readings.setdefault(keys, []).append(wording)
        choices = []
        for keys, own in readings.items():
            voters = [voter for wording in own for voter in wordings[wording]]
            score, agreement = (
                self._scores[contest, voters].max(),
                self._agreements[contest, voters].max(),
            )
            own = self._in_style(own, self._poll.voters[voters[0]].system == 0)
            shares = [
                sum(cast[voter] for voter in wordings[wording]) / sum(cast) for wording in own
            ]
            for wording, share in zip(own, shares, strict=True):
                price = _WORDING * (max(shares) - share) + _TIE * min(wordings[wording])
                spells = self._styles[0].spells_numbers and any(map(has_digit, wording))
                choices.append(
                    Choice(
                        round(score - price, 7),
                        agreement,
                        wordings[wording][0],
                        list(keys) if spells else None,
                    )
                )
        return sorted(choices, key=lambda choice: -choice.score)

    def _in_style(self, wordings: list[Words], is_first_own: bool) -> list[Words]:
        """Of the ways to write the same keys, those that use digits as the first input does."""
        kinds = [(any(map(has_digit, own)), any(map(str.isalpha, own))) for own in wordings]
        if self._is_normalised:
            return wordings
        if is_first_own:
            return [own for own, kind in zip(wordings, kinds, strict=True) if kind == kinds[0]]
        wanted = self._styles[0].has_digits
        return [
            own for own, kind in zip(wordings, kinds, strict=True) if kind[0] == wanted
        ] or wordings

    def _settings(self, spoken: list[int]) -> list[Setting]:
        """Marks go between the words that win the vote, which a model seldom changes."""
        settings = [Setting()] * (len(self._cuts) - 1)
        voters, last = self._poll.voters, len(settings)
        guides = [
            v
            for v in self._preferred
            if not voters[v].rank and self._styles[voters[v].system].has_marks
        ]
        if not (self._styles[0].has_marks and guides):
            return settings
        ends = [Piece(self._labels[v], n := len(self._labels[v]), n) for v in guides]
        rows = ([self._piece(number, voter) for voter in guides] for number in spoken)
        starts = not marks(self._labels[guides[0]][0])[1][:1].islower()
        for number, (own, following) in zip(spoken, pairwise(chain(rows, [ends])), strict=True):
            after, next_starts = between(own, following)
            first = next((piece for piece in own if piece.end > piece.start), None)
            before, word, _ = marks(first.labels[first.start]) if first else ("", "", "")
            is_name = bool(
                first
                and word[:1].isupper()
                and len(word) > 1
                and word[1].islower()
                and not first.opens_sentence
            )
            settings[number], starts = Setting(before, after, starts, is_name), next_starts
        return settings

    def _written(self, contest: int, choice: Choice, setting: Setting) -> list[tuple[str, bool]]:
        """Labels, and whether each follows the one before it with no space."""
        piece, voter, style = (
            self._piece(contest, choice.voter),
            self._poll.voters[choice.voter],
            self._styles[0],
        )
        if piece.start == piece.end:
            return [(NO_WORD, False)]
        labels = piece.labels[piece.start : piece.end]
        if choice.spelt:
            plain = style._replace(case="lower")
            labels = dress(
                Piece(choice.spelt, 0, len(choice.spelt)), plain, style, setting, self._forms
            )
        elif voter.system or (
            style.has_marks
            and (setting.before, setting.after, setting.starts_sentence)
            != (marks(labels[0])[0], marks(labels[-1])[2], piece.opens_sentence)
        ):
            labels = dress(piece, self._styles[voter.system], style, setting, self._forms)
        if not style.is_unspaced:
            return [(part, False) for label in labels for part in label.split()]
        leader = self._piece(contest, self._preferred[0])
        first = self._poll.voters[self._preferred[0]]
        joins = (
            first.system > 0
            or leader.start == leader.end
            or bool(first.text.numbers[leader.start, JOINS])
        )
        inner = (
            voter.text.numbers[piece.start + 1 : piece.end, JOINS] > 0
            if not (voter.system or choice.spelt)
            else [True] * (len(labels) - 1)
        )
        return [
            (part, bool(own) and not n)
            for label, own in zip(labels, [joins, *inner], strict=True)
            for n, part in enumerate(label.split())
        ]

    def _said(self, contest: int, names: Sequence[str]) -> dict[str, str]:
        said = {}
        for row, voter in sorted(enumerate(self._poll.voters), key=lambda pair: pair[1].system):
            if not voter.rank and self._cast[contest, row]:
                _, start, end = self._piece(contest, row)
                said[names[voter.system]] = " ".join(voter.text.labels[start:end])
        return said

    def _spans(self, contests: list[list[Choice]], spoken: list[int]) -> list[tuple[float, float]]:
        """Each contest's, from the first voter with the surest times; none if no voter has any."""
        spans, slack = np.full((len(contests), 2), np.nan), np.full(len(contests), np.inf)
        is_spoken = np.isin(np.arange(len(contests)), spoken)
        for voter in self._preferred:
            numbers, edges = self._poll.voters[voter].text.numbers, self._edges[voter]
            own = np.flatnonzero(is_spoken & (np.diff(edges) > 0))
            doubt = np.sign(numbers[edges[own], SLACK])
            own, doubt = own[doubt < slack[own]], doubt[doubt < slack[own]]
            spans[own, 0], spans[own, 1] = (
                numbers[edges[own], BEGIN],
                numbers[edges[own + 1] - 1, END],
            )
            slack[own] = doubt
        if np.isinf(slack).all():
            return []
        # Words with no time share the gap in which they stand; other contests take none.
        known, steps = (
            np.repeat(np.isfinite(slack), 2),
            np.cumsum(np.stack([np.zeros(len(contests)) + 1e-6, is_spoken + 1e-6], 1)),
        )
        times = np.maximum.accumulate(np.interp(steps, steps[known], spans.ravel()[known]))
        return list(zip(times[::2].tolist(), times[1::2].tolist(), strict=True))
