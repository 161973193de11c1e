"""Models, terms and weights that fit together, ready to rescore."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.loading import load
from lmspn.mixture import Mixture
from rescoring.api.files import Files
from rescoring.api.fingerprints import matched
from rescoring.api.weights_file import AnyWeights, WeightsFile
from rescoring.data.results import Hypothesis, Rescored, RescoredList
from rescoring.data.utterance import FirstPass, Lattice, Source, Utterance
from rescoring.engine.automatic import column_of
from rescoring.engine.context import RecordingOf, recording_in_id
from rescoring.engine.run import Run
from rescoring.engine.weighing import Weighing
from rescoring.engine.weights import Weights
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.features.first_pass_bias import FirstPassBias
from rescoring.features.model import ModelFeature
from rescoring.features.old_lm import AnyOldLm, old_lm_feature
from rescoring.features.table import BUILT_IN, AnyFeature, given_terms
from rescoring.formats.inputs import Utterances, list_of, utterances_of
from rescoring.glossary.boost import Boost, Phrases


class Rescorer:
    """With no `model` and no term, ranks by the first-pass scores. It never changes once made.

    `weights` is a Weights, what `tune` returned, or its file, whose models and glossary are loaded
    unless others are given. `old_lm` is the LM inside the input's graph costs. `beam` prunes
    lattices, in units of the total divided by the LM scale.
    """

    def __init__(
        self,
        model: LanguageModel | None,
        weights: AnyWeights = None,
        *,
        old_lm: AnyOldLm = None,
        beam: float | None = None,
        allow_oov: bool = False,
        terms: Mapping[str, AnyFeature] | None = None,
        columns: Iterable[str] = (),
        boost: Phrases | Boost | None = None,
        device: str = "auto",
        shows_all_terms: bool = False,  # even those of weight 0
        best_paths: int = 100,  # of a lattice, for the terms that cannot score arcs
    ) -> None:
        if beam is not None and not beam > 0:
            raise LmspnError(f"the beam must be above 0, not {beam}.")
        stored = WeightsFile.of(weights)
        files, stored = stored.files, replace(stored, files=Files())
        if model is None and (files.spn or files.kn5):
            model = load(files.spn, files.kn5, device=device)
        if old_lm is None and files.old_lm:
            old_lm = load(kn5=files.old_lm).models["kn5"]
        terms = {**files.extra_lm, **(terms or {})}
        columns = [columns] if isinstance(columns, str) else list(columns)
        columns += [key for key in files.column if key not in (*columns, *terms)]
        given = given_terms(terms, columns, device)
        if (boost := files.boost if boost is None else boost) is not None:
            boost = boost if isinstance(boost, Boost) else Boost(boost)
        if stored.weights.keep_first_pass and boost and "boost" not in stored.weights.terms:
            # Tuning judged the models, and never saw this glossary.
            stored, model, old_lm, given = WeightsFile(is_automatic=True), None, None, {}
        self.beam, self.allow_oov, self.old_lm = beam, allow_oov, old_lm
        self.shows_all_terms, self.best_paths = shows_all_terms, best_paths
        self.given = given | ({"boost": boost} if boost else {})
        self.stored, self.base = matched(stored, Mixture.of(model) if model else None, self.given)
        self.weights, self.is_automatic = self.stored.weights, self.stored.is_automatic
        if old_lm == "removed" and self.weights.old_lm_weight is None:
            self.weights = replace(self.weights, old_lm_weight=0.0)
        self._assemble()
        # Last, as it closes the object to changes.
        self._arguments: dict[str, Any] = {
            "model": self.base,
            "weights": self.stored,
            "old_lm": old_lm,
            "beam": beam,
            "allow_oov": allow_oov,
            "terms": given,
            "boost": boost,
            "shows_all_terms": shows_all_terms,
            "best_paths": best_paths,
        }

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, "_arguments"):
            raise AttributeError(f"a Rescorer never changes. Make another, with its own {name}.")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments), ()

    def but(self, **arguments: Any) -> "Rescorer":
        """Another, made with some other arguments."""
        return Rescorer(**self._arguments | arguments)

    @cached_property
    def first_pass(self) -> "Rescorer":
        """One that keeps the first pass, but for the glossary."""
        return self.but(weights=WeightsFile(Weights(keep_first_pass=True)))

    def rank(self, hypotheses: Iterable[tuple[str, float]]) -> list[Hypothesis]:
        """Reorder one utterance's (text, total score) pairs, best first. Texts stay as given."""
        if not (pairs := list(hypotheses)):
            return []
        result = cast(RescoredList, Run(self).step([list_of("", pairs)])[0])
        texts = [text for text, _ in pairs]
        texts += map(" ".join, result.input.hypotheses[len(texts) :])
        totals = result.totals.tolist()
        return [Hypothesis(texts[row], totals[row]) for row in result.order]

    def rescore(self, utterances: Utterances) -> Iterator[Rescored]:
        """One result for each utterance, in order, reading a batch ahead."""
        return self.run().results(utterances_of(utterances))

    def rescore_in_context(
        self, utterances: Utterances, recording_of: RecordingOf = recording_in_id
    ) -> Iterator[Rescored]:
        """As `rescore`, but the models read each chosen hypothesis of a run of utterances from
        one recording before they score the next, and the `recording` term is at hand."""
        return self.run(recording_of).results(utterances_of(utterances))

    def run(self, recording_of: RecordingOf | None = None) -> Run:
        return Run(self, recording_of or (recording_in_id if self.stored.in_context else None))

    def word_scores(self, words: list[str]) -> dict[str, Floats]:
        """Each model's ln P of each word of a sentence, and of its end."""
        if (term := self.mixture) is None:
            return {}
        batch = Batch.of_texts([" ".join(words)])
        by_model = term.token_scores(batch).by_model
        return {name: term.at_positions(batch, row) for name, row in by_model.items()}

    def _assemble(self) -> None:
        keeps = self.weights.keep_first_pass
        base, given = (None, {}) if keeps else (self.base, self.given)
        corrector = None if keeps else self.stored.corrections
        self.corrector = corrector = corrector and corrector.beside(base)
        model = corrector.mixed_with(base) if corrector else base
        self.mixture = mixture = ModelFeature(model) if model else None
        self.has_model = bool(mixture) or any(term.is_model for term in given.values())
        self.stored.check_old_lm(self.old_lm, self.has_model)

        terms: dict[str, Feature | None] = {}
        if self.has_model:
            terms["old_lm"] = old_lm_feature(self.old_lm, mixture)
        if mixture:
            terms |= {"new_lm": mixture, "n_oov": mixture.companions["n_oov"]}
        terms |= {name: make(mixture) for name, make in BUILT_IN.items() if not keeps} | given
        models = {name: term for name, term in terms.items() if term and term.is_model}
        self.for_weighing = models | {
            name: term for name in ["old_lm"] if (term := terms.get(name))
        }
        for name, model_term in models.items():
            self.for_weighing |= {column_of(name, n): t for n, t in model_term.companions.items()}
        if self.is_automatic and (self.has_model or "boost" in given):
            terms |= {name: term.untuned() for name, term in given.items()}
            terms |= self.for_weighing
            terms["head_start"] = FirstPassBias()
        self.terms = {name: term for name, term in terms.items() if term}
        proposers = (corrector, *(term.proposer for term in self.terms.values()))
        self.proposers = [proposer for proposer in proposers if proposer]
        self.weighing = Weighing(Weights() if keeps else self.weights, self.terms, self.proposers)

        # The dev set's own model is meant to lack most words, so its coverage is not counted.
        self.spellers = {
            name if name in given else part: speller
            for name, term in self.terms.items()
            for part, speller in term.spellers.items()
            if part != "dev_lm"
        }
        searched = {name: term for name, term in models.items() if isinstance(term, ModelFeature)}
        self.carriers = [term for term in searched.values() if term.model.carries_history]
        # Widening searches with the models of bounded context; the others score what it finds.
        self.in_widening = {
            name: _bounded(term.mixture)
            for name, term in searched.items()
            if self.proposers and term.model.context is None
        }

    def keeps_first_pass(self, source: Source) -> bool:
        is_idle = not (self.mixture or self.given or any(self.weighing.given.values()))
        return self.weights.keep_first_pass or (source.keep_order and is_idle)

    def check(self, utterance: Utterance) -> None:
        """Refuses an utterance that these models and weights would score wrongly."""
        if self.weights.keep_first_pass:
            return
        source, first_pass, problem = utterance.source, utterance.source.first_pass, ""
        is_lattice, tuned_on = isinstance(utterance, Lattice), self.stored.first_pass
        extra = self.weighing.ranking(source).extra if is_lattice else ()
        listed = [n for n, _ in extra if n in self.given and self.given[n].scope is Scope.LIST]
        if tuned_on not in (None, first_pass.name):
            problem = (
                f"the input has {first_pass.value}, but the weights were tuned on "
                f"{FirstPass[tuned_on or ''].value}. Tune on this kind of input."
            )
        elif is_lattice and self.corrector:
            problem = "these weights correct lists, not lattices."
        elif listed:
            problem = (
                f"the term {listed[0]} scores lists, and this is a lattice. Give --weight "
                f"{listed[0]}=0."
            )
        elif source.holds_ids and (self.has_model or self.given):
            problem = "the input holds word ids. Give --words words.txt."
        elif self.old_lm is not None and not first_pass.has_lm:
            problem = (
                f"the input has {first_pass.value}, so there is nothing to subtract an old LM "
                "from. Leave out --old-lm."
            )
        elif self.replaces_graph_cost(source) and self.weights.old_lm_weight is None:
            problem = (
                "a Kaldi graph cost holds more than the old LM. Give --old-lm ARPA to subtract "
                "that LM, or --old-lm-weight X to keep a share X of the cost."
            )
        if problem:
            raise LmspnError(f"{utterance.id or 'the list'}: {problem}")

    def replaces_graph_cost(self, source: Source) -> bool:
        return source.first_pass is FirstPass.GRAPH and self.has_model and self.old_lm is None


def _bounded(mixture: Mixture) -> ModelFeature | None:
    if all(model.context is None for model in mixture.models.values()):
        return None
    return ModelFeature(mixture.only(lambda model: model.context is not None))
