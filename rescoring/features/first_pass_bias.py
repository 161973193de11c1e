"""What the first pass says beyond its scores: which text it chose, and which texts are the same."""

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.words import bare
from rescoring.data.utterance import NBest
from rescoring.features.feature import Batch, Feature, Scope

_LEAD = 0.3  # nats by which the recogniser's choice starts ahead, as it may know more than it says


class FirstPassBias(Feature):
    """Hypotheses that differ only in case and punctuation add up their probabilities."""

    scope = Scope.LIST
    default_nats = 1.0

    def of_lists(self, batch: Batch) -> Floats:
        keys = list(map(bare, batch.labels))
        is_plain = len(set(keys)) == len(keys) and all(keys[1:])  # no two labels are one word
        bonuses = []
        for nbest in batch.lists:
            texts = (
                nbest.hypotheses
                if is_plain
                else (filter(None, map(bare, h)) for h in nbest.hypotheses)
            )
            bonuses.append(_bonus(nbest, list(map(" ".join, texts))))
        return np.concatenate(bonuses)


def _bonus(nbest: NBest, texts: list[str]) -> Floats:
    """Those with one text move together, so that a cased model can still choose among them."""
    scores, bonus = nbest.first_pass_scores, np.zeros(len(texts))
    choice = top = int(scores.argmax())
    if len(set(texts)) < len(texts) and nbest.has_scores:
        numbers: dict[str, int] = {}
        group = [numbers.setdefault(text, len(numbers)) for text in texts]
        best = np.full(len(group), -np.inf)
        np.maximum.at(best, group, scores)
        bonus = np.log(np.bincount(group, np.exp(scores - best[group]))[group])
        top = int((scores + bonus).argmax())
    choice = 0 if nbest.source.keep_order else choice
    bonus[choice] = scores[top] + bonus[top] + _LEAD - scores[choice]
    return bonus
