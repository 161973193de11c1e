"""weights.json: tuned weights, and what they were tuned with."""

import json
import logging
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from rescoring.data.ranking import FORMULA_WEIGHTS
from rescoring.data.utterance import FirstPass, Utterance
from rescoring.engine.weights import Weights, check_weight

FORMAT_VERSION = 2

_FORMAT = "lmspn weights"
_SAME_MODEL = 0.01  # nats; devices and file formats round a fingerprint far less than this

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WeightsFile:
    """Version 1 lacks the fields from `first_pass` on, so nothing is checked against them."""

    weights: Weights = field(default_factory=Weights)
    spn_weight: float | None = None
    needs_old_lm: bool = False  # tuned with the old LM subtracted, and wrong without that
    tuned_on: str | None = None  # a fingerprint of the references
    first_pass: str | None = None  # the kind of score in the input: a FirstPass's name
    probe: str = ""  # a sentence of common words
    models: dict[str, float] = field(default_factory=dict)  # each one's score of the probe
    shares: dict[str, float] = field(default_factory=dict)  # of the mixture's models
    corrections: dict[str, Any] | None = None

    def content(self) -> dict[str, Any]:
        own = {f.name: getattr(self, f.name) for f in fields(self)[1:]}
        return {"format": _FORMAT, "version": FORMAT_VERSION, **asdict(self.weights), **own}

    def to_json(self) -> str:
        """One key a line, as the corrections are long."""
        pairs = self.content().items()
        lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in pairs)
        return "{\n" + ",\n".join(lines) + "\n}\n"

    @classmethod
    def of(cls, weights: "AnyWeights") -> "WeightsFile":
        if isinstance(weights, WeightsFile):
            return weights
        if weights is None or isinstance(weights, Weights):
            return cls(weights or Weights())
        return cls._parse(weights) if isinstance(weights, Mapping) else cls._read(weights)

    @classmethod
    def _read(cls, path: PathLike) -> "WeightsFile":
        text = "\n".join(line for _, line in read_lines(path))
        try:
            return cls._parse(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise LmspnError(f"{path}: not JSON ({error}). Give what lmspn-tune wrote.") from None
        except LmspnError as error:
            raise LmspnError(f"{path}: {error}") from None

    @classmethod
    def _parse(cls, content: Any) -> "WeightsFile":
        if not isinstance(content, Mapping) or content.get("format", _FORMAT) != _FORMAT:
            raise LmspnError("not a weights file. Give what lmspn-tune wrote.")
        if (version := content.get("version", 1)) not in range(1, FORMAT_VERSION + 1):
            raise LmspnError(
                f"format version {version} is newer than this release's. Upgrade lmspn."
            )
        own, weights = (
            {f.name: content[f.name] for f in group if f.name in content}
            for group in (fields(cls)[1:], fields(Weights))
        )
        if unknown := content.keys() - {"format", "version", *own, *weights}:
            raise LmspnError(
                f"unknown key {min(unknown)!r}. The weights are {', '.join(FORMULA_WEIGHTS)}, "
                "spn_weight, and others under `terms`."
            )
        result = cls(Weights(**weights), **own)
        result._check_types()
        return result

    def _check_types(self) -> None:
        if {type(self.needs_old_lm), type(self.weights.keep_first_pass)} != {bool}:
            raise LmspnError("needs_old_lm and keep_first_pass must be true or false.")
        if self.spn_weight is not None:
            check_weight("spn_weight", self.spn_weight)
        for name, is_sound in {
            "first_pass": self.first_pass in (None, *FirstPass.__members__),
            "probe": isinstance(self.probe, str),
            "models": isinstance(self.models, dict),
            "shares": isinstance(self.shares, dict),
        }.items():
            if not is_sound:
                raise LmspnError(f"`{name}` is damaged. Run lmspn-tune again.")
        for name, value in [*self.models.items(), *self.shares.items()]:
            check_weight(name, value)

    def check_input(self, utterance: Utterance) -> None:
        found = utterance.source.first_pass
        if self.first_pass not in (None, found.name) and not self.weights.keep_first_pass:
            raise LmspnError(
                f"{utterance.id or 'the list'}: the input has {found.value}, but the weights were "
                f"tuned on {FirstPass[self.first_pass or ''].value}. Tune on this kind of input."
            )

    def shares_for(self, fingerprints: dict[str, float]) -> dict[str, float] | None:
        """The stored shares, for a mixture of these models in whatever order they were given."""
        if self.shares.keys() != fingerprints.keys():
            return None
        found = {self._name_of(name, value): name for name, value in fingerprints.items()}
        if found.keys() != self.shares.keys():
            return self.shares
        return {found[name]: share for name, share in self.shares.items()}

    def check_models(self, fingerprints: dict[str, float]) -> None:
        needed = [name for name in self.models if name not in self.weights.terms]
        if missing := [name for name in needed if name not in fingerprints]:
            raise LmspnError(
                f"the weights were tuned with the model {missing[0]}, which is missing. Give it "
                "as in tuning (--spn, --kn5), or tune again."
            )
        for name, value in fingerprints.items():
            if self.first_pass and self._name_of(name, value) is None:
                change = "another" if name in self.models else "no"
                log.warning("the weights were tuned with %s %s model; tune again", change, name)

    def _name_of(self, name: str, fingerprint: float) -> str | None:
        """What a model was called in tuning."""
        for old in (name, *self.shares):
            if abs(self.models.get(old, math.inf) - fingerprint) < _SAME_MODEL:
                return old
        return None


AnyWeights = Weights | WeightsFile | Mapping[str, Any] | PathLike | None
