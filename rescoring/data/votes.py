"""What a lattice of several recognisers' words remembers of the vote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from lmspn.text.words import UNSPACED

_NEEDS_SPACE = re.compile(rf"(?:(?!{UNSPACED.pattern})\w){{2}}")


class Difference(NamedTuple):
    """A stretch where the systems' words differ."""

    start: int  # among the chosen arcs that have a word
    end: int  # the same as `start` if no word was chosen
    said: dict[str, str]  # by system, without those that abstained


@dataclass(frozen=True)
class Votes:
    """The lattice is a row of regions, and every path makes one choice in each."""

    weights: Mapping[str, float]  # of the systems that voted, by name; they add up to 1
    said: Mapping[int, dict[str, str]]  # in each region that has several choices
    first: list[str]  # the first input's own words
    agreement: Floats  # for each arc, the share of the weight that is behind it
    region: Ints  # each arc's
    joins: Bools  # whether an arc's word follows the one before it with no space, as in Chinese
    is_doubted: Bools  # whether it is of a runner-up that came close

    def joined(self, words: list[str], arcs: Ints) -> list[str]:
        """The words of some arcs, as they are written."""
        runs: list[list[str]] = []
        for word, joins in zip(words, self.joins[arcs].tolist(), strict=True):
            if joins and runs and not _NEEDS_SPACE.fullmatch(runs[-1][-1][-1] + word[0]):
                runs[-1].append(word)
            else:
                runs.append([word])
        return list(map("".join, runs))

    def differences(self, path: Ints, has_word: Bools) -> list[Difference]:
        """Along a path of arcs, of which some have a word."""
        regions, chosen = np.array(list(self.said), int), self.region[path[has_word]]
        starts, ends = (np.searchsorted(chosen, regions, side) for side in ("left", "right"))
        return list(map(Difference, starts.tolist(), ends.tolist(), self.said.values()))
