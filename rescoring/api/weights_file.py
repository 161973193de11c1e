"""weights.json: tuned weights, and what they were tuned with."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from rescoring.api.files import Files
from rescoring.corrections.corrector import Corrector
from rescoring.data.scores import FORMULA_WEIGHTS
from rescoring.data.utterance import FirstPass
from rescoring.data.votes import Combination
from rescoring.engine.weights import Weights, check_weight

FORMAT_VERSION = 3

_FORMAT = "lmspn weights"


@dataclass(frozen=True)
class WeightsFile:
    """Version 1 lacks the fields from `first_pass` on, and version 2 those from `in_context` on."""

    weights: Weights = field(default_factory=Weights)
    is_automatic: bool = False  # never so in a file
    spn_weight: float | None = None
    needs_old_lm: bool = False  # tuned with the old LM subtracted, and wrong without that
    tuned_on: str | None = None  # a fingerprint of the dev set
    first_pass: str | None = None  # the kind of score in the input: a FirstPass's name
    probe: list[str] | None = None  # phrases that many references have
    models: dict[str, list[float]] = field(default_factory=dict)  # each one's scores of those
    shares: dict[str, float] = field(default_factory=dict)  # of the mixture's models
    corrections: Corrector | None = None
    in_context: bool = False  # tuned with context carried, and recordings told by the input
    combination: Combination | None = None
    files: Files = field(default_factory=Files)

    def content(self, folder: Path = Path()) -> dict[str, Any]:
        """For a file in `folder`."""
        own = {f.name: getattr(self, f.name) for f in fields(self)[2:]}
        own["corrections"] = self.corrections and self.corrections.content()
        own["combination"] = self.combination and asdict(self.combination)
        own["files"] = self.files.content(folder)
        return {"format": _FORMAT, "version": FORMAT_VERSION, **asdict(self.weights), **own}

    def to_json(self, folder: Path) -> str:
        """One key a line, as the corrections are long."""
        pairs = self.content(folder).items()
        lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in pairs)
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def overridden(self, weights: Weights, spn_weight: float | None, files: Files) -> "WeightsFile":
        return replace(
            self,
            weights=self.weights.with_weights(weights.given()),
            is_automatic=self.is_automatic and weights.lm_scale is None,
            spn_weight=self.spn_weight if spn_weight is None else spn_weight,
            files=self.files.overridden(files),
        )

    @classmethod
    def of(cls, weights: "AnyWeights") -> "WeightsFile":
        if isinstance(weights, WeightsFile):
            return weights
        if weights is None or isinstance(weights, Weights):
            weights = weights or Weights()
            return cls(weights, is_automatic=weights.lm_scale is None)
        if isinstance(weights, Mapping):
            return cls._parse(weights, Path())
        text = "\n".join(line for _, line in read_lines(weights))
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
        if (version := content.get("version", 1)) not in range(1, FORMAT_VERSION + 1):
            raise LmspnError(
                f"format version {version} is newer than this release's. Upgrade lmspn."
            )
        own, weights = (
            {f.name: content[f.name] for f in group if f.name in content}
            for group in (fields(cls)[2:], fields(Weights))
        )
        if unknown := content.keys() - {"format", "version", *own, *weights}:
            raise LmspnError(
                f"unknown key {min(unknown)!r}. The weights are {', '.join(FORMULA_WEIGHTS)}, "
                "spn_weight, and others under `terms`."
            )
        if isinstance(own.get("probe"), str) and isinstance(own.get("models"), dict):  # version 2
            own["probe"], own["models"] = [own["probe"]], {n: [x] for n, x in own["models"].items()}
        own["files"] = Files.parse(own.get("files", {}), folder)
        for name, parse in (("corrections", Corrector.of), ("combination", _combination)):
            own[name] = parse(own[name]) if own.get(name) else None
        result = cls(Weights(**weights), **own)
        result._check_types()
        return result

    def _check_types(self) -> None:
        if {*map(type, (self.needs_old_lm, self.in_context, self.weights.keep_first_pass))} != {
            bool
        }:
            raise LmspnError("needs_old_lm, in_context and keep_first_pass must be true or false.")
        if self.spn_weight is not None:
            check_weight("spn_weight", self.spn_weight)
        probe = self.probe or []
        for name, is_sound in {
            "first_pass": self.first_pass in (None, *FirstPass.__members__),
            "probe": isinstance(probe, list) and all(isinstance(x, str) for x in probe),
            "models": isinstance(self.models, dict)
            and all(isinstance(x, list) and x for x in self.models.values()),
            "shares": isinstance(self.shares, dict),
        }.items():
            if not is_sound:
                raise LmspnError(f"`{name}` is damaged. Run lmspn-tune again.")
        for name, values in [*self.models.items(), ("shares", self.shares.values())]:
            for value in values:
                check_weight(name, value)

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


def _combination(content: Any) -> Combination:
    try:
        weights = {
            name: check_weight("a system's weight", x) for name, x in content["weights"].items()
        }
        return Combination(weights, check_weight("drop_price", content["drop_price"]))
    except (AttributeError, KeyError, TypeError):
        raise LmspnError("`combination` is damaged. Run lmspn-tune again.") from None


AnyWeights = Weights | WeightsFile | Mapping[str, Any] | PathLike | None
