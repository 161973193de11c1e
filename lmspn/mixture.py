"""Linear interpolation of language models, word by word."""

from collections.abc import Mapping, Sequence

import numpy as np

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel, Scorer


def mix(logprobs: Sequence[Floats] | Floats, weights: Sequence[float]) -> Floats:
    """ln of the weighted sum of probabilities, given each model's logs."""
    terms = [row + np.log(weight) for row, weight in zip(logprobs, weights, strict=True) if weight]
    total: Floats = terms[0]
    for term in terms[1:]:
        total = np.logaddexp(total, term)
    return total


class Mixture(LanguageModel):
    """Named models, at equal weight unless `weights` gives each name its share."""

    def __init__(
        self, models: Mapping[str, LanguageModel], weights: Mapping[str, float] | None = None
    ) -> None:
        if not models:
            raise LmspnError("a mixture needs a model.")
        if weights is not None and weights.keys() != models.keys():
            raise LmspnError("a mixture needs one weight for each model, under the same name.")
        self.models = dict(models)
        self.weights = [weights[name] if weights else 1 / len(models) for name in models]
        if not (min(self.weights) >= 0 and abs(sum(self.weights) - 1) < 1e-9):
            raise LmspnError("a mixture's weights must be non-negative and add up to 1.")
        contexts = [model.context for model in models.values()]
        self.context = None if None in contexts else max(context or 0 for context in contexts)

    @classmethod
    def of(cls, model: LanguageModel) -> "Mixture":
        return model if isinstance(model, Mixture) else cls({"lm": model})

    def knows(self, word: str) -> bool:
        return any(model.knows(word) for model in self.models.values())

    def has_seen(self, word: str) -> bool:
        return any(model.has_seen(word) for model in self.models.values())

    def words(self) -> set[str]:
        return {word for model in self.models.values() for word in model.words()}

    def scorer(self, words: Sequence[str]) -> "MixtureScorer":
        return MixtureScorer([model.scorer(words) for model in self.models.values()], self.weights)

    def after(self, sentence: Sequence[str]) -> "Mixture":
        models = {name: model.after(sentence) for name, model in self.models.items()}
        return Mixture(models, dict(zip(models, self.weights, strict=True)))


class MixtureScorer(Scorer):
    def __init__(self, scorers: list[Scorer], weights: list[float]) -> None:
        self._scorers, self._weights = scorers, weights
        self._states = RowTable(len(scorers))

    def start(self) -> int:
        return int(self._states.add(*([scorer.start()] for scorer in self._scorers))[0])

    def advance(self, states: Ints, words: Ints) -> Ints:
        pairs, inner, words = self._distinct(states, words)
        after = (
            scorer.advance(own, words) for scorer, own in zip(self._scorers, inner, strict=True)
        )
        return self._states.add(*after)[pairs]

    def logprob(self, states: Ints, words: Ints) -> Floats:
        return mix(self.logprob_by_model(states, words), self._weights)

    def logprob_by_model(self, states: Ints, words: Ints) -> Floats:
        """[models, n], before mixing."""
        pairs, inner, words = self._distinct(states, words)
        rows = [
            scorer.logprob(own, words) for scorer, own in zip(self._scorers, inner, strict=True)
        ]
        logprobs = np.array(rows, np.float64)
        if np.isnan(logprobs).any():
            raise LmspnError("a language model gave a NaN score. Check the model.")
        return logprobs.take(pairs, axis=1)

    def _distinct(self, states: Ints, words: Ints) -> tuple[Ints, Ints, Ints]:
        """(index of each pair among the distinct ones, their models' states, their words)."""
        table = RowTable(2)
        pairs = table.add(states, words)
        states, words = table.columns(np.arange(len(table)))
        return pairs, self._states.columns(states), words
