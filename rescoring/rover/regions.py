"""Joins a network's slots into regions, so that each choice is some system's whole phrases."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.words import Words, keys_of
from rescoring.rover.confusion_network import ConfusionNetwork
from rescoring.rover.keys import has_digit
from rescoring.rover.style import Phrase, Style

_WORDING = 0.25  # of their worth, votes count between two ways to write the same keys
_TIE = 1e-6  # for each place in the voters' order


class Choice(NamedTuple):
    score: float  # as a share of all the votes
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
        # Texts that were all normalised alike have no first style, and their order cannot show.
        self._has_style = (
            len({(s.is_bare, s.has_digits) for s in styles}) > 1 or not styles[0].is_bare
        )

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
        self._cast = (shares * weights[[voter.system for voter in voters]]).tolist()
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
        starts, ends, cast = self._cuts[region], self._cuts[region + 1], self._cast[region]
        voters_of: dict[Words, list[int]] = {}  # by wording: the words without case or marks
        for voter in self.preferred:
            if cast[voter]:
                labels, start = self._labels[voter], starts[voter]
                if ends[voter] == start + 1:
                    wording = keys_of(labels[start])
                else:
                    wording = tuple(chain.from_iterable(map(keys_of, labels[start : ends[voter]])))
                voters_of.setdefault(wording, []).append(voter)
        spells = self.styles[0].spells_numbers
        if len(voters_of) == 1 and not (spells and any(map(has_digit, wording))):
            return [Choice(0.0, 1.0, voters_of[wording][0])]

        wordings_of: dict[Words, list[Words]] = {}  # by keys
        first, last = self._key_cuts[region : region + 2].tolist()
        for wording, (voter, *_) in voters_of.items():
            keys = self.network.voters[voter].keyed.keys[first[voter] : last[voter]]
            wordings_of.setdefault(tuple(keys), []).append(wording)
        scores, agreements = self._scores[region].tolist(), self._agreement[region].tolist()
        choices = []
        for reading, wordings in wordings_of.items():
            voters = [voter for wording in wordings for voter in voters_of[wording]]
            score, agreement = max(scores[v] for v in voters), max(agreements[v] for v in voters)
            if len(wordings) > 1 and self._has_style:
                wordings = self._in_style(wordings, not self.network.voters[voters[0]].system)
            shares = [sum(cast[v] for v in voters_of[wording]) / sum(cast) for wording in wordings]
            for wording, share in zip(wordings, shares, strict=True):
                backers = voters_of[wording]
                price = _WORDING * (max(shares) - share) + _TIE * min(backers)
                spelt = reading if spells and any(map(has_digit, wording)) else ()
                choices.append(Choice(round(score - price, 7), agreement, backers[0], spelt))
        return sorted(choices, key=lambda choice: -choice.score)

    def _in_style(self, wordings: list[Words], has_first: bool) -> list[Words]:
        """Those that use digits as the first system does: here, or else by habit."""
        kinds = {
            wording: (any(map(has_digit, wording)), any(map(str.isalpha, wording)))
            for wording in wordings
        }
        if has_first:
            return [wording for wording in wordings if kinds[wording] == kinds[wordings[0]]]
        return [
            wording for wording in wordings if kinds[wording][0] == self.styles[0].has_digits
        ] or wordings


@lru_cache(maxsize=1 << 16)
def _plain_word(label: str) -> str:
    return "" if has_digit(label) else " ".join(keys_of(label))
