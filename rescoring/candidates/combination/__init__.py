"""Several recognisers' transcripts of the same speech in, lattices of their votes out."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.candidates.combination.keys import Reader
from rescoring.candidates.combination.lattice import SOURCE, Builder, Count
from rescoring.candidates.combination.poll import Poll
from rescoring.candidates.combination.recordings import match, name_of, not_shared, some
from rescoring.candidates.combination.style import Style, usual_forms
from rescoring.candidates.combination.tally import MIN_WEIGHT, Tally
from rescoring.candidates.combination.texts import texts_of
from rescoring.data.utterance import Lattice, Utterance
from rescoring.data.votes import Combination, Votes
from rescoring.formats.inputs import Utterances, read, utterances_of

MAX_SYSTEMS = 20
DROP_PRICE = 0.01  # a word wins a tie with no word
_UNRELATED = 0.8  # the distance past which two texts are not of the same speech

log = logging.getLogger(__name__)


def combine(
    *systems: Utterances, weights: Combination | None = None, **reading: Any
) -> list[Lattice]:
    """A lattice of votes for each recording or utterance, written in the first system's style.

    Each system is a path, `{id: text}`, `{id: [(text, score), ...]}` or what `read` gives. Paths
    are read with the options in `reading`. With no `weights`, the texts alone decide them.
    """
    election = Election(systems, **reading)
    election.name_absences()
    shares, drop_price = election.resolve(weights)
    named = (f"{name} {share:.2f}" for name, share in zip(election.names, shares, strict=True))
    log.info("weights: %s", ", ".join(named))
    return election.lattices(shares, drop_price)


class Election:
    """The systems of one run, aligned."""

    def __init__(self, given: Sequence[Utterances], **reading: Any) -> None:
        if not 2 <= len(given) <= MAX_SYSTEMS:
            raise LmspnError(
                f"combining takes 2 to {MAX_SYSTEMS} inputs, one for each recogniser, not "
                f"{len(given)}. Put a recogniser's files in one folder."
            )
        paths = [Path(own) if isinstance(own, str | os.PathLike) else None for own in given]
        self.names = _names(paths)
        systems = {
            name: list(
                read(own, **reading) if isinstance(own, str | os.PathLike) else utterances_of(own)
            )
            for name, own in zip(self.names, given, strict=True)
        }
        one_name = _one_name(paths, list(systems.values()))
        stretches = match(systems, one_name)
        texts = [list(map(texts_of, heard.segments)) for heard in stretches]
        self.read = Reader(
            {label for own in chain(*texts) for text in own for label in text.labels}
        )
        self.vocabulary = {"": 0}
        self.polls = [
            Poll.of(heard, own, self.read, self.vocabulary)
            for heard, own in zip(stretches, texts, strict=True)
        ]
        self.tally = Tally(self.polls, len(given))
        if one_name and (np.sort(self.tally.distance)[:, 1] > _UNRELATED).all():
            raise not_shared(systems)
        firsts = [[own[0] for own in system if own] for system in zip(*texts, strict=True)]
        self._styles = [Style.of(own, self.read.number_words) for own in firsts]
        cased = (
            own for own, style in zip(firsts, self._styles, strict=True) if style.case == "mixed"
        )
        self._forms = usual_forms(chain(*cased)) if self._styles[0].case == "mixed" else {}

    def name_absences(self) -> None:
        ids: dict[tuple[int, str], list[str]] = {}
        for poll in self.polls:
            for absence in poll.absences:
                ids.setdefault(absence, []).append(poll.heard.id)
        for (system, what), own in sorted(ids.items()):
            log.warning("%s %s %s, and abstains there", self.names[system], what, some(own))

    def resolve(self, tuned: Combination | None) -> tuple[Floats, float]:
        """(each system's weight, the price of dropping a word)."""
        if tuned is None:
            return self.tally.weights, DROP_PRICE
        if len(tuned.weights) != len(self.names):
            raise LmspnError(
                f"the weights were tuned for {', '.join(tuned.weights)}, but there are "
                f"{len(self.names)} inputs. Give the same recognisers, or tune again."
            )
        names = self.names if tuned.weights.keys() == set(self.names) else tuned.weights
        weights = np.array([tuned.weights[name] for name in names], float)
        return weights / weights.sum(), tuned.drop_price

    def lattices(self, weights: Floats, drop_price: float) -> list[Lattice]:
        tally, weights = self.tally, np.maximum(weights, MIN_WEIGHT)
        shape = len(tally.system), len(tally.is_disputed)
        votes, bonus = np.ones(shape), np.zeros(shape)
        votes[:, tally.is_disputed] = tally.votes(weights)
        bonus[:, tally.is_disputed] = tally.bonus(drop_price)
        lattices = []
        for poll, start, end in zip(self.polls, tally.starts, tally.starts[1:], strict=False):
            if poll.voters:
                own = tally.rows_of(poll), slice(start, end)
                builder = Builder(
                    poll, Count(weights, votes[own], bonus[own]), self._styles, self._forms
                )
                lattices.append(builder.lattice(self.names))
            else:
                silence = Votes({}, np.ones(1), np.zeros(1, int), {}, np.zeros(1, bool))
                empty = Lattice.empty(poll.heard.id, SOURCE)
                lattices.append(
                    replace(empty, has_path=True, place=poll.heard.place, votes=silence)
                )
        return lattices


def _names(paths: Sequence[Path | None]) -> list[str]:
    """The shortest that tell the inputs apart."""
    for shorten in (lambda p: p.stem, lambda p: p.name, lambda p: f"{p.parent.name}/{p.name}", str):
        names = [shorten(path) if path else f"system {n}" for n, path in enumerate(paths, 1)]
        if len(set(names)) == len(names) and all(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def _one_name(paths: Sequence[Path | None], systems: Sequence[list[Utterance]]) -> str | None:
    """If each input is one recording, and they differ only in the names of their files."""
    names = [set(map(name_of, own)) for own in systems]
    if any(len(own) != 1 for own in names) or len(set.union(*names)) == 1:
        return None
    stated = {
        name
        for path, [name], (first, *_) in zip(paths, names, systems, strict=True)
        if not (f"{path.name}.".startswith(f"{name}.") if path else first.place.recording)
    }
    return None if len(stated) > 1 else min(stated or names[0])
