"""weights.json: tuned weights, and what they were tuned with."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_text
from rescoring.api.files import Files
from rescoring.api.migrate import FORMAT_VERSION, migrate
from rescoring.corrections.corrector import Corrector
from rescoring.data.utterance import FirstPass
from rescoring.data.weights import FLAG_WEIGHTS, MAX_WEIGHT, Weights, check_weight
from rescoring.rover.combination import Combination
from rescoring.tuning.domain import Domain

_FORMAT = "lmspn weights"
# Beside those of Weights. These are stored as they are, and each has a test of its value.
_PLAIN_KEYS: dict[str, Callable[[Any], object]] = {
    "spn_weight": lambda x: x is None or check_weight("spn_weight", x) >= 0,
    "needs_old_lm": lambda x: isinstance(x, bool),
    "tuned_on": lambda x: isinstance(x, str | None),
    "first_pass": lambda x: x in (None, *FirstPass.__members__),
    "probe": lambda x: x is None or (isinstance(x, list) and all(isinstance(t, str) for t in x)),
    "models": lambda x: isinstance(x, dict) and all(s and _are_numbers(s) for s in x.values()),
    "shares": lambda x: isinstance(x, dict) and _are_numbers(list(x.values())),
    "in_context": lambda x: isinstance(x, bool),
}

_SECTIONS = {"domain": Domain.of, "corrections": Corrector.of, "combination": Combination.of}


@dataclass(frozen=True)
class WeightsFile:
    weights: Weights = field(default_factory=Weights)
    is_automatic: bool = False  # never so in a file
    spn_weight: float | None = None
    needs_old_lm: bool = False  # tuned with the old LM subtracted, and wrong without that
    tuned_on: str | None = None  # a fingerprint of the dev set
    first_pass: str | None = None  # the kind of score in the input: a FirstPass's name
    probe: list[str] | None = None  # texts for the models to score, if not those of `domain`
    models: dict[str, list[float]] = field(default_factory=dict)  # each one's scores of the probe
    shares: dict[str, float] = field(default_factory=dict)  # of the mixture's models
    corrections: Corrector | None = None
    in_context: bool = False  # tuned with context carried, and recordings told by the input
    combination: Combination | None = None
    domain: Domain | None = None  # of the dev set; other speech gets `untuned` weights
    flags: Weights = field(default_factory=Weights)  # that override the file's; not stored
    files: Files = field(default_factory=Files)

    def content(self, folder: Path = Path()) -> dict[str, Any]:
        """For a file in `folder`."""
        return {
            "format": _FORMAT,
            "version": FORMAT_VERSION,
            **asdict(self.weights),
            **{key: getattr(self, key) for key in _PLAIN_KEYS},
            "domain": self.domain and self.domain.content(),
            "corrections": self.corrections and self.corrections.content(),
            "combination": self.combination and asdict(self.combination),
            "files": self.files.content(folder),
        }

    def to_json(self, folder: Path) -> str:
        """One key a line, as the corrections are long."""
        pairs = self.content(folder).items()
        lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in pairs)
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def overridden(self, weights: Weights, spn_weight: float | None, files: Files) -> "WeightsFile":
        return replace(
            self,
            weights=self.weights.updated(weights.given()),
            flags=weights,
            is_automatic=self.is_automatic and weights.lm_scale is None,
            spn_weight=self.spn_weight if spn_weight is None else spn_weight,
            files=self.files.overridden(files),
        )

    def untuned(self) -> "WeightsFile":
        """For where the tuned weights may do harm: automatic ones, under any flags."""
        flags, learnt = self.flags.given(), self.corrections.names if self.corrections else ()
        weights = Weights().updated({n: w for n, w in flags.items() if n not in learnt})
        if self.first_pass == "GRAPH" and not self.needs_old_lm:  # it can only be interpolated
            weights = replace(weights, old_lm_weight=self.weights.old_lm_weight)
        is_automatic = weights.lm_scale is None
        return WeightsFile(weights, is_automatic, needs_old_lm=self.needs_old_lm)

    @classmethod
    def of(cls, weights: "AnyWeights") -> "WeightsFile":
        if isinstance(weights, WeightsFile):
            return weights
        if weights is None or isinstance(weights, Weights):
            weights = weights or Weights()
            return cls(weights, is_automatic=weights.lm_scale is None)
        if isinstance(weights, Mapping):
            return cls._parse(weights, Path())
        text = read_text(weights)
        try:
            return cls._parse(json.loads(text), Path(weights).resolve().parent)
        except (ValueError, RecursionError) as error:
            raise LmspnError(
                f"{weights}: not JSON ({error}). Give what lmspn-tune wrote."
            ) from None
        except LmspnError as error:
            raise LmspnError(f"{weights}: {error}") from None

    @classmethod
    def _parse(cls, content: Any, folder: Path) -> "WeightsFile":
        if not isinstance(content, Mapping) or content.get("format", _FORMAT) != _FORMAT:
            raise LmspnError("not a weights file. Give what lmspn-tune wrote.")
        rest = migrate(dict(content))
        weights = Weights(**{f.name: rest.pop(f.name) for f in fields(Weights) if f.name in rest})
        plain = {key: rest.pop(key) for key in _PLAIN_KEYS if key in rest}
        if unknown := rest.keys() - {"format", "version", "files", *_SECTIONS}:
            raise LmspnError(
                f"unknown key {min(unknown)!r}. The weights are {', '.join(FLAG_WEIGHTS)}, "
                "spn_weight, and others under `terms`."
            )
        if not isinstance(weights.keep_first_pass, bool):
            raise LmspnError("keep_first_pass must be true or false.")
        for key, value in plain.items():
            if not _PLAIN_KEYS[key](value):
                raise LmspnError(f"`{key}` is damaged. Run lmspn-tune again.")
        plain |= {key: parse(rest[key]) for key, parse in _SECTIONS.items() if rest.get(key)}
        return cls(weights, **plain, files=Files.parse(rest.get("files", {}), folder))

    def check_old_lm(self, old_lm: object, has_model: bool) -> None:
        if self.weights.keep_first_pass:
            return
        if old_lm is not None and not has_model:
            raise LmspnError("--old-lm needs a model to replace it. Give --spn or --kn5.")
        if self.needs_old_lm and has_model and old_lm is None:
            raise LmspnError("these weights were tuned with an old LM subtracted. Give --old-lm.")
        if self.tuned_on and not self.needs_old_lm and old_lm is not None:
            raise LmspnError(
                "these weights were tuned with the old LM left in the input's scores. Leave it "
                "there, or tune again with it subtracted."
            )


def _are_numbers(values: Any) -> bool:
    return isinstance(values, list) and all(
        isinstance(x, int | float) and abs(x) <= MAX_WEIGHT for x in values
    )


AnyWeights = Weights | WeightsFile | Mapping[str, Any] | PathLike | None
