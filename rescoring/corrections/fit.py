"""Learns corrections, and fits their weights where they were not learnt."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np

from lmspn.mixture import Mixture, best_shares
from lmspn.text.words import plain
from rescoring.corrections.corrector import Corrector
from rescoring.corrections.edit_penalty import priced
from rescoring.corrections.edits import Edits, examples_of
from rescoring.corrections.features import CHANGED
from rescoring.corrections.lexicon import Lexicon
from rescoring.data.results import Rescored
from rescoring.data.utterance import NBest
from rescoring.data.weights import Weights
from rescoring.engine.settings import Settings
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
# Corrections have many ways to fit a dev set, so their gain must be this many times as sure.
_STRICTNESS, _STRICTNESS_IF_FEW, _FEW = 2.0, 3.0, 200

log = logging.getLogger(__name__)


def learn_corrections(
    dev: DevSet, settings: Settings, plain_outcome: Outcome
) -> tuple[Corrector | None, Outcome]:
    """Where corrections do not surely beat `plain_outcome`, that stands.

    They are learnt again for each fold, from the others, so that their weights are fitted on
    speech that they have not seen.
    """
    assert dev.folds
    lists, texts = cast(list[NBest], dev.known), [plain(text) for text in dev.texts]
    examples = [examples_of(x.hypotheses, text) for x, text in zip(lists, texts, strict=True)]

    base, fixed = settings.model, settings.weights
    lexicon = Lexicon(base)

    def learnt(used: np.ndarray) -> Corrector:
        some = [example for of_list in compress(examples, used) for example in of_list]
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

    def with_corrector(corrector: Corrector, weights: Weights) -> Settings:
        return replace(settings, weights=weights, plugins=(corrector, *settings.plugins))

    def score(weights: Weights) -> Iterator[Rescored]:
        results: dict[str, Rescored] = {}
        for corrector, fold in zip(correctors, held_out, strict=True):
            scored = dev.rescore(with_corrector(corrector, weights), compress(lists, fold))
            results |= {result.id: result for result in scored}
        return (results[nbest.id] for nbest in lists)

    start = plain_outcome.weights.updated(_FIRST_WEIGHTS | fixed.given())
    unpriced = fixed.updated({CHANGED: 0.0} | fixed.given())
    outcome = search(dev, with_corrector(correctors[0], unpriced), score, start, fits=2)
    gains = plain_outcome.trial.errors - outcome.trial.errors
    if not dev.folds.is_sure(gains, _STRICTNESS_IF_FEW if len(gains) < _FEW else _STRICTNESS):
        log.warning("corrections do not surely help out of fold, so they are left out")
        return None, plain_outcome
    log.info("without corrections, cross-validated  %s", plain_outcome.cross_validated)
    # A weight of just 0 would switch off a source that was found to help.
    idle = [name for name in outcome.selection.without if outcome.weights.terms.get(name) == 0]
    outcome = replace(outcome, weights=outcome.weights.updated(dict.fromkeys(idle, 1e-6)))
    if CHANGED not in fixed.given():
        outcome = priced(outcome, dev.folds)
    corrector = replace(learnt(np.ones(len(lists), bool)), share=share)
    if not outcome.weights.terms.get("correction_edits"):
        corrector = replace(corrector, edits=Edits())
    return corrector, outcome
