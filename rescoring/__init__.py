"""Rescoring of a recogniser's n-best lists, lattices and transcripts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescoring.audio.decoder import Decoder
    from rescoring.candidates.combination import combine
    from rescoring.data.results import Hypothesis
    from rescoring.engine.rescorer import Rescorer
    from rescoring.engine.weights import Weights
    from rescoring.evaluation.measuring import wer
    from rescoring.formats.inputs import read
    from rescoring.tuning.tuner import tune

__all__ = ["Decoder", "Hypothesis", "Rescorer", "Weights", "combine", "read", "tune", "wer"]

# Imported on first use, so that each command starts with only what it needs.
_MODULES = {
    "Decoder": "audio.decoder",
    "Hypothesis": "data.results",
    "Rescorer": "engine.rescorer",
    "Weights": "engine.weights",
    "combine": "candidates.combination",
    "read": "formats.inputs",
    "tune": "tuning.tuner",
    "wer": "evaluation.measuring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rescoring' has no attribute {name!r}")
    return getattr(import_module(f"rescoring.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
