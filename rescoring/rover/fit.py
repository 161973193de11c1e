"""Learns each recogniser's weight, and the price of dropping a word, from references."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from lmspn.arrays import Bools, Floats
from lmspn.errors import LmspnError
from rescoring.evaluation.references import References
from rescoring.evaluation.transcripts import Transcripts
from rescoring.formats.inputs import Utterances
from rescoring.rover.combination import Combination
from rescoring.rover.rover import DROP_PRICE, Rover
from rescoring.rover.texts import labels_of
from rescoring.rover.voting import MIN_WEIGHT, VoteCount, behind

_SHARPNESS = (8.0, 30.0)  # of the smoothed choice in a slot; each fit starts from the one before
_PRIOR = 1.0  # errors that it costs to move a weight by a factor of e from the automatic one
_PRICE_UNIT = 0.2  # likewise
_LEAD = 2.0  # ln of the factor by which a start favours the best system

log = logging.getLogger(__name__)


def learn_combination(
    systems: Sequence[Utterances], references: Transcripts | References, **reading: Any
) -> Combination:
    """For `combine(*systems, weights=...)`, from the same recognisers' output on a dev set."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    rover = Rover(systems, **reading)
    votes_cast, is_wrong = _marked(
        rover, references if isinstance(references, References) else References(references)
    )
    # A point is the ln of each weight, and then the price.
    origin = np.log(np.maximum(rover.slots.weights, MIN_WEIGHT))
    origin = np.append(origin, DROP_PRICE / _PRICE_UNIT)
    votes = (votes_cast.share > 0) * 1.0
    parts = votes / np.maximum(
        behind(votes_cast.key, votes), 1e-9
    )  # voters with one key share a part

    def cost(point: Floats, sharpness: float) -> float:
        scores = votes_cast.scores(softmax(point[:-1]), point[-1] * _PRICE_UNIT)
        chances = parts * np.exp(sharpness * (scores - scores.max(0)))
        errors = (chances * is_wrong).sum(0) / np.maximum(chances.sum(0), 1e-300)
        return float(errors.sum() + _PRIOR * ((point - origin) ** 2).sum())

    # Relatives that outvote a better system make a second valley, so one fit starts in it.
    rates = (is_wrong * votes).sum(1) / votes.sum(1).clip(1) + ~votes.any(1)
    lead = _LEAD * (np.arange(len(origin)) == rates[: len(rover.names)].argmin())
    points = [origin]
    for point in (origin, origin + lead):
        for sharpness in _SHARPNESS:
            point = minimize(cost, point, (sharpness,), "L-BFGS-B", options={"maxiter": 15}).x
        points.append(point)
    point = min(points, key=lambda point: cost(point, _SHARPNESS[-1]))
    weights = dict(zip(rover.names, softmax(point[:-1]).round(4).tolist(), strict=True))
    drop_price = round(float(point[-1]) * _PRICE_UNIT, 4)
    log.info("the price of dropping a word: %.2f of the votes", drop_price)
    return Combination(weights, drop_price)


def _marked(rover: Rover, references: References) -> tuple[VoteCount, Bools]:
    """The disputed slots that have a reference, and which of their keys are wrong."""
    slots = rover.slots
    truth, is_known = np.zeros(len(slots.is_disputed), int), np.zeros_like(slots.is_disputed)
    lattices = list(references.matched(rover.lattices(slots.weights, DROP_PRICE)))
    for network, lattice, (_, columns) in zip(
        rover.networks, lattices, slots.of_networks, strict=True
    ):
        if network.voters and (id := references.find(lattice.id)) is not None:
            labels, _ = labels_of(references.words(id, lattice.first_pass()))
            votes = behind(network.key, network.share)
            truth[columns] = network.faced(rover.read(labels), votes, rover.vocabulary)
            is_known[columns] = True
    if not is_known.any():
        raise LmspnError(f"{references.name}: no utterance of the input has a word there.")
    votes_cast = slots.votes_cast.only(is_known[slots.is_disputed])
    return votes_cast, votes_cast.key != truth[slots.is_disputed & is_known]
