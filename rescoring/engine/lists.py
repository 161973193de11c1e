"""Scores a batch of lists, and gives each list its weights."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.results import RescoredList, Widened
from rescoring.data.scores import Scores
from rescoring.data.utterance import NBest, Utterance
from rescoring.engine.automatic import GAINS, automatic_weights, fit_evidence
from rescoring.engine.engine import Engine
from rescoring.features.feature import Batch, Scope
from rescoring.features.words import is_word, length_of

_OF_ONE_LIST = (Scope.ARC, Scope.SENTENCE, Scope.LIST)
_LEADING = 3  # hypotheses


def score_lists(
    engine: Engine, batch: Batch, scopes: Sequence[Scope] = _OF_ONE_LIST
) -> list[RescoredList]:
    """A widened list keeps its weights, and what was scored before it was widened."""
    features, lists = engine.features, batch.lists
    words = batch.sums(batch.at_positions(is_word))
    scores = Scores.of(batch.acoustic, batch.first_lm, words)
    if isinstance(lists[0], Widened):
        scores |= Scores.joined([nbest.scores for nbest in cast(list[Widened], lists)])
        vectors = [nbest.weights for nbest in cast(list[Widened], lists)]
        scopes, is_automatic = [scope for scope in scopes if scope is not Scope.LIST], False
    else:
        vectors = [engine.weights_for(nbest.source) for nbest in lists]
        is_automatic = engine.weighs_models
    needed = features.needed(vectors, *scopes)
    if is_automatic:
        needed |= features.for_fit
    scores |= {name: feature.of_lists(batch) for name, feature in needed.items()}
    if is_automatic:
        evidence = fit_evidence(engine, scores, _lengths(batch, words))

    tokens = batch.tokens.get(features.mixture) if features.mixture else None
    tokens_by_list = tokens.split(batch.counts) if tokens else [None] * len(lists)
    results, end = [], 0
    for nbest, weights, list_tokens in zip(lists, vectors, tokens_by_list, strict=True):
        rows = slice(end, end + len(nbest.hypotheses))
        list_scores, end = scores.take(rows) if len(lists) > 1 else scores, rows.stop
        if is_automatic:
            weights = automatic_weights(engine, nbest, evidence[rows])
        keeps = engine.keeps_first_pass(nbest.source)
        results.append(RescoredList(nbest, list_scores, weights, keeps, list_tokens))
    return results


def evidence_of_fit(engine: Engine, utterances: Sequence[Utterance]) -> Floats:
    """A row for each utterance, from the leading hypothesis that suits it and the models best.

    The first pass's errors would hide how well a narrow model fits.
    """
    lists = [u.leading(_LEADING) if isinstance(u, NBest) else u.first_list() for u in utterances]
    batch = Batch(lists)
    scores = Scores({name: f.of_lists(batch) for name, f in engine.features.for_fit.items()})
    evidence = fit_evidence(engine, scores, batch.sums(batch.at_positions(length_of)))
    by_list = zip(lists, np.split(evidence, np.cumsum(batch.counts)[:-1]), strict=True)
    return np.array(
        [rows[(x.first_pass_scores + rows[:, GAINS].max(1)).argmax()] for x, rows in by_list]
    )


def _lengths(batch: Batch, words: Floats) -> Floats:
    is_spaced = "".join(batch.labels).isascii()
    return words if is_spaced else batch.sums(batch.at_positions(length_of))
