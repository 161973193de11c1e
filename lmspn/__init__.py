"""Sum-product network language models, mixed word by word with a KenLM model."""

from lmspn.building import train, train_ngram
from lmspn.errors import LmspnError
from lmspn.evaluation import perplexity
from lmspn.lm import LanguageModel, Scorer
from lmspn.loading import load
from lmspn.mixture import Mixture

__all__ = [
    "LanguageModel",
    "LmspnError",
    "Mixture",
    "Scorer",
    "load",
    "perplexity",
    "train",
    "train_ngram",
]
