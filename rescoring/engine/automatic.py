"""Weights that need no references: each utterance shows how far to trust the models on it."""

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.ranking import Ranking, Terms
from rescoring.data.utterance import FirstPass, NBest
from rescoring.engine.weighing import Weighing
from rescoring.terms.head_start import posteriors

# A model's fit is (its gain + _PRIOR_GAIN) / (the words + _PRIOR_WORDS), in nats a word.
_PRIOR_GAIN = 8.0
_PRIOR_WORDS = 11.0
_BEST_FIT = 1.25
_TRUST = 0.4  # of the gain, at a fit of 1


def frequency_name(model: str) -> str:
    return "frequency" if model == "new_lm" else f"frequency_{model}"


def automatic_ranking(weighing: Weighing, nbest: NBest, terms: Terms, lengths: Floats) -> Ranking:
    """`terms` and `lengths` are those of the recogniser's own hypotheses."""
    source, default = nbest.source, weighing.ranking(nbest.source)
    shares = posteriors(nbest)
    words = shares @ lengths + _PRIOR_WORDS
    old = shares @ terms["old_lm"]
    weights, fits = {}, []
    for name in weighing.models:
        gain = shares @ (terms[name] - terms[frequency_name(name)])
        fits.append(min(max((gain + _PRIOR_GAIN) / words, 0.0), _BEST_FIT))
    if source.first_pass.has_lm and terms["first_lm"].any():
        if "old_lm_weight" not in weighing.given:
            new = sum(default.weight(name) * shares @ terms[name] for name in weighing.models)
            kept = min(max(float((old - new) / words), 0.0), 1.0)
            weights = {name: default.weight(name) * (1 - kept) for name in weighing.models}
            weights |= {"new_lm": default.new_lm, "old_lm_weight": kept}
    elif source.first_pass not in (FirstPass.NO_LM, FirstPass.GRAPH):
        most = default.lm_scale if source.first_pass is FirstPass.VOTES else _TRUST * default.unit
        for name, fit in zip(weighing.models, fits, strict=True):
            trust = most * fit**2 / (default.lm_scale or 1) * nbest.has_scores
            weights[name] = trust * default.weight(name)
            weights[frequency_name(name)] = -weights[name]
    return default.with_weights(weights, fit=float(np.max(fits)))
