"""What a term is, and the batch of lists that it scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmspn.arrays import Floats, starts_of
from lmspn.lm import index_sentences
from rescoring.data.ranking import Ranking
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import NBest


@dataclass
class Batch:
    """The hypotheses of some lists. A position is one word or sentence end of one of them."""

    lists: Sequence[NBest]

    def __post_init__(self) -> None:
        self.hypotheses = [words for nbest in self.lists for words in nbest.hypotheses]
        self.counts = np.array([len(nbest.hypotheses) for nbest in self.lists])
        self.acoustic = np.concatenate([nbest.acoustic for nbest in self.lists])
        self.first_lm = np.concatenate([nbest.lm for nbest in self.lists])
        impossible = self.first_lm == -np.inf  # moved, so that no infinity is ever subtracted
        self.acoustic[impossible], self.first_lm[impossible] = -np.inf, 0
        # The distinct labels, `</s>` first; each position's; the positions of each hypothesis.
        self.labels, self.label, self.lengths = index_sentences(self.hypotheses)
        self._firsts = starts_of(self.lengths)

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[" ".join(words) for words in nbest.hypotheses] for nbest in self.lists]

    def at_positions(self, value_of: Callable[[str], float]) -> Floats:
        return np.fromiter(map(value_of, self.labels), float, len(self.labels))[self.label]

    def sums(self, by_position: Floats) -> Floats:
        return np.add.reduceat(by_position, self._firsts)


class Term:
    """Gives each hypothesis one number, from its original words."""

    scores_arcs = False  # so it expands a lattice exactly; otherwise it scores the best paths
    is_model = False  # untuned, it shares a weight of 1 with the mixture
    needs_list = False  # it reads what only a recogniser's list has

    def default_weight(self, ranking: Ranking) -> float:
        return 0.0

    def fingerprint(self, probe: str) -> float | None:
        """A number that changes when the term's model does."""
        return None

    def of_lists(self, batch: Batch) -> Floats:
        raise NotImplementedError

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        """The same paths, with this term's column under `name`."""
        raise NotImplementedError
