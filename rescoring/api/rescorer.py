"""Models, terms and weights that fit together, ready to rescore."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any, cast

from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.loading import load
from lmspn.mixture import Mixture
from rescoring.api.files import Files
from rescoring.api.fingerprints import matched
from rescoring.api.inputs import Decoder
from rescoring.api.summary import Summary
from rescoring.api.user_features import AnyFeature, user_features
from rescoring.api.weights_file import AnyWeights, WeightsFile
from rescoring.data.recordings import RecordingOf, recording_in_id
from rescoring.data.results import Hypothesis, Rescored, RescoredList
from rescoring.data.utterance import FirstPass
from rescoring.data.weights import Weights
from rescoring.engine.engine import Engine
from rescoring.engine.run import Run
from rescoring.engine.settings import Plugin, Settings
from rescoring.features.old_lm import AnyOldLm
from rescoring.formats.inputs import Utterances, list_of, utterances_of
from rescoring.glossary.entries import AnyGlossary, Glossaries
from rescoring.glossary.respelling import GlossaryPlugin
from rescoring.glossary.rules import RulesPlugin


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
        boost: AnyGlossary | None = None,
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
        features = user_features(terms, columns, device)
        boost = files.boost if boost is None else boost
        self.glossaries = None if boost is None else Glossaries(boost)
        self.stored, mixture = matched(stored, Mixture.of(model) if model else None, features)
        self._unweighted = Settings(
            mixture,
            user_features=features,
            old_lm=old_lm,
            beam=beam,
            allow_oov=allow_oov,
            scores_all=shows_all_terms,
            best_paths=best_paths,
        )
        self.engine = Engine(self.settings_for(self.stored))
        self.stored.check_old_lm(old_lm, bool(self.engine.features.models))
        # Last, as it closes the object to changes.
        self._arguments: dict[str, Any] = {
            "model": mixture,
            "weights": self.stored,
            "old_lm": old_lm,
            "beam": beam,
            "allow_oov": allow_oov,
            "terms": features,
            "boost": self.glossaries,
            "shows_all_terms": shows_all_terms,
            "best_paths": best_paths,
        }

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, "_arguments"):
            raise AttributeError(f"a Rescorer never changes. Make another, with its own {name}.")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments), ()

    def settings_for(self, stored: WeightsFile) -> Settings:
        """Of the same models, features and glossary, under some weights."""
        settings, weights = self._unweighted, stored.weights
        plugins: list[Plugin] = []
        if self.glossaries and self.glossaries.has_rules:
            plugins.append(RulesPlugin(self.glossaries))
        if weights.keep_first_pass:
            settings = replace(settings, model=None, user_features={}, old_lm=None)
            if not self.glossaries or "boost" in weights.terms:
                return replace(settings, weights=Weights(keep_first_pass=True), plugins=plugins)
            # Tuning judged the models, and never saw this glossary.
            weights, stored = Weights(), WeightsFile(is_automatic=True)
        if settings.old_lm == "removed" and weights.old_lm_weight is None:
            weights = replace(weights, old_lm_weight=0.0)
        if stored.corrections:
            plugins.append(stored.corrections.beside(settings.model))
        if stored.domain:
            fallback = self.settings_for(stored.untuned())
            settings = replace(settings, gate=stored.domain, fallback=fallback)
        if self.glossaries:
            plugins.append(GlossaryPlugin(self.glossaries, stored.is_automatic))
        return replace(
            settings,
            weights=weights,
            is_automatic=stored.is_automatic,
            plugins=plugins,
            tuned_on=FirstPass[stored.first_pass] if stored.first_pass else None,
        )

    def rank(self, hypotheses: Iterable[tuple[str, float]]) -> list[Hypothesis]:
        """Reorder one utterance's (text, total score) pairs, best first. Texts stay as given."""
        if not (pairs := list(hypotheses)):
            return []
        nbest = list_of("", pairs)
        result = cast(RescoredList, Run(self.engine, is_reported=False).result(nbest))
        texts = [text for text, _ in pairs]
        if result.input.hypotheses is not nbest.hypotheses:  # a plugin has rewritten or added some
            rows = zip_longest(result.input.hypotheses, nbest.hypotheses, texts)
            texts = [text if words == given else " ".join(words) for words, given, text in rows]
        totals = result.totals.tolist()
        return [Hypothesis(texts[row], totals[row]) for row in result.order]

    def rescore(self, utterances: Utterances) -> Iterator[Rescored]:
        """One result for each utterance, in order, reading a batch ahead."""
        return self._results(self.run(), utterances)

    def rescore_in_context(
        self, utterances: Utterances, recording_of: RecordingOf = recording_in_id
    ) -> Iterator[Rescored]:
        """As `rescore`, but the models read each chosen hypothesis of a run of utterances from
        one recording before they score the next, and the `recording` term is at hand."""
        return self._results(self.run(recording_of), utterances)

    @property
    def decoder(self) -> Decoder:
        """For a path that holds audio or posteriors."""
        return Decoder(boost=self.glossaries, lm=self._unweighted.model)

    def run(self, recording_of: RecordingOf | None = None) -> Run:
        by_default = recording_in_id if self.stored.in_context else None
        return Run(self.engine, recording_of or by_default)

    def _results(self, run: Run, utterances: Utterances) -> Iterator[Rescored]:
        results = run.results(utterances_of(utterances, decoder=self.decoder))
        return Summary(self.engine, self.glossaries).of(run, results)
