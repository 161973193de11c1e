"""Perplexity of each model of a mixture, and of the mixture, over the same tokens."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from lmspn.arrays import Bools, Floats, batched
from lmspn.lm import LanguageModel, lacked_words, score_as_written
from lmspn.mixture import Mixture, best_shares, mix
from lmspn.text.matching import in_model_case
from lmspn.text.sentences import END, Text, read_sentences

_BATCH_TOKENS = 50_000
_SHARE_TOKENS = 2_000_000  # the shares are fitted on the first of these


@dataclass(frozen=True)
class ScoredText:
    tokens: list[str]  # words and sentence ends
    is_oov: Bools  # some model lacks the token
    logprobs: dict[str, Floats]  # by model, and "mix" if there are several
    parts: list[Floats]  # each model's logs, as they are mixed
    recased: int  # tokens scored in another letter case


def score_text(
    mixture: Mixture, sentences: Iterable[list[str]], carry_context: bool = False
) -> Iterator[ScoredText]:
    """Alone, a model scores a word that it lacks as <unk>, by the usual convention.

    In the mixture it does so only if every model lacks the word. Otherwise it gives the word a
    share of <unk>, or the mixture would add up to more than 1.
    """
    carrying = carry_context and mixture.carries_history
    for batch in batched(sentences, len, 1 if carrying else _BATCH_TOKENS):
        tokens = [token for sentence in batch for token in (*sentence, END)]
        types = set(tokens) - {END}
        models = mixture.models
        lacked = {name: lacked_words(model, types) for name, model in models.items()}
        lacked_by_all = set.intersection(*lacked.values())
        lacked_by_any = set().union(*lacked.values())
        logprobs, parts, recased = {}, [], set()
        for name, model in models.items():
            logprobs[name] = shared = score_as_written(model, batch, lacked[name])
            if lacked[name] != lacked_by_all:
                shared = score_as_written(model, batch, lacked_by_all)
            parts.append(shared)
            recased |= {word for word in types if in_model_case(model, word) not in (word, None)}
        if len(models) > 1:
            logprobs["mix"] = mix(parts, mixture.weights)
        yield ScoredText(
            tokens,
            np.array([token in lacked_by_any for token in tokens]),
            logprobs,
            parts,
            sum(token in recased for token in tokens),
        )
        if carrying:
            later = {
                name: model.after([in_model_case(model, word) or word for word in batch[0]])
                for name, model in models.items()
            }
            mixture = Mixture(later, mixture.shares)


@dataclass
class Perplexity:
    """Running totals. Tokens include sentence ends."""

    tokens: int = 0
    oov: int = 0
    recased: int = 0
    _logprob: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _known_logprob: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _parts: list[list[Floats]] = field(default_factory=list)

    def add(self, text: ScoredText) -> None:
        if self.tokens < _SHARE_TOKENS:
            self._parts.append(text.parts)
        self.tokens += len(text.tokens)
        self.oov += int(text.is_oov.sum())
        self.recased += text.recased
        for name, logprobs in text.logprobs.items():
            self._logprob[name] += float(logprobs.sum())
            self._known_logprob[name] += float(logprobs[~text.is_oov].sum())

    def best_shares(self) -> list[float]:
        return best_shares(np.hstack(self._parts))

    def with_oov(self) -> dict[str, float]:
        return _perplexities(self._logprob, self.tokens)

    def without_oov(self) -> dict[str, float]:
        return _perplexities(self._known_logprob, self.tokens - self.oov)


def perplexity(
    model: LanguageModel, text: Text, *, carry_context: bool = False
) -> dict[str, float]:
    """By name, for each model of a mixture and for the "mix"; a lone model is named "lm"."""
    result = Perplexity()
    for scored in score_text(Mixture.of(model), read_sentences(text), carry_context):
        result.add(scored)
    return result.with_oov()


def _perplexities(logprobs: dict[str, float], tokens: int) -> dict[str, float]:
    return {name: math.exp(min(-total / tokens, 700)) for name, total in logprobs.items()}
