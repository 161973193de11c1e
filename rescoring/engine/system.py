"""A set of terms with their weights: which are in force, and whether they fit together."""

import copy
import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from lmspn.errors import LmspnError
from lmspn.lm import UNSEEN_LOG_SHARE, LanguageModel
from lmspn.loading import with_spn_weight
from lmspn.mixture import Mixture
from lmspn.text.sentences import is_unknown_marker
from rescoring.candidates.corrector import Corrector, Traced
from rescoring.candidates.lattice import TERMS as CORRECTION_TERMS
from rescoring.candidates.respelling import Lexicon
from rescoring.data.ranking import Ranking
from rescoring.data.utterance import FirstPass, Lattice, Source, Utterance
from rescoring.engine.weights import Weights
from rescoring.engine.weights_file import WeightsFile
from rescoring.terms import BUILT_IN
from rescoring.terms.model import ModelTerm, OldLm
from rescoring.terms.sentences import Remembered
from rescoring.terms.term import Term
from rescoring.terms.words import WordTerm

_NOT_WEIGHED = ("old_lm", "n_oov")  # the formula's own weights apply to these
_ANY_SOURCE = Source(FirstPass.TOTAL)

log = logging.getLogger(__name__)


class System:
    def __init__(
        self,
        model: LanguageModel | None,
        stored: WeightsFile,
        old_lm: LanguageModel | Literal["removed"] | None,
        given: Mapping[str, Term],
    ) -> None:
        self.stored, self.old_lm, self.given = stored, old_lm, dict(given)
        self.extra_models = [name for name, term in given.items() if term.is_model]
        self.corrector = Corrector.of(stored.corrections) if stored.corrections else None
        self.has_model = bool(model or self.extra_models or self.corrector)
        self._check_old_lm()
        self.base = None if model is None else Mixture.of(model)  # the user's own models
        self.base = self._with_stored_shares()
        self.lexicon = Lexicon(self.base or (self.corrector.model if self.corrector else None))
        self._set_terms()
        self._set_weights(stored.weights)

    def reweighted(self, weights: Weights) -> "System":
        system = copy.copy(self)
        system._set_weights(weights)
        return system

    def with_shares(self, shares: Mapping[str, float]) -> "System":
        assert self.base
        system = copy.copy(self)
        system.base = Mixture(self.base.models, shares)
        system._set_terms()
        return system

    def with_corrector(self, corrector: Corrector) -> "System":
        system = copy.copy(self)
        system.corrector, system.has_model = corrector, True
        system.lexicon = self.lexicon if self.base else Lexicon(corrector.model)
        system._set_terms()
        return system

    def remembering(self) -> "System":
        system = copy.copy(self)
        dear = [name for name in self.extra_models if not self.given[name].scores_arcs]
        system.given = self.given | {name: Remembered(self.given[name]) for name in dear}
        system.terms = self.terms | system.given
        return system

    def _with_stored_shares(self) -> Mixture | None:
        stored, base, found = self.stored, self.base, {}
        if stored.first_pass and not stored.weights.keep_first_pass:
            stored.check_models(found := self.fingerprints(stored.probe))
        if base is None:
            return None
        shares = stored.shares_for({name: found[name] for name in base.models if name in found})
        shares = shares or base.shares
        if stored.spn_weight is not None:
            shares = with_spn_weight(shares, stored.spn_weight)
        return Mixture(base.models, shares)

    def _set_terms(self) -> None:
        model = self.base
        if self.corrector:
            share = self.corrector.share if model else 1.0
            shares = {name: (1 - share) * w for name, w in model.shares.items()} if model else {}
            models = (model.models if model else {}) | {"dev_lm": self.corrector.model}
            model = Mixture(models, shares | {"dev_lm": share})
        self.mixture = mixture = ModelTerm(model) if model else None
        self._in_search = mixture
        if self.corrector and model and mixture:
            del mixture.parts["dev_lm"]  # it is meant to lack most words
            if model.context is None:
                self._in_search = ModelTerm(model.only(lambda part: part.context is not None))
        self.terms: dict[str, Term] = {}
        if isinstance(self.old_lm, LanguageModel):
            self.terms["old_lm"] = OldLm(self.old_lm, mixture.speller if mixture else None)
        elif self.old_lm == "removed":
            # The new model gives a decoder's <unk> only a share of <unk>, as OldLm would.
            self.terms["old_lm"] = WordTerm.each(lambda x: UNSEEN_LOG_SHARE * is_unknown_marker(x))
        if mixture:
            self.terms |= {"new_lm": mixture, "n_oov": WordTerm.each(mixture.speller.is_oov)}
        built_in = {name: make(mixture) for name, make in BUILT_IN.items()}
        self.terms |= {name: term for name, term in built_in.items() if term} | self.given
        self.terms |= dict.fromkeys(CORRECTION_TERMS if self.corrector else (), Traced())

    def _set_weights(self, weights: Weights) -> None:
        self.weights, self.ranking = weights, lru_cache(maxsize=256)(self._ranking)
        for name, weight in weights.terms.items():
            if weight and name != "new_lm" and (name not in self.terms or name in _NOT_WEIGHED):
                known = ", ".join(name for name in self.terms if name not in _NOT_WEIGHED)
                raise LmspnError(
                    f"the term {name} has a weight, but is missing. Give its model, --extra-lm, "
                    f"--column or --boost as in tuning, or --weight {name}=0. At hand: {known}."
                )

    def _ranking(self, source: Source) -> Ranking:
        ranking, given = self.weights.for_source(source), self.weights.given()
        defaults = {name: term.default_weight(ranking) for name, term in self.given.items()}
        if sharing := [name for name in self.extra_models if name not in given]:
            share = 1 / (len(sharing) + bool(self.mixture and "new_lm" not in given))
            defaults |= dict.fromkeys(sharing, share * (1 - ranking.old_lm_weight))
            defaults |= {"new_lm": share} if self.mixture else {}
        return ranking.with_weights({n: w for n, w in defaults.items() if n not in given})

    @property
    def models(self) -> dict[str, ModelTerm]:
        return {name: term for name, term in self.terms.items() if isinstance(term, ModelTerm)}

    @property
    def replaces_first_lm(self) -> bool:
        return self.has_model and self.old_lm is None and not self.weights.keep_first_pass

    def fingerprints(self, probe: str) -> dict[str, float]:
        found = ModelTerm(self.base).fingerprints(probe) if self.base else {}
        extra = {name: self.given[name].fingerprint(probe) for name in self.extra_models}
        return found | {name: value for name, value in extra.items() if value is not None}

    def terms_in_force(self, in_context: bool, even_idle: bool) -> dict[str, Term]:
        if self.weights.keep_first_pass:
            return {}
        if self.weights.terms.get("recording") and not in_context:
            raise LmspnError(
                "the term recording has a weight, and needs whole recordings. Give --carry-context "
                "(in Python, call rescore_in_context), or --weight recording=0."
            )
        wanted = {"new_lm", *_NOT_WEIGHED, *dict(self.ranking(_ANY_SOURCE).extra)}
        return {
            name: term
            for name, term in self.terms.items()
            if name in wanted or (even_idle and (in_context or name != "recording"))
        }

    def for_corrections(self, terms: Mapping[str, Term]) -> dict[str, Term]:
        """Of the terms in force, those of the search. The others score what it finds."""
        terms = {n: self._in_search or t if n == "new_lm" else t for n, t in terms.items()}
        unbounded = [
            n for n, t in terms.items() if isinstance(t, ModelTerm) and t.model.context is None
        ]
        return {name: term for name, term in terms.items() if name not in unbounded}

    def check_input(self, utterance: Utterance) -> None:
        self.stored.check_input(utterance)
        if self.weights.keep_first_pass:
            return
        if isinstance(utterance, Lattice):
            if self.corrector:
                raise LmspnError(f"{utterance.id}: these weights correct lists, not lattices.")
            for name, _ in self.ranking(utterance.source).extra:
                if name in self.given and self.given[name].needs_list:
                    raise LmspnError(
                        f"{utterance.id}: the term {name} scores lists, and this is a lattice. "
                        f"Give --weight {name}=0."
                    )
        source, first_pass = utterance.source, utterance.source.first_pass
        if source.holds_ids and (self.has_model or self.given):
            raise LmspnError(f"{utterance.id}: the input holds word ids. Give --words words.txt.")
        if self.replaces_first_lm and first_pass is FirstPass.GRAPH:
            if self.weights.old_lm_weight is None:
                raise LmspnError(
                    f"{utterance.id}: a Kaldi graph cost holds more than the old LM. Give --old-lm "
                    "ARPA to subtract that LM, or --old-lm-weight X to keep a share X of the cost."
                )
        elif self.old_lm is not None and not first_pass.has_lm:
            raise LmspnError(
                f"{utterance.id}: the input has {first_pass.value}, so there is nothing to "
                "subtract an old LM from. Leave out --old-lm."
            )

    def _check_old_lm(self) -> None:
        stored = self.stored
        if self.old_lm is not None and not self.has_model:
            raise LmspnError("--old-lm needs a model to replace it. Give --spn or --kn5.")
        if stored.needs_old_lm and self.has_model and self.old_lm is None:
            raise LmspnError("these weights were tuned with an old LM subtracted. Give --old-lm.")
        is_tuned = stored.tuned_on and not stored.weights.keep_first_pass
        if is_tuned and not stored.needs_old_lm and self.old_lm is not None:
            message = "these weights were tuned with the old LM left in the input's scores"
            if self.old_lm == "removed":
                raise LmspnError(f"{message}. Leave it there, or tune again.")
            log.warning("%s; tune again with --old-lm", message)
