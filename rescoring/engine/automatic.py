"""Weights that need no references: each utterance shows how far to trust the models on it.

A recogniser has already charged for each word's frequency, and a model from elsewhere knows little
more than that. So a model adds only its gain over its baseline, as far as that gain is large here.
"""

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.scores import Scores, WeightVector
from rescoring.data.utterance import FirstPass, NBest
from rescoring.engine.weighing import Weighing
from rescoring.features.words import WORD_BONUS

_PRIOR_WORDS = 15.0  # imagined ones, so that a short utterance does not sway its weights far
_BEST_FIT = 1.25  # a fit is a model's gain in nats a word; those imagined words gain 1
_MOST_UNKNOWN = 0.12  # of the words, at which a model counts for nothing
_TRUST = 0.375  # in the gain, at a fit of 1
_USUAL_GAIN = 1.5  # of a word; votes are indifferent to length, so it would favour insertions
_PRIOR_WORDS_OF_LEAD = 5.0  # for the old LM's lead over the new, in nats a word


def column_of(model: str, companion: str) -> str:
    return companion if model == "new_lm" else f"{companion}_{model}"


def automatic_ranking(
    weighing: Weighing, nbest: NBest, terms: Scores, lengths: Floats
) -> WeightVector:
    """`terms` and `lengths` are those of the recogniser's own hypotheses."""
    kind, default = nbest.source.first_pass, weighing.ranking(nbest.source)
    posterior = np.exp(nbest.own_scores - max(nbest.own_scores.tolist()))
    posterior /= sum(posterior.tolist())
    words, fits, weights = float(posterior @ lengths), {}, {}
    for name in weighing.models:
        gain = float(posterior @ (terms[name] - terms[column_of(name, "baseline")]))
        fit = (gain - WORD_BONUS * words + _PRIOR_WORDS) / (words + _PRIOR_WORDS)
        counts = terms.get(column_of(name, "n_oov"))
        unknown = 0.0 if counts is None else min(counts.tolist()) / (words + _PRIOR_WORDS)
        fits[name] = min(max(fit, 0.0), _BEST_FIT) * max(1 - (unknown / _MOST_UNKNOWN) ** 2, 0.0)
    shares = {name: default.weight(name) for name in weighing.models}

    # With no LM score, raw acoustic ones need a whole model, and any is better than none.
    lacks_lm = kind is not FirstPass.GRAPH and not np.count_nonzero(nbest.lm)
    if kind in (FirstPass.TOTAL, FirstPass.VOTES) or (
        kind.has_lm and lacks_lm and default.unit == 1
    ):
        most = 1.0 if kind is FirstPass.VOTES else default.in_nats(_TRUST)
        for name, share in shares.items():
            weights[name] = share * most * fits[name] ** 2 * nbest.has_scores
            weights[column_of(name, "baseline")] = -weights[name]
        if kind is FirstPass.VOTES and "word_penalty" not in weighing.given:
            weights["word_penalty"] = _USUAL_GAIN * sum(weights[name] for name in shares)
        # The baseline has the frequency at -1. A weight given for it takes the place of that.
        weights["frequency"] = weights.get("new_lm", 0.0) * (
            weighing.given.get("frequency", -1) + 1
        )
    elif lacks_lm or "old_lm_weight" in weighing.given:
        weights["head_start"] = 0.0  # nothing is left to choose
    else:
        new = sum(share * terms[name] for name, share in shares.items())
        lead = float(posterior @ (terms["old_lm"] - new)) / (words + _PRIOR_WORDS_OF_LEAD)
        kept = 1 - (1 - min(max(lead, 0.0), 1.0)) ** 2
        weights = {name: share * (1 - kept) for name, share in shares.items()}
        weights |= {"new_lm": default.new_lm, "old_lm_weight": kept}
    return default.with_weights(weights, fit=max(fits.values()))
