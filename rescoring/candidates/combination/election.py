"""The systems of one run: read, named, matched and aligned."""

import os
from collections.abc import Callable, Sequence
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.candidates.combination.contests import Contests
from rescoring.candidates.combination.keys import Reader
from rescoring.candidates.combination.lattice import lattice_of, silence
from rescoring.candidates.combination.poll import Poll
from rescoring.candidates.combination.recordings import match, name_of, not_shared
from rescoring.candidates.combination.slots import Vocabulary
from rescoring.candidates.combination.style import Style, usual_forms
from rescoring.candidates.combination.tally import MIN_WEIGHT, Slots
from rescoring.candidates.combination.texts import texts_of
from rescoring.data.utterance import Lattice, Utterance
from rescoring.formats.inputs import Utterances, read, utterances_of

MAX_SYSTEMS = 20
DROP_PRICE = 0.01  # until it is tuned: a word wins a tie with no word
_UNRELATED = 0.8  # the distance past which two texts are not of the same speech


class Election:
    def __init__(self, given: Sequence[Utterances], **reading: Any) -> None:
        if not 2 <= len(given) <= MAX_SYSTEMS:
            raise LmspnError(
                f"combining takes 2 to {MAX_SYSTEMS} inputs, one for each recogniser, not "
                f"{len(given)}. Put each recogniser's files in a folder of their own."
            )
        paths = [Path(own) if isinstance(own, str | os.PathLike) else None for own in given]
        self.names = _names(paths)
        systems = {
            name: list(read(str(own), **reading) if path else utterances_of(own))
            for name, own, path in zip(self.names, given, paths, strict=True)
        }
        one_name = _one_name(paths, list(systems.values()))
        stretches = match(systems, one_name)
        texts = [list(map(texts_of, heard.segments)) for heard in stretches]
        self.read = Reader(set().union(*(text.labels for own in chain(*texts) for text in own)))
        self.vocabulary = Vocabulary()
        self.polls = [
            Poll.of(heard, own, self.read, self.vocabulary)
            for heard, own in zip(stretches, texts, strict=True)
        ]
        self.slots = Slots(self.polls, len(given))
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


def _names(paths: Sequence[Path | None]) -> list[str]:
    """The shortest that tell the inputs apart."""
    ways: list[Callable[[Path], str]] = [
        lambda path: path.stem,
        lambda path: path.name,
        lambda path: f"{path.parent.name}/{path.name}",
        str,
    ]
    for shorten in ways:
        names = [shorten(path) if path else f"system {n}" for n, path in enumerate(paths, 1)]
        if len(set(names)) == len(names) and all(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def _one_name(paths: Sequence[Path | None], systems: Sequence[list[Utterance]]) -> str | None:
    """If each input is one recording, and their names differ only as those of their files do."""
    names = [set(map(name_of, own)) for own in systems]
    if any(len(own) != 1 for own in names) or len(set.union(*names)) == 1:
        return None
    stated = {
        name
        for path, [name], (first, *_) in zip(paths, names, systems, strict=True)
        if not (f"{path.name}.".startswith(f"{name}.") if path else first.place.recording)
    }
    return None if len(stated) > 1 else min(stated or names[0])
