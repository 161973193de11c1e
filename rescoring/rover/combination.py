"""Several recognisers' transcripts of the same speech in, lattices of their votes out."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.api.weights_file import AnyWeights, WeightsFile
from rescoring.data.utterance import Lattice
from rescoring.data.votes import Combination
from rescoring.formats.inputs import Utterances
from rescoring.rover.passages import some
from rescoring.rover.rover import DROP_PRICE, Rover

log = logging.getLogger(__name__)


def combine(
    *systems: Utterances,
    weights: Combination | AnyWeights = None,
    **reading: Any,
) -> list[Lattice]:
    """A lattice of votes for each recording or utterance, written in the first system's style.

    Each system is a path, `{id: text}`, `{id: [(text, score), ...]}` or what `read` gives. Paths
    are read with the options in `reading`. `weights` is what tuning gave, or its file; with none,
    the texts alone decide them.
    """
    tuned = weights if isinstance(weights, Combination) else WeightsFile.of(weights).combination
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
    return rover.lattices(shares, tuned.drop_price if tuned else DROP_PRICE)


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
