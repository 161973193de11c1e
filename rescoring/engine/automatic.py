"""Weights that need no references: each utterance shows how far to trust the models on it.

A recogniser has already charged for each word's frequency, and a model from elsewhere knows little
more than that. So a model adds only its gain over its baseline, as far as that gain is large here.
"""

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.scores import Scores
from rescoring.data.utterance import FirstPass, NBest
from rescoring.data.weights import WeightVector
from rescoring.engine.engine import Engine
from rescoring.engine.feature_set import companion_name
from rescoring.features.words import WORD_BONUS

_PRIOR_WORDS = 15.0  # imagined ones, so that a short utterance does not sway its weights far
_BEST_FIT = 1.25  # a fit is a model's gain in nats a word; those imagined words gain 1
_MOST_UNKNOWN = 0.12  # of the words, at which a model counts for nothing
_TRUST = 0.375  # in the gain, at a fit of 1
_USUAL_GAIN = 1.5  # of a word; it would favour insertions, where scores are indifferent to length
_PRIOR_WORDS_OF_LEAD = 5.0  # for the old LM's lead over the new, in nats a word


def automatic_weights(
    engine: Engine, nbest: NBest, scores: Scores, lengths: Floats
) -> WeightVector:
    """`scores` and `lengths` are those of the recogniser's own hypotheses."""
    kind, default = nbest.source.first_pass, engine.weights_for(nbest.source)
    posterior = np.exp(nbest.first_pass_scores - max(nbest.first_pass_scores.tolist()))
    posterior /= sum(posterior.tolist())
    words = float(posterior @ lengths)
    fits = {name: _fit(name, scores, posterior, words) for name in engine.features.models}

    # With no LM score, raw acoustic ones need a whole model, and any is better than none.
    lacks_lm = kind is not FirstPass.GRAPH and not np.count_nonzero(nbest.lm)
    if kind.is_total or (kind.has_lm and lacks_lm and default.unit == 1):
        weights = _added(engine, nbest, fits)
    elif lacks_lm or "old_lm_weight" in engine.given:
        weights = {"head_start": 0.0}  # nothing is left to choose
    else:
        new_lm = sum(default[name] * scores[name] for name in fits)
        lead = float(posterior @ (scores["old_lm"] - new_lm)) / (words + _PRIOR_WORDS_OF_LEAD)
        replaced = (1 - min(max(lead, 0.0), 1.0)) ** 2
        weights = {name: replaced * default[name] for name in (*fits, "old_lm")}
    return default.updated(weights, fit=max(fits.values()))


def _fit(model: str, scores: Scores, posterior: Floats, words: float) -> float:
    gain = float(posterior @ (scores[model] - scores[companion_name(model, "baseline")]))
    fit = (gain - WORD_BONUS * words + _PRIOR_WORDS) / (words + _PRIOR_WORDS)
    counts = scores.get(companion_name(model, "n_oov"))
    unknown = 0.0 if counts is None else min(counts.tolist()) / (words + _PRIOR_WORDS)
    return min(max(fit, 0.0), _BEST_FIT) * max(1 - (unknown / _MOST_UNKNOWN) ** 2, 0.0)


def _added(engine: Engine, nbest: NBest, fits: dict[str, float]) -> dict[str, float]:
    """Weights that add each model's gain to scores that are whole without it."""
    kind, default, weights = nbest.source.first_pass, engine.weights_for(nbest.source), {}
    trust = default.in_nats(_TRUST) if kind.is_likelihood else 1.0
    for name, fit in fits.items():
        weights[name] = default[name] * trust * fit**2 if nbest.has_scores else 0.0
        weights[companion_name(name, "baseline")] = -weights[name]
    if not kind.is_likelihood and "word_penalty" not in engine.given:
        weights["n_words"] = -_USUAL_GAIN * sum(weights[name] for name in fits)
    # The baseline has the frequency at -1. A weight given for it takes the place of that.
    weights["frequency"] = weights.get("new_lm", 0.0) * (engine.given.get("frequency", -1) + 1)
    return weights
