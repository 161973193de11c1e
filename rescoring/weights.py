"""How the terms of a score add up, and the weights.json file."""

import json
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from rescoring.utterance import FirstPass, Source

FORMAT_VERSION = 1
MAX_WEIGHT = 1e6

_RANGES = {
    "lm_scale": (0, MAX_WEIGHT),
    "word_penalty": (-MAX_WEIGHT, MAX_WEIGHT),
    "oov_penalty": (-MAX_WEIGHT, MAX_WEIGHT),
    "old_lm_weight": (0, 1),
    "spn_weight": (0, 1),
}


def check_weight(name: str, value: Any) -> None:
    low, high = _RANGES[name]
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise LmspnError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


@dataclass(frozen=True)
class Weights:
    """A weight left as None takes the input's own value, else its default."""

    lm_scale: float | None = None
    word_penalty: float | None = None
    oov_penalty: float | None = None
    old_lm_weight: float | None = None
    keep_first_pass: bool = False  # choose what the first pass chose, whatever the scores

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            check_weight(name, value)

    def given(self) -> dict[str, Any]:
        return {name: v for name, v in asdict(self).items() if name in _RANGES and v is not None}

    def for_source(self, source: Source) -> "Ranking":
        default_scale = 0.3 if source.first_pass is FirstPass.TOTAL else 10.0
        own_scale = default_scale if source.lm_scale is None else source.lm_scale
        ranking = replace(Ranking(own_scale, source.word_penalty or 0.0), **self.given())
        return ranking if source.first_pass.has_lm else replace(ranking, old_lm_weight=0.0)


@dataclass(frozen=True)
class Terms:
    """The parts of the scores of some hypotheses or arcs, unscaled."""

    acoustic: Floats
    first_lm: Floats  # the input's LM score or graph score
    old_lm: Floats  # the part of `first_lm` that the new score replaces
    new_lm: Floats
    words: Floats
    oov: Floats

    def columns(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def take(self, rows: Ints | slice) -> "Terms":
        return Terms(*(column[rows] for column in self.columns()))


@dataclass(frozen=True)
class Ranking:
    """The weights in force for one utterance."""

    lm_scale: float
    word_penalty: float = 0.0
    oov_penalty: float = 0.0
    old_lm_weight: float = 0.0

    def lm(self, terms: Terms) -> Floats:
        """The LM score that outputs carry: everything but the word penalty."""
        change = (1 - self.old_lm_weight) * (terms.new_lm - terms.old_lm)
        return terms.first_lm + change - self.oov_penalty * terms.oov

    def total(self, terms: Terms) -> Floats:
        return terms.acoustic + self.lm_scale * (self.lm(terms) - self.word_penalty * terms.words)

    @property
    def unit(self) -> float:
        """Totals are divided by this for beams and posteriors, as Kaldi divides by LMWT."""
        return max(self.lm_scale, 1.0)

    def __str__(self) -> str:
        return " ".join(f"{name}={value:.10g}" for name, value in asdict(self).items())


@dataclass(frozen=True)
class WeightsFile:
    weights: Weights
    spn_weight: float | None = None
    needs_old_lm: bool = False  # tuned with the old LM subtracted, and wrong without that
    tuned_on: str | None = None  # a fingerprint of the references

    def to_json(self) -> str:
        content = {"format": "lmspn weights", "version": FORMAT_VERSION, **asdict(self)}
        weights = content.pop("weights")
        return json.dumps(content | weights, indent=2) + "\n"

    @classmethod
    def read(cls, path: PathLike) -> "WeightsFile":
        text = "\n".join(line for _, line in read_lines(path))
        try:
            return cls._parse(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise LmspnError(f"{path}: not JSON ({error}). Give what lmspn-tune wrote.") from None
        except LmspnError as error:
            raise LmspnError(f"{path}: {error}") from None

    @classmethod
    def _parse(cls, content: Any) -> "WeightsFile":
        if (
            not isinstance(content, dict)
            or content.pop("format", "lmspn weights") != "lmspn weights"
        ):
            raise LmspnError("not a weights file. Give what lmspn-tune wrote.")
        if (version := content.pop("version", 1)) not in range(1, FORMAT_VERSION + 1):
            raise LmspnError(
                f"format version {version} is newer than this release's. Upgrade lmspn."
            )
        own = {
            name: content.pop(name)
            for name in ("spn_weight", "needs_old_lm", "tuned_on")
            if name in content
        }
        if unknown := content.keys() - {field.name for field in fields(Weights)}:
            raise LmspnError(f"unknown key {min(unknown)!r}. The weights are {', '.join(_RANGES)}.")
        result = cls(Weights(**content), **own)
        if not all(
            isinstance(flag, bool) for flag in (result.needs_old_lm, result.weights.keep_first_pass)
        ):
            raise LmspnError("needs_old_lm and keep_first_pass must be true or false.")
        if result.spn_weight is not None:
            check_weight("spn_weight", result.spn_weight)
        return result
