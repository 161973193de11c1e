"""Learns corrections, and fits their weights where they were not learnt."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np

from lmspn.mixture import Mixture, best_shares
from lmspn.text.words import plain
from rescoring.candidates.corrector import Corrector
from rescoring.candidates.edits import Edits, examples_of
from rescoring.candidates.lexicon import Lexicon
from rescoring.data.results import Rescored
from rescoring.data.utterance import NBest
from rescoring.engine.rescorer import Rescorer
from rescoring.engine.weights import Weights
from rescoring.engine.weights_file import WeightsFile
from rescoring.tuning.dev_set import DevSet
from rescoring.tuning.search import Outcome, search
from rescoring.tuning.validation import FOLDS

# For the first search, which need only find the good candidates among others.
_FIRST_WEIGHTS = {
    "correction_recombined": -1.0,
    "correction_edits": 3.0,
    "correction_edit_odds": 2.0,
    "correction_spellings": 1.0,
    "correction_letter_odds": 1.5,
}
_SHARES = (0.01, 0.95)

log = logging.getLogger(__name__)


def learn_corrections(
    dev: DevSet, rescorer: Rescorer, fixed: Weights, start: Weights
) -> tuple[Corrector, Outcome]:
    """`start` is the best weights without corrections."""
    assert dev.folds
    lists, texts = cast(list[NBest], dev.known), [plain(text) for text in dev.texts]
    examples = [examples_of(x.hypotheses, text) for x, text in zip(lists, texts, strict=True)]

    base = rescorer.base
    lexicon = Lexicon(base)

    def learnt(used: np.ndarray) -> Corrector:
        some = [example for own in compress(examples, used) for example in own]
        return Corrector.learn(some, compress(texts, used), lexicon)

    held_out = [dev.folds.fold == fold for fold in range(FOLDS)]
    correctors = [learnt(~fold) for fold in held_out]
    share = 1.0
    if base:
        pairs = zip(correctors, held_out, strict=True)
        mixtures = ((Mixture({"dev": c.model, "base": base}), fold) for c, fold in pairs)
        logprobs = np.hstack([dev.reference_logprobs(mixture, fold) for mixture, fold in mixtures])
        share = round(float(np.clip(best_shares(logprobs)[0], *_SHARES)), 3)
        log.info("the references' n-gram model gets a share of %g", share)
    shared = lexicon if base else None
    correctors = [replace(c, share=share, lexicon=shared).beside(base) for c in correctors]

    def score(weights: Weights) -> Iterator[Rescored]:
        results: dict[str, Rescored] = {}
        for corrector, fold in zip(correctors, held_out, strict=True):
            own = rescorer.but(weights=WeightsFile(weights, corrections=corrector))
            results |= {result.id: result for result in dev.rescore(own, compress(lists, fold))}
        return (results[nbest.id] for nbest in lists)

    start = start.with_weights(_FIRST_WEIGHTS | fixed.given())
    first = rescorer.but(weights=WeightsFile(corrections=correctors[0]))
    outcome = search(dev, score, first, fixed, start, fits=2)
    corrector = replace(learnt(np.ones(len(lists), bool)), share=share)
    if not outcome.weights.terms["correction_edits"]:
        corrector = replace(corrector, edits=Edits({}, {}, {}))
    return corrector, outcome
