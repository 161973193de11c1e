"""The one place where weights are resolved: the user's, then the input's own, then defaults."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from lmspn.errors import LmspnError
from rescoring.data.scores import FORMULA_TERMS, WeightVector
from rescoring.data.utterance import FirstPass, Source
from rescoring.engine.weights import Weights
from rescoring.engine.widening import Proposer
from rescoring.features.feature import Feature


class Weighing:
    def __init__(
        self, weights: Weights, terms: Mapping[str, Feature], proposers: Sequence[Proposer]
    ) -> None:
        self.given, self._terms, self._proposers = weights.given(), terms, proposers
        self.models = [name for name, term in terms.items() if term.is_model]
        self.ranking = lru_cache(maxsize=256)(self._ranking)
        known = [name for name in terms if name == "new_lm" or name not in FORMULA_TERMS]
        known += [name for proposer in proposers for name in proposer.terms]
        for name, weight in weights.terms.items():
            if weight and name not in ("new_lm", *known):
                raise LmspnError(
                    f"the term {name} has a weight, but is missing. Give its model, --extra-lm, "
                    f"--column or --boost as in tuning, or --weight {name}=0. At hand: "
                    f"{', '.join(known)}."
                )

    def formula(self, source: Source) -> WeightVector:
        """With no default but the formula's own."""
        default = WeightVector(source.own_lm_scale, source.word_penalty or 0.0)
        if source.first_pass is FirstPass.VOTES and "frequency" in self._terms:
            default = default.with_weights({"frequency": -1.0})  # each voter has counted it
        weights = {} if source.first_pass.has_lm else {"old_lm_weight": 0.0}
        return default.with_weights(self.given | weights)

    def defaults(self, ranking: WeightVector) -> list[dict[str, float]]:
        """Terms' weights until they are tuned, in groups that stand or fall together."""
        groups = [{name: term.default_weight(ranking)} for name, term in self._terms.items()]
        groups += [{n: ranking.in_nats(w) for n, w in p.terms.items()} for p in self._proposers]
        return [group for group in groups if any(group.values())]

    def _ranking(self, source: Source) -> WeightVector:
        ranking = self.formula(source)
        defaults = {name: w for group in self.defaults(ranking) for name, w in group.items()}
        if sharing := [name for name in self.models if name not in self.given]:
            share = 1 / len(sharing)
            defaults |= dict.fromkeys(sharing, share * (1 - ranking.old_lm_weight))
            defaults |= {"new_lm": share} if "new_lm" in sharing else {}
        return ranking.with_weights({n: w for n, w in defaults.items() if n not in self.given})
