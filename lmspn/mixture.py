"""Linear interpolation of language models, word by word."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

import numpy as np

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from lmspn.lm import (
    LanguageModel,
    Scorer,
    index_sentences,
    lacked_words,
    score_as_written,
    states_along,
)

# Past this many, the models share one index of the words and of the distinct queries.
_FEW_SENTENCES = 1000
_EM_STEPS = 200


def mix(logprobs: Sequence[Floats] | Floats, weights: Sequence[float]) -> Floats:
    """ln of the weighted sum of probabilities, given each model's logs."""
    terms = [row + np.log(weight) for row, weight in zip(logprobs, weights, strict=True) if weight]
    total: Floats = terms[0]
    for term in terms[1:]:
        total = np.logaddexp(total, term)
    return total


def best_shares(logprobs: Floats) -> list[float]:
    """The shares that make a text likeliest, by EM, from each model's logs: [models, tokens]."""
    probabilities = np.exp(logprobs - logprobs.max(0))
    shares = np.full(len(logprobs), 1 / len(logprobs))
    for _ in range(_EM_STEPS):
        before, shares = shares, shares * (probabilities @ (1 / (shares @ probabilities)))
        shares /= shares.sum()
        if np.abs(shares - before).max() < 1e-6:
            break
    return list(shares.tolist())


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

    @property
    def shares(self) -> dict[str, float]:
        return dict(zip(self.models, self.weights, strict=True))

    def knows(self, word: str) -> bool:
        return any(model.knows(word) for model in self.models.values())

    def has_seen(self, word: str) -> bool:
        return any(model.has_seen(word) for model in self.models.values())

    def words(self) -> set[str]:
        return {word for model in self.models.values() for word in model.words()}

    def scorer(self, words: Sequence[str]) -> "MixtureScorer":
        return MixtureScorer([model.scorer(words) for model in self.models.values()], self.weights)

    def after(self, sentence: Sequence[str]) -> "Mixture":
        return self._with(model.after(sentence) for model in self.models.values())

    def sample(self, history: Sequence[str], random: np.random.Generator) -> str:
        models = list(self.models.values())
        return models[random.choice(len(models), p=self.weights)].sample(history, random)

    def only(self, is_kept: Callable[[LanguageModel], bool]) -> "Mixture":
        """Some of the models, in the same proportions."""
        models = {name: model for name, model in self.models.items() if is_kept(model)}
        total = sum(self.shares[name] for name in models)
        return Mixture(models, {n: self.shares[n] / total for n in models} if total else None)

    def _with(self, models: Iterable[LanguageModel]) -> "Mixture":
        mixture = copy.copy(self)
        mixture.models = dict(zip(self.models, models, strict=True))
        return mixture

    @property
    def carries_history(self) -> bool:
        return any(model.carries_history for model in self.models.values())

    def _logprobs(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel] | None = None
    ) -> Floats:
        return mix(self.logprobs_by_model(sentences, readers), self.weights)

    def _score_words(self, words: list[str]) -> Floats:
        models = self.models.values()
        unknown = set.intersection(*(lacked_words(model, words) for model in models))
        return mix([score_as_written(model, [words], unknown) for model in models], self.weights)

    def logprobs_by_model(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel] | None = None
    ) -> Floats:
        """[models, tokens], before mixing."""
        if readers is None and len(sentences) > _FEW_SENTENCES:
            words, ids, lengths = index_sentences(sentences)
            scorer = self.scorer(words)
            first = np.full(len(lengths), scorer.start())
            return scorer.logprob_by_model(states_along(scorer, first, ids, lengths), ids)
        return _checked(
            [
                model._logprobs(sentences, _parts(readers, name) if model.carries_history else None)
                for name, model in self.models.items()
            ]
        )

    def after_each(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel]
    ) -> list[LanguageModel]:
        after = (m.after_each(sentences, _parts(readers, n) or []) for n, m in self.models.items())
        return [self._with(models) for models in zip(*after, strict=True)]

    def logprobs_without_history(self, words: Sequence[str]) -> Floats | None:
        """Of the models that can tell."""
        rows = (model.logprobs_without_history(words) for model in self.models.values())
        known = [
            (row, w + 1e-9) for row, w in zip(rows, self.weights, strict=True) if row is not None
        ]
        total = sum(weight for _, weight in known)
        return mix([row for row, _ in known], [w / total for _, w in known]) if known else None


def _parts(readers: Sequence[LanguageModel] | None, name: str) -> list[LanguageModel] | None:
    return None if readers is None else [cast(Mixture, r).models[name] for r in readers]


def _checked(rows: list[Floats]) -> Floats:
    logprobs = np.array(rows, np.float64)
    if np.isnan(logprobs).any():
        raise LmspnError("a language model gave a NaN score. Check the model.")
    return logprobs


class MixtureScorer(Scorer):
    def __init__(self, scorers: list[Scorer], weights: list[float]) -> None:
        self._scorers, self._weights = scorers, weights
        self._states = RowTable(len(scorers))

    def start(self) -> int:
        return int(self._states.add(*([scorer.start()] for scorer in self._scorers))[0])

    def advance(self, states: Ints, words: Ints) -> Ints:
        pairs, inner, words = self._distinct(states, words)
        after = (
            scorer.advance(inner_states, words)
            for scorer, inner_states in zip(self._scorers, inner, strict=True)
        )
        return self._states.add(*after)[pairs]

    def logprob(self, states: Ints, words: Ints) -> Floats:
        return mix(self.logprob_by_model(states, words), self._weights)

    def logprob_by_model(self, states: Ints, words: Ints) -> Floats:
        """[models, n], before mixing."""
        pairs, inner, words = self._distinct(states, words)
        rows = [
            scorer.logprob(inner_states, words)
            for scorer, inner_states in zip(self._scorers, inner, strict=True)
        ]
        return _checked(rows).take(pairs, axis=1)

    def _distinct(self, states: Ints, words: Ints) -> tuple[Ints, Ints, Ints]:
        """(index of each pair among the distinct ones, their models' states, their words)."""
        table = RowTable(2)
        pairs = table.add(states, words)
        states, words = table.columns(np.arange(len(table)))
        return pairs, self._states.columns(states), words
