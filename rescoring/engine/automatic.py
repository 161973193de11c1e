"""Weights that need no references: the speech itself shows how far to trust the models on it.

A recogniser has already charged for each word's frequency, and a model from elsewhere knows little
more than that. So a model adds only its gain over its baseline, as far as that gain is large here.
"""

from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.scores import Scores
from rescoring.data.utterance import FirstPass, NBest
from rescoring.data.weights import WeightVector
from rescoring.engine.engine import Engine
from rescoring.engine.feature_set import companion_name

_PRIOR_WORDS = 15.0  # imagined ones that gain 1 nat, so that a short utterance sways little
_PRIOR_WORDS_OF_LEAD = 5.0  # for the old LM's lead over the new, in nats a word
_USUAL_GAIN = 1.0  # of a word; it would favour insertions, where scores are indifferent to length

# The columns of evidence. The last three have one for each model.
_WORDS, _OLD_LM = 0, 1
_SCORES, GAINS, _UNKNOWN = (slice(first, None, 3) for first in (2, 3, 4))


class Rule(NamedTuple):
    """A model's fit is its gain in nats a word. `recipes/defaults/automatic.py` chooses these."""

    trust: float = 0.375  # in the gain, at a fit of 1
    pooled_words: float = 100.0  # at most, that the other utterances count for
    best_fit: float = 1.5
    most_unknown: float = 0.12  # of the words, at which a model counts for nothing

    def fit(self, words: float, gain: float, unknown: float) -> float:
        fit = (gain + _PRIOR_WORDS) / (words + _PRIOR_WORDS)
        lacked = unknown / (words + _PRIOR_WORDS)
        return min(max(fit, 0.0), self.best_fit) * max(1 - (lacked / self.most_unknown) ** 2, 0.0)


RULE = Rule()


def fit_evidence(engine: Engine, scores: Scores, lengths: Floats) -> Floats:
    """By hypothesis: its words, its old LM score, and each model's score, gain and unknowns."""
    columns = [lengths, scores["old_lm"]]
    for model in engine.features.models:
        gain = scores[model] - scores[companion_name(model, "baseline")]
        columns += [scores[model], gain, scores.get(companion_name(model, "n_oov"), 0 * lengths)]
    return np.array(columns).T


def automatic_weights(
    engine: Engine, nbest: NBest, evidence: Floats, rule: Rule = RULE
) -> WeightVector:
    """`evidence` is of the recogniser's own hypotheses."""
    kind, default = nbest.source.first_pass, engine.weights_for(nbest.source)
    pooled, models = _pooled(nbest, evidence, rule.pooled_words).tolist(), engine.features.models
    words, by_model = pooled[_WORDS], zip(models, pooled[GAINS], pooled[_UNKNOWN], strict=True)
    fits = {name: rule.fit(words, gain, unknown) for name, gain, unknown in by_model}

    # With no LM score, raw acoustic ones need a whole model, and any is better than none.
    lacks_lm = kind is not FirstPass.GRAPH and not np.count_nonzero(nbest.lm)
    if kind.is_total or (kind.has_lm and lacks_lm and default.unit == 1):
        weights = _added(engine, nbest, fits, rule)
    elif lacks_lm or "old_lm_weight" in engine.given:
        weights = {"head_start": 0.0}  # nothing is left to choose
    else:
        new_lm = sum(
            default[name] * score for name, score in zip(models, pooled[_SCORES], strict=True)
        )
        lead = (pooled[_OLD_LM] - new_lm) / (words + _PRIOR_WORDS_OF_LEAD)
        replaced = (1 - min(max(lead, 0.0), 1.0)) ** 2
        weights = {name: replaced * default[name] for name in (*models, "old_lm")}
    return default.updated(weights, fit=max(fits.values()))


def _pooled(nbest: NBest, evidence: Floats, most_words: float) -> Floats:
    """What the list's posterior expects, with that of the other utterances."""
    posterior = np.exp(nbest.first_pass_scores - max(nbest.first_pass_scores.tolist()))
    expected: Floats = posterior @ evidence / sum(posterior.tolist())
    expected[_UNKNOWN] = evidence[:, _UNKNOWN].min(0)  # words that all the hypotheses lack
    if (others := nbest.pooled.fit_evidence) is None:
        return expected
    pooled: Floats = expected + others * (most_words / max(others[_WORDS], most_words))
    # Speech that a model knows does not make up for an utterance of words that it lacks.
    growth = (pooled[_WORDS] + _PRIOR_WORDS) / (expected[_WORDS] + _PRIOR_WORDS)
    pooled[_UNKNOWN] = np.maximum(pooled[_UNKNOWN], growth * expected[_UNKNOWN])
    return pooled


def _added(engine: Engine, nbest: NBest, fits: dict[str, float], rule: Rule) -> dict[str, float]:
    """Weights that add each model's gain to scores that are whole without it."""
    kind, default, weights = nbest.source.first_pass, engine.weights_for(nbest.source), {}
    trust = default.in_nats(rule.trust) if kind.is_likelihood else 1.0
    for name, fit in fits.items():
        weights[name] = default[name] * trust * fit**2 if nbest.has_scores else 0.0
        weights[companion_name(name, "baseline")] = -weights[name]
    if not kind.is_likelihood and "word_penalty" not in engine.given:
        weights["n_words"] = -_USUAL_GAIN * sum(weights[name] for name in fits)
    # The baseline has the frequency at -1. A weight given for it takes the place of that.
    weights["frequency"] = weights.get("new_lm", 0.0) * (engine.given.get("frequency", -1) + 1)
    return weights
