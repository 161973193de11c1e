"""One tuning run: shares, weights and corrections, then the file that records them."""

import logging
from collections import Counter
from collections.abc import Iterator

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.loading import with_spn_weight
from lmspn.mixture import best_shares
from rescoring.data.results import Rescored
from rescoring.data.utterance import FirstPass
from rescoring.engine.rescorer import Rescorer
from rescoring.engine.system import System
from rescoring.engine.weights import Weights
from rescoring.engine.weights_file import WeightsFile
from rescoring.tuning.corrections import learn_corrections
from rescoring.tuning.dev_set import DevSet
from rescoring.tuning.search import Outcome, search

_PROBE_WORDS = 12
# With corrections, a gain on the first pass must be this many times as sure.
_CAUTION, _CAUTION_IF_FEW, _FEW = 2.0, 3.0, 200

log = logging.getLogger(__name__)


def tune_rescorer(
    dev: DevSet, rescorer: Rescorer, tune_spn_weight: bool = False, corrections: bool = False
) -> WeightsFile:
    """The rescorer's own weights are held fixed."""
    if corrections and dev.has_lattices:
        raise LmspnError(
            "--corrections needs lists. Write the lattices' best paths as lists first, with "
            "lmspn-rescore --output-format nbest."
        )
    system, fixed = rescorer.system, rescorer.weights
    spn_weight = system.stored.spn_weight
    if system.old_lm == "removed":
        fixed = fixed.with_weights({"old_lm_weight": 0.0} | fixed.given())
    elif dev.source.first_pass is FirstPass.GRAPH and system.replaces_first_lm:
        log.info("no --old-lm to subtract, so old_lm_weight is the graph cost's share")
    if shares := _shares(dev, system, tune_spn_weight):
        system = system.with_shares(shares)
    if tune_spn_weight:
        spn_weight = round(sum(w for name, w in shares.items() if name.startswith("spn")), 6)
    rescorer.shows_all_terms = True
    system = system.remembering()

    def score(weights: Weights) -> Iterator[Rescored]:
        rescorer.system = system.reweighted(weights)
        return dev.rescore(rescorer, dev.utterances)

    carries = dev.in_context and any(t.model.carries_history for t in system.models.values())
    outcome = search(dev, score, system, fixed, fits=None if carries or dev.has_lattices else 1)
    rescorer.report_coverage()
    corrector = None
    if corrections and dev.folds:
        corrector, corrected = learn_corrections(dev, rescorer, fixed, outcome.weights)
        if dev.folds.is_sure(_out_of_fold(outcome) - _out_of_fold(corrected)):
            log.info("without corrections, cross-validated  %s", _cross_validated(outcome))
            outcome = corrected
        else:
            log.warning("corrections do not help out of fold, so they are left out")
            corrector = None
    helps = _judge(dev, outcome, corrections)
    words = Counter(word for text in dev.texts for word in text).most_common(_PROBE_WORDS)
    probe = " ".join(word for word, _ in words)
    return WeightsFile(
        outcome.weights if helps else Weights(keep_first_pass=True),
        spn_weight,
        needs_old_lm=helps and system.old_lm is not None,
        tuned_on=dev.references.fingerprint(),
        first_pass=dev.source.first_pass.name,
        probe=probe,
        models=system.fingerprints(probe),
        shares=shares,
        corrections=corrector.content() if corrector and helps else None,
    )


def _shares(dev: DevSet, system: System, tune_spn_weight: bool) -> dict[str, float]:
    """With several models of a kind, those that make the references likeliest."""
    if system.base is None or len(system.base.models) == 1:
        return {}
    shares = system.base.shares
    if tune_spn_weight or any(name.startswith(("spn_", "kn5_")) for name in shares):
        shares = dict(zip(shares, best_shares(dev.reference_logprobs(system.base)), strict=True))
        if system.stored.spn_weight is not None:
            shares = with_spn_weight(shares, system.stored.spn_weight)
        log.info("shares: %s", " ".join(f"{name}={share:.3f}" for name, share in shares.items()))
    return shares


def _out_of_fold(outcome: Outcome) -> Floats:
    assert outcome.selection.trial
    return outcome.selection.trial.errors


def _cross_validated(outcome: Outcome) -> str:
    assert outcome.selection.trial
    return str(outcome.pool.score(outcome.table, outcome.selection.trial.rows))


def _judge(dev: DevSet, outcome: Outcome, cautious: bool) -> bool:
    """Says what tuning found, and whether that beats the first pass."""
    tally, selection = outcome.tally, outcome.selection
    first_pass = tally.first_pass.sum
    helps = tally.rescored.sum.total < first_pass.total
    if dev.folds is None:
        log.warning("too few utterances to cross-validate, so no built-in term gets a weight")
        helps &= not cautious
    else:
        errors = _out_of_fold(outcome)
        gains = np.array([e.total for e in tally.first_pass.utterances]) - errors
        caution = _CAUTION_IF_FEW if len(gains) < _FEW else _CAUTION
        helps &= dev.folds.is_sure(gains, caution if cautious else 1.0)
        for name, other in selection.without.items():
            change = 100 * (errors - other.errors).sum() / max(first_pass.words, 1)
            log.info("term %s: %+.2f %s out of fold", name, change, dev.references.rate_name)
        for name in selection.dropped:
            log.info("term %s: no sure gain out of fold, so it is not tuned", name)
    if helps:
        log.info("weights: %s", outcome.weights.for_source(dev.source))
    else:
        log.warning("no weights surely beat the first pass on this data, so these leave it alone")
        tally.rescored = tally.first_pass
    tally.report(on_tuning_data=True)
    if dev.folds:
        log.info("cross-validated  %s", _cross_validated(outcome))
    return helps
