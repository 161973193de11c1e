"""Settings made ready to run: their features, their weights, and what they cannot score."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain

from lmspn.errors import LmspnError
from rescoring.data.scores import CORE_FEATURES
from rescoring.data.utterance import FirstPass, Lattice, Source, Utterance
from rescoring.data.weights import WeightVector
from rescoring.engine.feature_set import FeatureSet
from rescoring.engine.settings import Settings
from rescoring.features.feature import Feature, Scope
from rescoring.features.model import ModelFeature


class Engine:
    """It never changes, so threads can share it. What one call keeps is in its Run."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.features = settings, FeatureSet(settings)
        self.given = settings.weights.given()  # in the flags' units
        self.given_vector = WeightVector.of_flags(self.given)
        self.sources = {
            name: x for plugin in settings.plugins for name, x in plugin.sources.items()
        }
        self.weights_for = lru_cache(maxsize=256)(self._weights_for)
        known = [name for name in self.features if name == "new_lm" or name not in CORE_FEATURES]
        known += chain.from_iterable(self.sources.values())
        for name, weight in settings.weights.terms.items():
            if weight and name not in ("new_lm", *known):
                raise LmspnError(
                    f"the term {name} has a weight, but is missing. Give the option that it came "
                    f"from, as in tuning, or --weight {name}=0. At hand: {', '.join(known)}."
                )

    @cached_property
    def fallback(self) -> "Engine":
        """For the speech that the gate turns away."""
        assert self.settings.fallback
        return Engine(self.settings.fallback)

    @cached_property
    def bounded(self) -> dict[str, Feature | None]:
        """What stands in for each model of unbounded context, in a search that must be quick."""
        return {
            name: feature.bounded()
            for name, feature in self.features.items()
            if isinstance(feature, ModelFeature) and feature.model.context is None
        }

    def given_weights(self, source: Source) -> WeightVector:
        """The user's, and else the input's own."""
        flags = source.flags | {n: w for n, w in source.term_weights if n in self.features}
        flags |= self.given
        if not source.first_pass.has_lm:
            flags["old_lm_weight"] = 0.0
        return WeightVector.of_flags(flags)

    def default_weights(self, weights: WeightVector) -> Iterator[dict[str, float]]:
        """Of features that count until they are tuned, in groups that stand or fall together."""
        groups = [{name: feature.default_nats} for name, feature in self.features.items()]
        for plugin in self.settings.plugins:
            groups.append(dict(plugin.default_nats))
        for group in groups:
            if any(group.values()):
                yield {name: weights.in_nats(nats) for name, nats in group.items()}

    def _weights_for(self, source: Source) -> WeightVector:
        weights = self.given_weights(source)
        defaults: dict[str, float] = {}
        for group in self.default_weights(weights):
            defaults |= group
        defaults |= {name: weight for name, weight in source.term_weights if name in defaults}
        sharing = [name for name in self.features.models if name not in self.given]
        for name in sharing:  # they make up for what is taken out of the old LM
            defaults[name] = -weights["old_lm"] / len(sharing)
        return weights.updated({n: w for n, w in defaults.items() if n not in self.given})

    @property
    def weighs_models(self) -> bool:
        """Automatically, by their fit to the speech."""
        return self.settings.is_automatic and bool(self.features.models)

    def fits_models_to(self, source: Source) -> bool:
        """A CTC search sets its own weights, and its lexicon stands in where a model fails."""
        return self.weighs_models and source.first_pass is not FirstPass.CTC

    @property
    def reads_words(self) -> bool:
        settings = self.settings
        return bool(self.features.models or settings.user_features or settings.plugins)

    def keeps_first_pass(self, source: Source) -> bool:
        if self.settings.weights.keep_first_pass:
            return True
        return source.keep_order and not (self.reads_words or any(self.given.values()))

    def replaces_graph_cost(self, source: Source) -> bool:
        is_graph = source.first_pass is FirstPass.GRAPH
        return is_graph and bool(self.features.models) and self.settings.old_lm is None

    def check(self, utterance: Utterance) -> None:
        """Refuses an utterance that these models and weights would score wrongly."""
        if objection := next(filter(None, self._objections(utterance)), None):
            raise LmspnError(f"{utterance.id or 'the list'}: {objection}")

    def _objections(self, utterance: Utterance) -> Iterator[str | None]:
        settings, source, kind = self.settings, utterance.source, utterance.source.first_pass
        if settings.tuned_on and settings.tuned_on is not kind:
            yield (
                f"the input has {kind.value}, but the weights were tuned on "
                f"{settings.tuned_on.value}. Tune on this kind of input."
            )
        for plugin in settings.plugins:
            yield plugin.objection(utterance)
        for name, feature in settings.user_features.items():
            is_unscorable = feature.scope is Scope.LIST and isinstance(utterance, Lattice)
            if is_unscorable and self.weights_for(source)[name]:
                yield f"the term {name} scores lists, not lattices. Give --weight {name}=0."
        if source.holds_ids and self.reads_words:
            yield "the input holds word ids. Give --words words.txt."
        if settings.old_lm is not None and kind not in (FirstPass.LM, FirstPass.GRAPH):
            yield (
                f"the input has {kind.value}, so there is nothing to subtract an old LM from. "
                "Leave out --old-lm."
            )
        if self.replaces_graph_cost(source) and "old_lm_weight" not in self.given:
            yield (
                "a Kaldi graph cost holds more than the old LM. Give --old-lm ARPA to subtract "
                "that LM, or --old-lm-weight X to keep a share X of the cost."
            )
