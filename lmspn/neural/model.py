"""A network with its vocabulary, behind the language-model interface."""

import copy
from collections.abc import Sequence
from typing import cast

import numpy as np
from torch import nn

from lmspn.arrays import Floats, Ints
from lmspn.lm import UNSEEN_LOG_SHARE, LanguageModel, Scorer, index_sentences, states_along
from lmspn.networks.network import Network, RecurrentNetwork
from lmspn.neural.recurrent_scorer import History, RecurrentScorer
from lmspn.neural.window_scorer import WindowScorer, score_windows
from lmspn.sampling import draw
from lmspn.text.sentences import UNKNOWN
from lmspn.text.vocabulary import UNKNOWN_ID, Vocabulary


class NeuralModel(LanguageModel):
    """Scores the vocabulary's tokens, whether they are words or subwords."""

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        self.network, self.vocabulary = network.eval().requires_grad_(False), vocabulary
        for layer in network.modules():  # column by column, a few rows multiply a quarter faster
            if isinstance(layer, nn.Linear):
                layer.weight.data = layer.weight.data.T.contiguous().T
        self._history = History.empty(network) if isinstance(network, RecurrentNetwork) else None
        self.context = None if self._history else network.context

    def knows(self, word: str) -> bool:
        if word == UNKNOWN:
            return self.vocabulary.unknown_count > 0
        return word in self.vocabulary.ids

    def has_seen(self, word: str) -> bool:
        vocabulary = self.vocabulary
        return word in vocabulary.other_words or (not vocabulary.tokenizer and self.knows(word))

    def words(self) -> list[str]:
        return list(filter(self.has_seen, [*self.vocabulary.tokens, *self.vocabulary.other_words]))

    def scorer(self, words: Sequence[str]) -> Scorer:
        inner = self._trees([self])[0] if self._history else WindowScorer(self.network)
        return _WordScorer(inner, *self._tokens_and_shares(words))

    def after(self, sentence: Sequence[str]) -> LanguageModel:
        return self.after_each([sentence], [self])[0]

    @property
    def carries_history(self) -> bool:
        return self._history is not None

    def _logprobs(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel] | None = None
    ) -> Floats:
        if not sentences:
            return np.empty(0)
        tokens, shares, lengths = self._encode(sentences)
        if not self._history:
            return score_windows(self.network, tokens, lengths) + shares
        scorer, first = self._trees(readers or [self] * len(sentences))
        return scorer.logprob(states_along(scorer, first, tokens, lengths), tokens) + shares

    def after_each(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel]
    ) -> list[LanguageModel]:
        if not (self._history and sentences):
            return list(readers)
        scorer, first = self._trees(readers)
        tokens, _, lengths = self._encode(sentences)
        return [self._with(history) for history in scorer.histories_after(first, tokens, lengths)]

    def logprobs_without_history(self, words: Sequence[str]) -> Floats | None:
        return self.vocabulary.log_frequencies(words)

    def sample(self, history: Sequence[str], random: np.random.Generator) -> str:
        return draw(self, self.vocabulary.tokens, history, random)

    def _with(self, history: History) -> "NeuralModel":
        model = copy.copy(self)
        model._history = history
        return model

    def _trees(self, readers: Sequence[LanguageModel]) -> tuple[RecurrentScorer, Ints]:
        """(a scorer for all the readers' histories, each reader's first state)."""
        index: dict[History, int] = {}
        histories = (cast(History, cast(NeuralModel, reader)._history) for reader in readers)
        places = [index.setdefault(history, len(index)) for history in histories]
        scorer = RecurrentScorer(cast(RecurrentNetwork, self.network), list(index))
        return scorer, scorer.roots[places]

    def _encode(self, sentences: Sequence[Sequence[str]]) -> tuple[Ints, Floats, Ints]:
        """(every word's and sentence end's token, its log share of that, each sentence's count)."""
        words, ids, lengths = index_sentences(sentences)
        tokens, shares = self._tokens_and_shares(words)
        return tokens[ids], shares[ids], lengths

    def _tokens_and_shares(self, words: Sequence[str]) -> tuple[Ints, Floats]:
        ids = self.vocabulary.ids
        shares = [0.0 if word in ids else self._log_share(word) for word in words]
        return np.array([ids.get(word, UNKNOWN_ID) for word in words], np.int32), np.array(shares)

    def _log_share(self, word: str) -> float:
        share = self.vocabulary.log_share(word)
        return UNSEEN_LOG_SHARE if share is None else share


class _WordScorer(Scorer):
    """Translates the caller's word ids into the network's."""

    def __init__(self, inner: Scorer, tokens: Ints, log_shares: Floats) -> None:
        self._inner, self._tokens, self._log_shares = inner, tokens, log_shares

    def start(self) -> int:
        return self._inner.start()

    def advance(self, states: Ints, words: Ints) -> Ints:
        return self._inner.advance(states, self._tokens[words])

    def logprob(self, states: Ints, words: Ints) -> Floats:
        return self._inner.logprob(states, self._tokens[words]) + self._log_shares[words]
