"""The systems of one run: read, named, matched and aligned, ready to vote."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.text.language import language_of
from lmspn.text.rarity import rarity_in
from lmspn.text.words import keys_of_all
from rescoring.data.truecasing import Case, Truecaser
from rescoring.data.utterance import Lattice
from rescoring.formats.inputs import Utterances
from rescoring.rover.alignment import KeyIndex
from rescoring.rover.confusion_network import ConfusionNetwork
from rescoring.rover.keys import KeyReader
from rescoring.rover.lattice import lattices_of
from rescoring.rover.passages import match, not_shared
from rescoring.rover.regions import Regions
from rescoring.rover.style import Style, usual_forms
from rescoring.rover.systems import read_systems
from rescoring.rover.texts import texts_of
from rescoring.rover.voting import MIN_WEIGHT, Slots

_UNRELATED = 0.8  # the distance past which two texts are not of the same speech
_ENOUGH_SLOTS = 8  # to tell that, where the inputs share their ids
_SAMPLE = 200  # utterances of each system, that tell the language
_NATS_OF_ALL_VOTES = 6.0


class Rover:
    def __init__(self, given: Sequence[Utterances], **reading: Any) -> None:
        systems, one_name = read_systems(given, reading)
        self.names = list(systems)
        passages = match(systems, one_name)
        sample = (u.first_pass() for system in systems.values() for u in system[:_SAMPLE])
        self.read = KeyReader(language_of(keys_of_all(chain.from_iterable(sample))))
        texts = [[texts_of(x, self.read.is_english) for x in p.segments] for p in passages]
        self.vocabulary = KeyIndex()
        self.networks = [
            ConfusionNetwork.of(passage, of_passage, self.read, self.vocabulary)
            for passage, of_passage in zip(passages, texts, strict=True)
        ]
        rarity = rarity_in(self.read.language)
        self.slots = Slots(self.networks, len(systems), self.vocabulary.listed, rarity)
        is_told = self.slots.compared >= (1 if one_name else _ENOUGH_SLOTS)
        np.fill_diagonal(is_told, False)
        for name, distances, told in zip(self.names, self.slots.distance, is_told, strict=True):
            if told.any() and distances[told].min() > _UNRELATED:
                raise not_shared(systems) if one_name else _unrelated(name)

        self._own_texts = [next(filter(None, of_passage))[0] for of_passage in texts]
        firsts = [[ranked[0] for ranked in system if ranked] for system in zip(*texts, strict=True)]
        self._styles = [Style.of(of_system, self.read.number_words) for of_system in firsts]
        case = self._styles[0].case
        is_cased = [style.case is case is Case.MIXED for style in self._styles]
        forms = usual_forms(chain.from_iterable(compress(firsts, is_cased)))
        self._truecaser = Truecaser(case, forms)

    def untuned(self) -> list[list[Lattice]]:
        return self.lattices(self.slots.odds(), self.slots.weights)

    def tuned(self, weights: Floats, drop_price: float) -> list[list[Lattice]]:
        scores = self.slots.votes_cast.scores(weights, drop_price)
        return self.lattices(_NATS_OF_ALL_VOTES * scores, weights)

    def lattices(self, scores: Floats, weights: Floats) -> list[list[Lattice]]:
        """Each passage's. `scores` are [voter, disputed slot]; `weights` give the confidences."""
        slots, weights = self.slots, np.maximum(weights, MIN_WEIGHT)
        scores = slots.spread(scores, 0.0)
        agreement = slots.spread(slots.votes_cast.agreement(weights), 1.0)
        lattices = []
        for network, where, own in zip(
            self.networks, slots.of_networks, self._own_texts, strict=True
        ):
            regions = None
            if network.voters:
                regions = Regions(network, self._styles, weights, scores[where], agreement[where])
            lattices.append(
                lattices_of(network.passage, own.asides, regions, self.names, self._truecaser)
            )
        return lattices


def _unrelated(name: str) -> LmspnError:
    return LmspnError(
        f"{name} has hardly a word in common with the other inputs under the same ids, so it is "
        "not the same speech. Check how each tool numbered its segments."
    )
