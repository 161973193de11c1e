"""What the first pass says beyond its scores: which text it chose, and which texts are the same."""

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.ranking import Ranking
from rescoring.data.utterance import NBest
from rescoring.terms.term import Batch, Scope, Term

_LEAD = 0.5  # nats by which the recogniser's choice starts ahead, as it may know more than it says


def posteriors(nbest: NBest) -> Floats:
    shares = np.exp(nbest.own_scores - nbest.own_scores.max())
    return shares / shares.sum()


class HeadStart(Term):
    scope = Scope.LIST

    def default_weight(self, ranking: Ranking) -> float:
        return ranking.in_nats(1.0)

    def of_lists(self, batch: Batch) -> Floats:
        return np.concatenate([self._of(nbest) for nbest in batch.lists])

    def _of(self, nbest: NBest) -> Floats:
        scores = nbest.own_scores
        bonus = np.zeros(len(scores))
        choice = 0 if nbest.source.keep_order else scores.argmax()
        bonus[choice] = scores.max() + _LEAD - scores[choice]
        return bonus
