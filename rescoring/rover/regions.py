"""Joins a network's slots into regions, so that each choice is some system's whole phrases."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.words import Words, keys_of
from rescoring.rover.confusion_network import ConfusionNetwork
from rescoring.rover.keys import has_digit
from rescoring.rover.style import Phrase, Style

_TIE = 1e-6  # for each place in the order of the inputs


class Choice(NamedTuple):
    score: float  # in nats
    agreement: float
    voter: int  # whose labels are written
    spelt: Words = ()  # in their place, where the first system writes no digits


class Regions:
    """`weights` are the systems'; `scores` and `agreement` are [voter, slot]."""

    def __init__(
        self,
        network: ConfusionNetwork,
        styles: Sequence[Style],
        weights: Floats,
        scores: Floats,
        agreement: Floats,
    ) -> None:
        self.network, self.styles, self.weights, voters = network, styles, weights, network.voters
        self._labels = [voter.text.labels for voter in voters]

        def unlikeness(row: int) -> tuple[bool, bool, int, int]:
            system, rank, *_ = voters[row]
            return bool(rank and system), styles[system].case != styles[0].case, system, rank

        self.preferred = sorted(range(len(voters)), key=unlikeness)  # for labels, marks and times

        # A region ends wherever no voter is within a phrase.
        used = np.pad(np.cumsum(network.key > 0, axis=1), ((0, 0), (1, 0)))
        next_label, is_edge = np.empty(used.shape, int), np.ones(used.shape[1], bool)
        for row, voter in enumerate(voters):
            phrase = np.array([-1, *voter.keyed.phrase, len(voter.text.labels)])
            next_label[row] = phrase[used[row] + 1]
            is_edge &= phrase[used[row]] != next_label[row]
        edges = np.flatnonzero(is_edge)
        self.cuts = next_label[:, edges]  # [voter, edge]
        self._cuts, self._key_cuts = self.cuts.T.tolist(), used[:, edges].T
        self._scores = np.add.reduceat(scores, edges[:-1], axis=1).T
        self._agreement = np.minimum.reduceat(agreement, edges[:-1], axis=1).T
        shares = np.maximum.reduceat(network.share, edges[:-1], axis=1).T
        self._cast = shares.tolist()
        # Most regions are one word that all have. This only saves time.
        self.is_plain = (np.diff(self.cuts) == 1).all(0) & (shares > 0).all(1)
        words = np.array(
            [
                np.array([*map(_plain_word, labels), ""], object)[cuts[:-1]]
                for labels, cuts in zip(self._labels, self.cuts, strict=True)
            ]
        )
        self.is_plain &= (words == words[0]).all(0) & (words[0] != "")
        plain = [Choice(0.0, 1.0, self.preferred[0])]
        self.choices = [  # best first
            plain if is_plain else self._choices(region)
            for region, is_plain in enumerate(self.is_plain.tolist())
        ]
        winners = [choices[0].voter for choices in self.choices]
        self.spoken = np.flatnonzero(np.diff(self.cuts)[winners, range(len(winners))]).tolist()

    def phrase(self, region: int, voter: int) -> Phrase:
        start, end = self._cuts[region][voter], self._cuts[region + 1][voter]
        return Phrase(self._labels[voter], start, end)

    def said(self, region: int) -> dict[int, list[str]]:
        """Each system's own labels, unless it abstains."""
        starts, ends, cast = self._cuts[region], self._cuts[region + 1], self._cast[region]
        return {
            voter.system: voter.text.labels[starts[row] : ends[row]]
            for row, voter in enumerate(self.network.voters)
            if cast[row] and not voter.rank
        }

    def _choices(self, region: int) -> list[Choice]:
        """One for each reading. Where the first system has it, its own spelling stands."""
        first, last = self._key_cuts[region : region + 2].tolist()
        backers: dict[Words, list[int]] = {}
        for voter in self.preferred:
            if self._cast[region][voter]:
                keys = self.network.voters[voter].keyed.keys[first[voter] : last[voter]]
                backers.setdefault(tuple(keys), []).append(voter)
        scores, agreements = self._scores[region].tolist(), self._agreement[region].tolist()
        choices = []
        for place, (reading, voters) in enumerate(backers.items()):
            writer = voters[0] if voters[0] == self.preferred[0] else self._in_style(region, voters)
            is_spelt = self.styles[0].spells_numbers and self._has_digits(region, writer)
            score = round(max(scores[voter] for voter in voters) - _TIE * place, 7)
            agreement = max(agreements[voter] for voter in voters)
            choices.append(Choice(score, agreement, writer, reading if is_spelt else ()))
        return sorted(choices, key=lambda choice: -choice.score)

    def _has_digits(self, region: int, voter: int) -> bool:
        labels, start, end = self.phrase(region, voter)
        return any(map(has_digit, labels[start:end]))

    def _in_style(self, region: int, voters: list[int]) -> int:
        """The first that uses digits as the first system does."""
        return min(voters, key=lambda x: self._has_digits(region, x) != self.styles[0].has_digits)


@lru_cache(maxsize=1 << 16)
def _plain_word(label: str) -> str:
    return "" if has_digit(label) else " ".join(keys_of(label))
