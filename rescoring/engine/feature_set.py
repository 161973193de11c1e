"""All the features that some settings call for, under the names that weights and outputs use."""

from collections.abc import Callable, Iterable

from rescoring.data.scores import CORE_FEATURES
from rescoring.data.weights import WeightVector
from rescoring.engine.settings import Settings
from rescoring.features.feature import Feature, Scope
from rescoring.features.first_pass_bias import FirstPassBias
from rescoring.features.list_rank import ListRank
from rescoring.features.model import ModelFeature
from rescoring.features.old_lm import old_lm_feature
from rescoring.features.recording import Recording
from rescoring.features.spelling import Speller
from rescoring.features.words import oov_letters

# Each is made from the mixture, if there is one, and is None where it cannot be had.
# Its weight is 0 until it is tuned or given.
BUILT_IN: dict[str, Callable[[ModelFeature | None], Feature | None]] = {
    "frequency": lambda mixture: mixture.frequency if mixture else None,
    "oov_letters": lambda mixture: oov_letters(mixture.speller) if mixture else None,
    "list_rank": lambda _: ListRank(),
    "recording": Recording,
}


def companion_name(model: str, companion: str) -> str:
    return companion if model == "new_lm" else f"{companion}_{model}"


class FeatureSet(dict[str, Feature]):
    def __init__(self, settings: Settings) -> None:
        self._settings, model = settings, settings.model
        for plugin in settings.plugins:
            model = plugin.mixed_with(model)
        self.mixture = ModelFeature(model) if model else None
        self._add_models()
        if not settings.weights.keep_first_pass:
            self |= {name: made for name, make in BUILT_IN.items() if (made := make(self.mixture))}
        self |= settings.user_features
        for plugin in settings.plugins:
            self |= plugin.features()
        self.models = [name for name, feature in self.items() if feature.is_model]
        self.for_fit = self._for_fit()
        if settings.is_automatic and (self.models or settings.plugins):
            self |= self.for_fit | {"head_start": FirstPassBias()}
        self.spellers = self._spellers()

    def _add_models(self) -> None:
        if self.mixture or any(f.is_model for f in self._settings.user_features.values()):
            self["old_lm"] = old_lm_feature(self._settings.old_lm, self.mixture)
        if self.mixture:
            self["new_lm"], self["n_oov"] = self.mixture, self.mixture.companions["n_oov"]

    def _for_fit(self) -> dict[str, Feature]:
        """Those from which automatic weights are worked out."""
        needed = {name: self[name] for name in (*self.models, "old_lm") if name in self}
        for model in self.models:
            for name, companion in self[model].companions.items():
                needed[companion_name(model, name)] = companion
        return needed

    def _spellers(self) -> dict[str, Speller]:
        """Of the user's models. A plugin's own may be meant to lack most words."""
        model = self._settings.model
        spellers: dict[str, Speller] = {}
        if "old_lm" in self:
            spellers |= self["old_lm"].spellers
        if self.mixture and model:
            spellers |= {name: self.mixture.spellers[name] for name in model.models}
        for name, feature in self._settings.user_features.items():
            for speller in feature.spellers.values():
                spellers[name] = speller
        return spellers

    @property
    def carriers(self) -> list[ModelFeature]:
        """Those whose models carry history from one sentence to the next."""
        models = (self[name] for name in self.models)
        return [m for m in models if isinstance(m, ModelFeature) and m.model.carries_history]

    def needed(self, weights: Iterable[WeightVector], *scopes: Scope) -> dict[str, Feature]:
        """Those of some scopes that count under any of the weights, or that the output shows."""
        names = set(CORE_FEATURES).union(*(vector.extra for vector in weights))
        return {
            name: feature
            for name, feature in self.items()
            if feature.scope in scopes and (self._settings.scores_all or name in names)
        }
