"""The weight vector that ranks hypotheses, and the flags' units in which people give weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.data.scores import CORE_FEATURES, Scores

MAX_WEIGHT = 1e6
FLAG_WEIGHTS = ("lm_scale", "word_penalty", "oov_penalty", "old_lm_weight")
PENALISED = {"word_penalty": "n_words", "oov_penalty": "n_oov"}  # the feature of each penalty

_CONVERTED = {*FLAG_WEIGHTS, *CORE_FEATURES}
_RANGES = {"lm_scale": (0, MAX_WEIGHT), "old_lm_weight": (0, 1), "spn_weight": (0, 1)}


@dataclass(frozen=True)
class WeightVector:
    """total = acoustic + lm_scale * (the dot product of the weights and the features).

    The scale stays apart, as lattices and lists are written with an unscaled LM score.
    """

    lm_scale: float
    by_feature: Mapping[str, float]
    fit: float | None = None  # of the models to the speech, where their weights are automatic

    @classmethod
    def of_flags(cls, flags: Mapping[str, float]) -> "WeightVector":
        replaced = 1 - flags.get("old_lm_weight", 0.0)
        by_feature = {"first_lm": 1.0, "old_lm": -replaced}
        by_feature |= {name: weight for name, weight in flags.items() if name not in _CONVERTED}
        by_feature["new_lm"] = replaced * flags.get("new_lm", 1.0)
        by_feature |= {name: -flags.get(flag, 0.0) for flag, name in PENALISED.items()}
        return cls(flags.get("lm_scale", 0.0), by_feature)

    def flags(self) -> dict[str, float]:
        """The inverse of `of_flags`."""
        replaced = -self["old_lm"]
        return {
            "lm_scale": self.lm_scale,
            **{flag: 0 - self[name] for flag, name in PENALISED.items()},
            "old_lm_weight": round(1 - replaced, 12),
            "new_lm": round(self["new_lm"] / replaced, 12) if replaced else 1.0,
            **self.extra,
        }

    def __getitem__(self, name: str) -> float:
        return self.by_feature.get(name, 0.0)

    @property
    def extra(self) -> dict[str, float]:
        """The further features that count."""
        return {n: w for n, w in self.by_feature.items() if w and n not in CORE_FEATURES}

    def updated(self, weights: Mapping[str, float], fit: float | None = None) -> "WeightVector":
        by_feature = {**self.by_feature, **weights}
        return WeightVector(self.lm_scale, by_feature, self.fit if fit is None else fit)

    @property
    def unit(self) -> float:
        """Totals are divided by this for beams and posteriors, as Kaldi divides by LMWT."""
        return max(self.lm_scale, 1.0)

    def in_nats(self, nats: float) -> float:
        """The weight at which 1 of a feature adds so many nats to the total, divided by `unit`."""
        return float(f"{nats * self.unit / (self.lm_scale or 1):.4g}")

    def dot(self, scores: Scores, without: str = "") -> Floats:
        """A feature that is not scored yet counts as 0."""
        product: Floats = self["first_lm"] * scores["first_lm"]
        for name, weight in self.by_feature.items():
            if weight and name in scores and name not in ("first_lm", without):
                product += weight * scores[name]
        return product

    def total(self, scores: Scores) -> Floats:
        return scores["acoustic"] + self.lm_scale * self.dot(scores)

    def lm(self, scores: Scores) -> Floats:
        """The LM score that outputs carry, beside the word penalty."""
        return self.dot(scores, without="n_words")

    def __str__(self) -> str:
        flags = self.flags()
        if self.fit is not None:  # the rest differs from one utterance to the next
            return (
                f"lm_scale={self.lm_scale:.10g} word_penalty={flags['word_penalty']:.10g} automatic"
            )
        if flags["new_lm"] == 1:
            del flags["new_lm"]
        return " ".join(f"{name}={weight:.10g}" for name, weight in flags.items())


def check_weight(name: str, value: Any) -> float:
    low, high = _RANGES.get(name, (-MAX_WEIGHT, MAX_WEIGHT))
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise LmspnError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Weights:
    """What a user or the tuner chose. With no `lm_scale`, the models are weighed automatically.

    Any other weight that is left out takes the input's own value, else its default.
    """

    lm_scale: float | None = None
    word_penalty: float | None = None
    oov_penalty: float | None = None
    old_lm_weight: float | None = None
    keep_first_pass: bool = False  # choose what the first pass chose, whatever the scores
    terms: Mapping[str, float] = field(default_factory=dict, hash=False)  # by the term's name

    def __post_init__(self) -> None:
        if not isinstance(self.terms, Mapping) or self.terms.keys() & set(FLAG_WEIGHTS):
            raise LmspnError("`terms` must give the further terms' weights, by their names.")
        self.given()

    def given(self) -> dict[str, float]:
        flags = {name: v for name in FLAG_WEIGHTS if (v := getattr(self, name)) is not None}
        return {name: check_weight(name, value) for name, value in {**flags, **self.terms}.items()}

    def updated(self, weights: Mapping[str, float]) -> "Weights":
        terms = {**self.terms, **weights}
        flags: dict[str, Any] = {name: terms.pop(name) for name in FLAG_WEIGHTS if name in terms}
        return replace(self, **flags, terms=terms)
