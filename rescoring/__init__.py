"""Rescoring of a recogniser's n-best lists, lattices and transcripts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescoring.api.inputs import Decoder, combine
    from rescoring.api.rescorer import Rescorer
    from rescoring.api.tuner import tune
    from rescoring.data.results import Hypothesis
    from rescoring.data.weights import Weights
    from rescoring.evaluation.measuring import wer
    from rescoring.formats.inputs import read

__all__ = ["Decoder", "Hypothesis", "Rescorer", "Weights", "combine", "read", "tune", "wer"]

# Imported on first use, so that each command starts with only what it needs.
_MODULES = {
    "Decoder": "api.inputs",
    "Hypothesis": "data.results",
    "Rescorer": "api.rescorer",
    "Weights": "data.weights",
    "combine": "api.inputs",
    "read": "formats.inputs",
    "tune": "api.tuner",
    "wer": "evaluation.measuring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rescoring' has no attribute {name!r}")
    return getattr(import_module(f"rescoring.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
