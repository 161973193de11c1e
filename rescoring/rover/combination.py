"""Several recognisers' transcripts of the same speech in, lattices of their votes out."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.data.notes import some
from rescoring.data.utterance import Lattice
from rescoring.data.weights import check_weight
from rescoring.formats.inputs import Utterances
from rescoring.rover.rover import Rover

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Combination:
    """What tuning learns of a set of systems."""

    weights: Mapping[str, float]  # by name, in the order of the inputs
    drop_price: float  # what leaving a word out costs, as a share of all the votes

    @classmethod
    def of(cls, content: Any) -> "Combination":
        try:
            stored = content["weights"].items()
            weights = {name: check_weight("a system's weight", weight) for name, weight in stored}
            return cls(weights, check_weight("drop_price", content["drop_price"]))
        except (AttributeError, KeyError, TypeError):
            raise LmspnError("`combination` is damaged. Run lmspn-tune again.") from None


def vote(systems: Sequence[Utterances], tuned: Combination | None, **reading: Any) -> list[Lattice]:
    rover = Rover(systems, **reading)
    shares = _in_order(tuned, rover.names) if tuned else rover.slots.weights
    absences: dict[tuple[int, str], list[str]] = {}
    for network in rover.networks:
        for absence in network.absences:
            absences.setdefault(absence, []).append(network.passage.id)
    for (system, what), ids in sorted(absences.items()):
        log.warning("%s %s %s, and abstains there", rover.names[system], what, some(ids))
    named = (f"{name} {share:.2f}" for name, share in zip(rover.names, shares, strict=True))
    log.info("weights: %s", ", ".join(named))
    lattices = rover.tuned(shares, tuned.drop_price) if tuned else rover.untuned()
    return list(chain.from_iterable(lattices))


def _in_order(tuned: Combination, names: Sequence[str]) -> Floats:
    """By name, or by position if the inputs have other names than in tuning."""
    is_by_name = tuned.weights.keys() >= set(names)
    if not is_by_name and len(tuned.weights) != len(names):
        raise LmspnError(
            f"the weights were tuned for {', '.join(tuned.weights)}, but there are {len(names)} "
            "inputs. Give the same recognisers, or tune again."
        )
    order = names if is_by_name else list(tuned.weights)
    weights = np.array([tuned.weights[name] for name in order], float)
    if weights.min() < 0 or not weights.any():
        raise LmspnError("the systems' weights must be 0 or more, and not all 0. Tune again.")
    return weights / weights.sum()
