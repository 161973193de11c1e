"""Learns each recogniser's weight, and the price of dropping a word, from references."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from lmspn.errors import LmspnError
from rescoring.data.utterance import NBest
from rescoring.evaluation.references import References
from rescoring.evaluation.transcripts import Transcripts
from rescoring.formats.inputs import Utterances
from rescoring.rover.combination import Combination
from rescoring.rover.lattice import SOURCE
from rescoring.rover.passages import Part
from rescoring.rover.rover import Rover
from rescoring.rover.texts import labels_of
from rescoring.rover.voting import MIN_WEIGHT, behind

_DROP_PRICE = 0.01  # that a fit starts from: a word wins a tie with no word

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
    texts = references if isinstance(references, References) else References(references)
    truth, is_known = truth_of(rover, texts)
    votes_cast = rover.slots.votes_cast.only(is_known)
    is_wrong = votes_cast.key != truth[is_known]
    # A point is the ln of each weight, and then the price.
    origin = np.log(np.maximum(rover.slots.weights, MIN_WEIGHT))
    origin = np.append(origin, _DROP_PRICE / _PRICE_UNIT)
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


def truth_of(rover: Rover, references: References) -> tuple[Ints, Bools]:
    """For each disputed slot: the reference's key, and whether there is a reference."""
    slots = rover.slots
    truth, is_known = np.zeros(len(slots.is_disputed), int), np.zeros_like(slots.is_disputed)
    list(references.matched(_stand_in(part) for x in rover.networks for part in x.passage.parts))
    for network, (_, columns) in zip(rover.networks, slots.of_networks, strict=True):
        parts = network.passage.parts
        found = [(id, part) for part in parts if (id := references.find(part.id)) is not None]
        if network.voters and len(found) == len(parts):
            words = [word for id, part in found for word in references.words(id, part.words)]
            keyed = rover.read(labels_of(words, rover.read.is_english)[0])
            truth[columns] = network.faced(
                keyed, behind(network.key, network.share), rover.vocabulary
            )
            is_known[columns] = True
    if not is_known.any():
        raise LmspnError(f"{references.name}: no recording of the input has all its words there.")
    return truth[slots.is_disputed], is_known[slots.is_disputed]


def _stand_in(part: Part) -> NBest:
    return replace(NBest.of(part.id, SOURCE, [(part.words, 0.0, 0.0)]), place=part.place)
