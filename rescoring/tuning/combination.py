"""Learns each recogniser's weight, and the price of dropping a word, from references."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from lmspn.arrays import Bools, Floats
from lmspn.errors import LmspnError
from lmspn.text.words import spoken_words
from rescoring.candidates.combination import Election
from rescoring.candidates.combination.tally import MIN_WEIGHT
from rescoring.data.votes import Combination
from rescoring.evaluation.transcripts import Transcripts
from rescoring.evaluation.wer import References
from rescoring.formats.inputs import Utterances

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

    election = Election(systems, **reading)
    texts = references if isinstance(references, References) else References(references)
    tally, (automatic, price) = election.tally, election.resolve(None)
    is_known, is_wrong = _marked(election, texts, automatic, price)
    tally = tally.only(is_known)
    is_wrong = is_wrong[:, is_known]
    origin = np.append(np.log(np.maximum(automatic, MIN_WEIGHT)), price / _PRICE_UNIT)

    def scores(point: Floats) -> Floats:
        return tally.votes(np.exp(point[:-1] - point[:-1].max())) + tally.bonus(
            point[-1] * _PRICE_UNIT
        )

    def cost(point: Floats, sharpness: float) -> float:
        chances = np.exp(sharpness * scores(point).clip(-5, 5)) * tally.parts
        errors = (chances * is_wrong).sum(0) / chances.sum(0)
        return float(errors.sum() + _PRIOR * ((point - origin) ** 2).sum())

    # Relatives that outvote a better system make a second valley, so one fit starts in it.
    best = (is_wrong * tally.share)[: len(automatic)].sum(1) / tally.share[: len(automatic)].sum(
        1
    ).clip(1)
    points = [origin]
    for point in (origin, origin + _LEAD * (np.arange(len(origin)) == best.argmin())):
        for sharpness in _SHARPNESS:
            point = minimize(cost, point, (sharpness,), "L-BFGS-B", options={"maxiter": 15}).x
        points.append(point)
    point = min(points, key=lambda point: cost(point, _SHARPNESS[-1]))
    weights = np.exp(point[:-1]) / np.exp(point[:-1]).sum()
    named = dict(zip(election.names, weights.round(4).tolist(), strict=True))
    drop_price = round(float(point[-1]) * _PRICE_UNIT, 4)
    log.info("dropping a word costs %.2f of the votes", drop_price)
    return Combination(named, drop_price)


def _marked(
    election: Election, references: References, weights: Floats, price: float
) -> tuple[Bools, Bools]:
    """For the disputed slots: (which have a reference, [voter, slot] which keys are wrong)."""
    tally, vocabulary = election.tally, election.vocabulary
    keys = list(vocabulary)
    truth, is_known = np.zeros(tally.starts[-1], int), np.zeros(tally.starts[-1], bool)
    lattices = list(references.matched(election.lattices(weights, price)))
    for poll, lattice, start in zip(election.polls, lattices, tally.starts, strict=False):
        if poll.voters and (id := references.find(lattice.id)) is not None:
            words = spoken_words(references.words(id, lattice.first_pass()))
            faced = poll.faced(election.read(" ".join(words).split()), keys)
            truth[start : start + len(faced)] = [vocabulary.get(key, -1) for key in faced]
            is_known[start : start + len(faced)] = True
    if not is_known.any():
        raise LmspnError(f"{references.name}: no utterance of the input has a word there.")
    return is_known[tally.is_disputed], tally.key != truth[tally.is_disputed]
