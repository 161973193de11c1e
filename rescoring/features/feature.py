"""What a feature is, and the batch of lists that it scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from types import MappingProxyType

import numpy as np

from lmspn.arrays import Floats, Ints, starts_of
from lmspn.lm import index_sentences
from lmspn.mixture import Mixture
from rescoring.data.results import RescoredLattice, RescoredList, TokenScores
from rescoring.data.utterance import FirstPass, NBest, Source
from rescoring.features.spelling import Speller

Readers = Mapping["Feature", Mixture]  # the features' models, once they have read earlier sentences


@dataclass
class Batch:
    """The hypotheses of some lists. A position is one word or sentence end of one of them."""

    lists: Sequence[NBest]
    readers: Sequence[Readers] = ()  # of each list, where context is carried
    tokens: dict["Feature", TokenScores] = field(default_factory=dict)  # of the models so far

    def __post_init__(self) -> None:
        self.hypotheses = [words for nbest in self.lists for words in nbest.hypotheses]
        self.counts = np.array([len(nbest.hypotheses) for nbest in self.lists])
        self.acoustic = np.concatenate([nbest.acoustic for nbest in self.lists])
        self.first_lm = np.concatenate([nbest.lm for nbest in self.lists])
        if np.count_nonzero(self.first_lm):
            impossible = self.first_lm == -np.inf  # moved, so that no infinity is ever subtracted
            self.acoustic[impossible], self.first_lm[impossible] = -np.inf, 0
        # The distinct labels, `</s>` first; each position's; the positions of each hypothesis.
        self.labels, self.label, self.lengths = index_sentences(self.hypotheses)
        self._firsts = starts_of(self.lengths)

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Batch":
        return cls([NBest.of("", Source(FirstPass.TOTAL), [(x.split(), 0.0, 0.0) for x in texts])])

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[" ".join(words) for words in nbest.hypotheses] for nbest in self.lists]

    def at_positions(self, value_of: Callable[[str], float]) -> Floats:
        return np.fromiter(map(value_of, self.labels), float, len(self.labels))[self.label]

    def sums(self, by_position: Floats) -> Floats:
        return np.add.reduceat(by_position, self._firsts)


class Scope(Enum):
    """What a feature must see, which decides how it treats a lattice."""

    ARC = auto()  # a word, or a word and a state, so that lattice search stays exact
    SENTENCE = auto()  # it scores a lattice's best paths
    LIST = auto()  # it reads what only a recogniser's list has
    RECORDING = auto()  # it scores last, once a whole recording is at hand


class Feature:
    """Gives each hypothesis one number, from its original words."""

    scope = Scope.SENTENCE
    is_model = False  # untuned, it shares a weight of 1 with the other models
    spellers: Mapping[str, Speller] = MappingProxyType({})  # whose coverage a run counts
    # Of a model, for automatic weights: its `baseline` with no context, and any `n_oov`.
    companions: Mapping[str, "Feature"] = MappingProxyType({})
    default_nats = 0.0  # what 1 of it adds to the total, until it is tuned or has a weight

    def fingerprint(self, probes: Sequence[str]) -> Floats | None:
        """A number for each text, which changes when the feature's model does."""
        return None

    def of_lists(self, batch: Batch) -> Floats:
        raise NotImplementedError

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        """The same paths, with this feature's column under `name`."""
        raise NotImplementedError

    def of_recordings(self, results: Sequence[RescoredList], recordings: Ints) -> Floats:
        """For every hypothesis. `recordings` has a number for each list."""
        raise NotImplementedError
