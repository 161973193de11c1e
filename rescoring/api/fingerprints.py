"""Tells whether the models at hand are those that some weights were tuned with."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from lmspn.errors import LmspnError
from lmspn.loading import with_spn_weight
from lmspn.mixture import Mixture
from rescoring.api.weights_file import WeightsFile
from rescoring.features.feature import Feature
from rescoring.features.model import ModelFeature
from rescoring.tuning.domain import Domain

# Mean distances between two models' scores of the probe, in nats a token.
_SAME = 0.001  # devices and file formats round far less than this
_RETRAINED = 0.4  # half of the text moves a model less than this, and another text more

_PROBE_WORDS = 16

Fingerprints = dict[str, list[float]]

log = logging.getLogger(__name__)


def probe_of(domain: Domain | None) -> list[str]:
    """Texts that any model of the dev set's kind can score, and that give nothing of it away."""
    words = domain.common_words()[:_PROBE_WORDS] if domain else ()
    return [*words, *map(" ".join, pairwise(words)), "a b", "one of the"]


def ungated(stored: WeightsFile) -> WeightsFile:
    """For any speech. The probe came from the dev set's counts, and so is kept."""
    probe = stored.probe if stored.probe is None else stored.probe or probe_of(stored.domain)
    return replace(stored, probe=probe, domain=None)


def fingerprints(
    base: Mixture | None, given: Mapping[str, Feature], probe: Sequence[str]
) -> Fingerprints:
    found = ModelFeature(base).fingerprints(probe) if base else {}
    found |= {n: x for n, term in given.items() if (x := term.fingerprint(probe)) is not None}
    return {name: scores.round(3).tolist() for name, scores in found.items()}


def matched(
    stored: WeightsFile, base: Mixture | None, given: Mapping[str, Feature]
) -> tuple[WeightsFile, Mixture | None]:
    """The weights to use, and the mixture at its tuned shares.

    Weights tuned for other models can do harm, so automatic ones then take their place.
    """
    names = {name: name for name in base.models} if base else {}  # now, and in tuning
    if stored.probe is not None and not stored.weights.keep_first_pass:
        stored = replace(stored, probe=stored.probe or probe_of(stored.domain))
        found = fingerprints(base, given, stored.probe or ())
        _check_present(stored, found)
        nearest = {
            name: min([name, *stored.shares], key=partial(_distance, stored, found[name]))
            for name in names
        }
        if sorted(nearest.values()) == sorted(names):
            names = nearest
        if not all(_stands(stored, name, names.get(name, name), found[name]) for name in found):
            stored = stored.untuned()
    if base:
        shares = base.shares
        if stored.shares.keys() == shares.keys():
            shares = {name: stored.shares[old] for name, old in names.items()}
        if stored.spn_weight is not None:
            shares = with_spn_weight(shares, stored.spn_weight)
        base = Mixture(base.models, shares)
    return replace(stored, probe=None, models={}, shares={}), base


def _check_present(stored: WeightsFile, found: Fingerprints) -> None:
    for name in stored.models:
        if name not in found and name not in stored.weights.terms:
            raise LmspnError(
                f"the weights were tuned with the model {name}, which is missing. Give it as in "
                "tuning (--spn, --kn5), or tune again."
            )


def _distance(stored: WeightsFile, scores: list[float], tuned_name: str) -> float:
    if tuned_name not in stored.models:
        return np.inf
    rows = list(zip(stored.probe or (), scores, stored.models[tuned_name], strict=False))
    tokens = sum(len(text.split()) + 1 for text, _, _ in rows)
    return sum(abs(now - then) for _, now, then in rows) / tokens


def _stands(stored: WeightsFile, name: str, tuned_name: str, scores: list[float]) -> bool:
    """Whether the weights hold for one model."""
    distance = _distance(stored, scores, tuned_name)
    if stored.weights.terms.get(name) == 0 or distance < _SAME:
        return True
    if distance < _RETRAINED:
        log.info("the %s model is like the one that was tuned, so its weights stand", name)
        return True
    log.warning(
        "the weights were tuned with %s %s model, so automatic ones are used. Tune again",
        "another" if name in stored.models else "no",
        name,
    )
    return False
