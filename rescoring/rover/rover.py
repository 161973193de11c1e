"""The systems of one run: read, named, matched and aligned, ready to vote."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.truecasing import Case, Truecaser
from rescoring.data.utterance import Lattice
from rescoring.formats.inputs import Utterances
from rescoring.rover.alignment import KeyIndex
from rescoring.rover.confusion_network import ConfusionNetwork
from rescoring.rover.keys import KeyReader
from rescoring.rover.lattice import lattice_of, silence
from rescoring.rover.passages import match, not_shared
from rescoring.rover.regions import Regions
from rescoring.rover.style import Style, usual_forms
from rescoring.rover.systems import read_systems
from rescoring.rover.texts import texts_of
from rescoring.rover.voting import MIN_WEIGHT, Slots

DROP_PRICE = 0.01  # until it is tuned: a word wins a tie with no word
_UNRELATED = 0.8  # the distance past which two texts are not of the same speech


class Rover:
    def __init__(self, given: Sequence[Utterances], **reading: Any) -> None:
        systems, one_name = read_systems(given, reading)
        self.names = list(systems)
        stretches = match(systems, one_name)
        texts = [list(map(texts_of, passage.segments)) for passage in stretches]
        self.read = KeyReader(
            [label for of_system in chain(*texts) for text in of_system for label in text.labels]
        )
        self.vocabulary = KeyIndex()
        self.networks = [
            ConfusionNetwork.of(passage, of_passage, self.read, self.vocabulary)
            for passage, of_passage in zip(stretches, texts, strict=True)
        ]
        self.slots = Slots(self.networks, len(systems))
        if one_name and np.sort(self.slots.distance)[:, 1].min() > _UNRELATED:
            raise not_shared(systems)

        firsts = [[ranked[0] for ranked in system if ranked] for system in zip(*texts, strict=True)]
        self._styles = [Style.of(of_system, self.read.number_words) for of_system in firsts]
        case = self._styles[0].case
        is_cased = [style.case is case is Case.MIXED for style in self._styles]
        forms = usual_forms(chain.from_iterable(compress(firsts, is_cased)))
        self._truecaser = Truecaser(case, forms)

    def lattices(self, weights: Floats, drop_price: float) -> list[Lattice]:
        slots, weights = self.slots, np.maximum(weights, MIN_WEIGHT)
        scores = slots.spread(slots.votes_cast.scores(weights, drop_price), 1.0)
        agreement = slots.spread(slots.votes_cast.agreement(weights), 1.0)
        lattices = []
        for network, where in zip(self.networks, slots.of_networks, strict=True):
            if network.voters:
                regions = Regions(network, self._styles, weights, scores[where], agreement[where])
                lattices.append(lattice_of(regions, self.names, self._truecaser))
            else:
                lattices.append(silence(network.passage))
        return lattices
