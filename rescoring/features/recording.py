"""What the LM's score gains from the counts in the recording's other utterances."""

from collections.abc import Sequence

import numpy as np

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints, starts_of
from lmspn.lm import index_sentences
from lmspn.text.words import bare
from rescoring.data.results import RescoredList
from rescoring.data.weights import WeightVector
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.features.model import ModelFeature

# Counts get a share of SHARE * n / (n + HALF), for n words or for a history seen n times.
_SHARE = 0.1
_UNIGRAM_HALF = 200
_BIGRAM_HALF = 20
_SHARPNESS = 5.0  # of the posteriors; flat ones let a list's misspellings vouch for each other
_LEAST_LOGPROB = -16.0  # so that a trace of a count cannot lift an unknown word by much
_FLAT_LOGPROB = -7.0  # of each word, where there is no mixture


class Recording(Feature):
    scope = Scope.RECORDING

    def __init__(self, mixture: ModelFeature | None) -> None:
        self._mixture = mixture

    def of_recordings(self, results: Sequence[RescoredList], recordings: Ints) -> Floats:
        sentences, logprobs = self._tokens(results)
        words, word, lengths = index_sentences(sentences)
        index: dict[str, int] = {}
        word = np.array([index.setdefault(bare(w) or w, len(index)) for w in words])[word]
        previous = np.roll(word, 1)  # a sentence's first word follows an end
        counts = [len(result.input.hypotheses) for result in results]
        utterance = np.repeat(np.repeat(np.arange(len(results)), counts), lengths)
        posterior = np.repeat(np.concatenate([_posteriors(r) for r in results]), lengths)

        def elsewhere(*keys: Ints) -> Floats:
            """The expected count of each position's key, with its own list left out."""
            groups = (
                RowTable(1 + len(keys)).add(g, *keys) for g in (recordings[utterance], utterance)
            )
            everywhere, here = (np.bincount(group, posterior)[group] for group in groups)
            return np.maximum(everywhere - here, 0)

        total, history = elsewhere(), elsewhere(previous)
        unigram, bigram = _SHARE / (total + _UNIGRAM_HALF), _SHARE / (history + _BIGRAM_HALF)
        counted = unigram * elsewhere(word) + bigram * elsewhere(previous, word)
        rest = np.log1p(-unigram * total - bigram * history)
        with np.errstate(divide="ignore"):
            gain = np.logaddexp(rest, np.log(counted) - np.logaddexp(logprobs, _LEAST_LOGPROB))
        return np.add.reduceat(gain, starts_of(lengths))

    def _tokens(self, results: Sequence[RescoredList]) -> tuple[list[list[str]], Floats | float]:
        if self._mixture is None:
            return [words for r in results for words in r.input.hypotheses], _FLAT_LOGPROB
        scored = [result.tokens for result in results if result.tokens]
        if len(scored) < len(results):  # a lattice's paths
            scored = [self._mixture.token_scores(Batch([result.input for result in results]))]
        sentences = [tokens for part in scored for tokens in part.sentences]
        return sentences, np.concatenate([part.mixed for part in scored])


def _posteriors(result: RescoredList) -> Floats:
    """Under the default weights, so that the feature does not move while weights are tuned."""
    weights = WeightVector.of_flags(result.input.source.flags)
    totals = np.nan_to_num(weights.total(result.scores), neginf=-1e30) / weights.unit
    shares = np.exp(_SHARPNESS * (totals - totals.max()))
    return shares / shares.sum()
