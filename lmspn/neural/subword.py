"""A network over subword tokens, as a model of words."""

from collections.abc import Sequence

import numpy as np
import torch

from lmspn.arrays import Floats
from lmspn.errors import gpu_memory_errors
from lmspn.lm import LanguageModel
from lmspn.networks.network import Network
from lmspn.neural.model import NeuralModel
from lmspn.retokenised import Retokenised
from lmspn.text.pieces import Tokenizer, ends_word, join_tokens
from lmspn.text.sentences import END, UNKNOWN, UNSEEN
from lmspn.text.vocabulary import Vocabulary

_MAX_SAMPLED_PIECES = 50


class SubwordModel(Retokenised):
    def __init__(self, inner: NeuralModel, tokenizer: Tokenizer) -> None:
        super().__init__(inner, self._tokens)
        self._tokenizer, self._seen = tokenizer, inner.vocabulary.other_words
        # A word never seen has no spelling to match, so it takes the training text's letter case.
        enough = 0.95 * sum(self._seen.values())
        self._folds = [
            fold
            for fold in (str.lower, str.upper)
            if sum(count for word, count in self._seen.items() if fold(word) == word) > enough
        ]

    def _tokens(self, word: str) -> list[str]:
        as_it_is = not self._folds or word in self._seen or word in (UNKNOWN, UNSEEN)
        return self._tokenizer.spell(word if as_it_is else self._folds[0](word))

    def logprobs_without_history(self, words: Sequence[str]) -> Floats | None:
        return self.inner.logprobs_without_history(words)  # it counted words, not pieces

    def sample(self, history: Sequence[str], random: np.random.Generator) -> str:
        before = [token for word in history for token in self._tokens(word)]
        pieces: list[str] = []
        while len(pieces) < _MAX_SAMPLED_PIECES and not (pieces and ends_word(pieces[-1])):
            if (token := self.inner.sample(before + pieces, random)) in (END, UNKNOWN):
                return join_tokens(pieces) or token
            pieces.append(token)
        return join_tokens(pieces) or UNKNOWN


@gpu_memory_errors()
def model_of_words(
    network: Network, vocabulary: Vocabulary, device: torch.device | None = None
) -> LanguageModel:
    model = NeuralModel(network.to(device), vocabulary)
    return SubwordModel(model, vocabulary.tokenizer) if vocabulary.tokenizer else model
