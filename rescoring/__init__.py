"""Rescoring of a recogniser's n-best lists and lattices."""

from rescoring.data.results import Hypothesis
from rescoring.engine.rescorer import Rescorer
from rescoring.engine.weights import Weights
from rescoring.evaluation.measuring import wer
from rescoring.formats.inputs import read
from rescoring.tuning import tune

__all__ = ["Hypothesis", "Rescorer", "Weights", "read", "tune", "wer"]
