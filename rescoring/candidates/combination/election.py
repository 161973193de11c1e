"""The systems of one run: read, named, matched and aligned."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from rescoring.candidates.combination.contests import Contests
from rescoring.candidates.combination.keys import Reader
from rescoring.candidates.combination.lattice import lattice_of, silence
from rescoring.candidates.combination.poll import Poll
from rescoring.candidates.combination.recordings import match, not_shared
from rescoring.candidates.combination.slots import Vocabulary
from rescoring.candidates.combination.style import Style, usual_forms
from rescoring.candidates.combination.systems import read_systems
from rescoring.candidates.combination.tally import MIN_WEIGHT, Slots
from rescoring.candidates.combination.texts import texts_of
from rescoring.data.utterance import Lattice
from rescoring.formats.inputs import Utterances

DROP_PRICE = 0.01  # until it is tuned: a word wins a tie with no word
_UNRELATED = 0.8  # the distance past which two texts are not of the same speech


class Election:
    def __init__(self, given: Sequence[Utterances], **reading: Any) -> None:
        systems, one_name = read_systems(given, reading)
        self.names = list(systems)
        stretches = match(systems, one_name)
        texts = [list(map(texts_of, heard.segments)) for heard in stretches]
        self.read = Reader(
            [label for own in chain(*texts) for text in own for label in text.labels]
        )
        self.vocabulary = Vocabulary()
        self.polls = [
            Poll.of(heard, own, self.read, self.vocabulary)
            for heard, own in zip(stretches, texts, strict=True)
        ]
        self.slots = Slots(self.polls, len(systems))
        if one_name and np.sort(self.slots.distance)[:, 1].min() > _UNRELATED:
            raise not_shared(systems)

        firsts = [[own[0] for own in system if own] for system in zip(*texts, strict=True)]
        self._styles = [Style.of(own, self.read.number_words) for own in firsts]
        is_cased = [style.case == "mixed" == self._styles[0].case for style in self._styles]
        self._forms = usual_forms(chain.from_iterable(compress(firsts, is_cased)))

    def lattices(self, weights: Floats, drop_price: float) -> list[Lattice]:
        slots, weights = self.slots, np.maximum(weights, MIN_WEIGHT)
        scores = slots.spread(slots.tally.scores(weights, drop_price), 1.0)
        agreement = slots.spread(slots.tally.agreement(weights), 1.0)
        lattices = []
        for poll, own in zip(self.polls, slots.of_polls, strict=True):
            if poll.voters:
                contests = Contests(poll, self._styles, weights, scores[own], agreement[own])
                lattices.append(lattice_of(contests, self.names, self._forms))
            else:
                lattices.append(silence(poll.heard))
        return lattices
