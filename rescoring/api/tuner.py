"""One tuning run: shares, weights and corrections, then the file that records them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import with_spn_weight
from lmspn.mixture import Mixture, best_shares
from rescoring.api.fingerprints import fingerprints, probe_of
from rescoring.api.rescorer import Rescorer
from rescoring.api.weights_file import WeightsFile
from rescoring.corrections.fit import learn_corrections
from rescoring.data.recordings import RecordingOf
from rescoring.data.results import Rescored
from rescoring.data.utterance import FirstPass
from rescoring.data.weights import Weights, WeightVector
from rescoring.engine.settings import Settings
from rescoring.evaluation.references import References
from rescoring.features.feature import Scope
from rescoring.features.sentences import Remembered
from rescoring.formats.inputs import Utterances, utterances_of
from rescoring.rover.combination import vote
from rescoring.rover.fit import learn_combination
from rescoring.tuning.dev_set import DevSet, fingerprint
from rescoring.tuning.domain import Domain
from rescoring.tuning.search import Outcome, search

log = logging.getLogger(__name__)


def tune(
    model: LanguageModel | None,
    utterances: Utterances | Sequence[Utterances],
    references: PathLike | Mapping[str, str],
    weights: Weights | None = None,
    *,
    recording_of: RecordingOf | None = None,
    corrections: bool = False,
    combine: bool = False,
    cer: bool = False,
    case_sensitive: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """What lmspn-tune writes, for a Rescorer with the same `model` and `options`.

    With `combine`, `utterances` has those of each system. `weights` are held fixed.
    `recording_of` carries context, as in `rescore_in_context`.
    """
    texts = References(references, cer, case_sensitive=case_sensitive)
    stored = WeightsFile.of(weights)
    if combine:
        given = cast(Sequence[Utterances], utterances)
        systems = [list(x) if isinstance(x, Iterator) else x for x in given]  # read twice
        stored = replace(stored, combination=learn_combination(systems, texts))
        utterances = vote(systems, stored.combination)
    rescorer = Rescorer(model, stored, **options)
    given_utterances = utterances_of(cast(Utterances, utterances), decoder=rescorer.decoder)
    heard = list(texts.matched(given_utterances))
    dev = DevSet(heard, texts, recording_of, bool(recording_of))
    return tune_rescorer(dev, rescorer, corrections=corrections).content()


def tune_rescorer(
    dev: DevSet, rescorer: Rescorer, tune_spn_weight: bool = False, corrections: bool = False
) -> WeightsFile:
    """The rescorer's own weights are held fixed."""
    if corrections and dev.has_lattices:
        raise LmspnError(
            "--corrections needs lists. Write the lattices' best paths as lists first, with "
            "lmspn-rescore --output-format nbest."
        )
    stored = rescorer.stored
    if rescorer.engine.replaces_graph_cost(dev.source):
        log.info("no --old-lm to subtract, so old_lm_weight is the graph cost's share")
    settings = _for_tuning(dev, rescorer, tune_spn_weight)
    spn_weight, base = stored.spn_weight, settings.model
    if base and tune_spn_weight:
        spn_weight = round(sum(w for name, w in base.shares.items() if name.startswith("spn")), 6)

    def score(weights: Weights) -> Iterator[Rescored]:
        return dev.rescore(replace(settings, weights=weights), dev.utterances)

    carries = dev.in_context and rescorer.engine.features.carriers
    is_linear = not (dev.has_lattices or settings.plugins or carries)
    outcome = search(dev, settings, score, fits=1 if is_linear else None)
    corrector = None
    if corrections and dev.folds:
        corrector, outcome = learn_corrections(dev, settings, outcome)
    elif corrections:
        log.warning("too few utterances to learn corrections from")
    tuned = WeightsFile(
        outcome.weights,
        spn_weight=spn_weight,
        tuned_on=fingerprint(dev.references),
        first_pass=dev.source.first_pass.name,
        shares=base.shares if base and len(base.models) > 1 else {},
        combination=stored.combination,
    )
    if not _judge(dev, outcome):
        # A glossary that was tried is named, so that keeping the first pass holds for it too.
        terms = {"boost": 0.0} if rescorer.glossaries else {}
        return replace(tuned, weights=Weights(keep_first_pass=True, terms=terms))
    if corrector:
        log.warning(
            "the weights hold phrases of the references. Share them only as you would those"
        )
    domain = Domain.of_dev_set(dev.known, corrector.words if corrector else ())
    return replace(
        tuned,
        needs_old_lm=settings.old_lm is not None,
        probe=[],
        models=fingerprints(base, settings.user_features, probe_of(domain)),
        domain=domain,
        corrections=corrector,
        in_context=dev.in_context and dev.names_own_recordings,
    )


def _for_tuning(dev: DevSet, rescorer: Rescorer, tune_spn_weight: bool) -> Settings:
    settings = rescorer.settings_for(WeightsFile(rescorer.engine.settings.weights))
    if model := settings.model:
        model = Mixture(
            model.models, _shares(dev, model, rescorer.stored.spn_weight, tune_spn_weight)
        )
    features = {
        name: Remembered(f) if f.is_model and f.scope is Scope.SENTENCE else f
        for name, f in settings.user_features.items()
    }
    return replace(
        settings, model=model, user_features=features, scores_all=True, keeps_lattices=True
    )


def _shares(
    dev: DevSet, base: Mixture, spn_weight: float | None, tune_spn_weight: bool
) -> dict[str, float]:
    """With several models of a kind, those that make the references likeliest."""
    if not (tune_spn_weight or any(name.startswith(("spn_", "kn5_")) for name in base.models)):
        return base.shares
    shares = dict(zip(base.models, best_shares(dev.reference_logprobs(base)), strict=True))
    if spn_weight is not None:
        shares = with_spn_weight(shares, spn_weight)
    log.info("shares: %s", " ".join(f"{name}={share:.3f}" for name, share in shares.items()))
    return shares


def _judge(dev: DevSet, outcome: Outcome) -> bool:
    """Says what tuning found, and whether that beats the first pass."""
    tally, selection = outcome.tally, outcome.selection
    first_pass = tally.first_pass.sum
    helps = tally.rescored.sum.total < first_pass.total
    if dev.folds is None:
        log.warning("too few utterances to cross-validate, so no built-in term gets a weight")
    else:
        errors = outcome.trial.errors
        gains = np.array([e.total for e in tally.first_pass.utterances]) - errors
        helps &= dev.folds.is_sure(gains)
        for name, other in selection.without.items():
            change = 100 * (errors - other.errors).sum() / max(first_pass.words, 1)
            log.info("term %s: %+.2f %s out of fold", name, change, dev.references.rate_name)
        for name in selection.dropped:
            log.info("term %s: no sure gain out of fold, so it is not tuned", name)
    if helps:
        log.info("weights: %s", WeightVector.of_flags(outcome.weights.given()))
    elif dev.source.first_pass is FirstPass.VOTES:
        log.info("only the systems' weights surely help; the first pass below is their vote")
        tally.rescored = tally.first_pass
    else:
        log.warning("no weights surely beat the first pass on this data, so these leave it alone")
        tally.rescored = tally.first_pass
    tally.report(on_tuning_data=True)
    if dev.folds:
        log.info("cross-validated  %s", outcome.cross_validated)
    return helps
