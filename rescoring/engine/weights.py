"""The weights that a user or the tuner chooses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from lmspn.errors import LmspnError
from rescoring.data.scores import FORMULA_WEIGHTS

MAX_WEIGHT = 1e6

_RANGES = {"lm_scale": (0, MAX_WEIGHT), "old_lm_weight": (0, 1), "spn_weight": (0, 1)}


def check_weight(name: str, value: Any) -> float:
    low, high = _RANGES.get(name, (-MAX_WEIGHT, MAX_WEIGHT))
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise LmspnError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Weights:
    """With no `lm_scale`, the models are weighed automatically, utterance by utterance.

    Any other weight that is left out takes the input's own value, else its default.
    """

    lm_scale: float | None = None
    word_penalty: float | None = None
    oov_penalty: float | None = None
    old_lm_weight: float | None = None
    keep_first_pass: bool = False  # choose what the first pass chose, whatever the scores
    terms: Mapping[str, float] = field(default_factory=dict, hash=False)  # by the term's name

    def __post_init__(self) -> None:
        if not isinstance(self.terms, Mapping) or self.terms.keys() & set(FORMULA_WEIGHTS):
            raise LmspnError("`terms` must give the further terms' weights, by their names.")
        self.given()

    def given(self) -> dict[str, float]:
        own = {name: v for name in FORMULA_WEIGHTS if (v := getattr(self, name)) is not None}
        return {name: check_weight(name, value) for name, value in {**own, **self.terms}.items()}

    def with_weights(self, weights: Mapping[str, float]) -> "Weights":
        terms = {**self.terms, **weights}
        own: dict[str, Any] = {name: terms.pop(name) for name in FORMULA_WEIGHTS if name in terms}
        return replace(self, **own, terms=terms)
