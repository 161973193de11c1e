"""What the first pass says beyond its scores: which text it chose, and which texts are the same."""

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.words import bare
from rescoring.data.ranking import Ranking
from rescoring.data.utterance import NBest
from rescoring.terms.term import Batch, Scope, Term

_LEAD = 0.3  # nats by which the recogniser's choice starts ahead, as it may know more than it says


class HeadStart(Term):
    """Hypotheses that differ only in case and punctuation add up their probabilities."""

    scope = Scope.LIST

    def default_weight(self, ranking: Ranking) -> float:
        return ranking.in_nats(1.0)

    def of_lists(self, batch: Batch) -> Floats:
        key_of = dict(zip(batch.labels, map(bare, batch.labels), strict=True)).__getitem__
        bonuses = []
        for nbest in batch.lists:
            numbers: dict[str, int] = {}
            texts = (" ".join(filter(None, map(key_of, words))) for words in nbest.hypotheses)
            bonuses.append(_bonus(nbest, [numbers.setdefault(x, len(numbers)) for x in texts]))
        return np.concatenate(bonuses)


def _bonus(nbest: NBest, group: list[int]) -> Floats:
    """A group moves as one, so that a cased model can still choose within it."""
    scores, bonus = nbest.own_scores, np.zeros(len(group))
    if group[-1] < len(group) - 1 and nbest.has_scores:
        best = np.full(len(group), -np.inf)
        np.maximum.at(best, group, scores)
        bonus = np.log(np.bincount(group, np.exp(scores - best[group]))[group])
    choice = 0 if nbest.source.keep_order else scores.argmax()
    bonus[choice] = (scores + bonus).max() + _LEAD - scores[choice]
    return bonus
