"""The one interface between language models and everything that uses them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, count, groupby
from operator import itemgetter

import numpy as np

from lmspn.arrays import Floats, Ints, starts_of
from lmspn.errors import LmspnError
from lmspn.text.matching import CASE_COST, has_both_cases, in_model_case
from lmspn.text.sentences import END, UNKNOWN, split_sentence

# A word that a model lacks is taken for one of 100,000 that share its <unk> probability.
UNSEEN_LOG_SHARE = -math.log(100_000)
_MIN_CAPITALISED = 0.01  # of a cased model's words; prose has about 0.15


class Scorer(ABC):
    """Scores batches of (state, word) pairs.

    A state is a 32-bit handle that this scorer gave out; equal handles have equal futures.
    A word is an index into the list that the scorer was made for.
    """

    @abstractmethod
    def start(self) -> int:
        """The state at the start of a sentence."""

    @abstractmethod
    def advance(self, states: Ints, words: Ints) -> Ints:
        """The state after each word. Never asked for the sentence end."""

    @abstractmethod
    def logprob(self, states: Ints, words: Ints) -> Floats:
        """The natural log of each word's probability."""


class LanguageModel(ABC):
    # Words of history that matter, or None if there is no bound.
    context: int | None = None

    @abstractmethod
    def knows(self, word: str) -> bool:
        """Whether the word has a probability of its own, rather than a share of <unk>'s."""

    @abstractmethod
    def scorer(self, words: Sequence[str]) -> Scorer:
        """A scorer for one batch of work over these words, in which `</s>` ends a sentence."""

    def has_seen(self, word: str) -> bool:
        """Whether the training text had the word, spelt just so."""
        return self.knows(word)

    def words(self) -> Iterable[str]:
        """The words that it has seen, if it can list them. They guide a decoder's spelling."""
        return ()

    def after(self, sentence: Sequence[str]) -> "LanguageModel":
        """The model once it has read one more sentence; itself, if history ends with a sentence."""
        return self

    def sample(self, history: Sequence[str], random: np.random.Generator) -> str:
        """Draw the next word of a sentence. Only generation needs this."""
        raise NotImplementedError

    def score(self, sentence: str | Sequence[str]) -> list[float]:
        """ln P of each word and of the sentence's end, as `lmspn-ppl --per-word` gives them."""
        words = split_sentence(sentence if isinstance(sentence, str) else " ".join(sentence))
        return list(self._score_words(words).tolist())

    # The rest is not public. The first two give what `scorer` and `after` give, and a model
    # overrides them only to be quicker. A "reader" is this model, or one that `after` made of it.

    def _logprobs(
        self, sentences: Sequence[Sequence[str]], readers: Sequence["LanguageModel"] | None = None
    ) -> Floats:
        """ln P of every word and sentence end, in order, each sentence by its own reader."""
        if readers is None or all(reader is self for reader in readers):
            return score_sentences(self, sentences)
        runs = groupby(zip(readers, sentences, strict=True), itemgetter(0))
        return np.concatenate([reader._logprobs([s for _, s in run]) for reader, run in runs])

    def _score_words(self, words: list[str]) -> Floats:
        return score_as_written(self, [words], lacked_words(self, words))

    def after_each(
        self, sentences: Sequence[Sequence[str]], readers: Sequence["LanguageModel"]
    ) -> list["LanguageModel"]:
        """Each reader, once it has read its sentence."""
        return [reader.after(words) for reader, words in zip(readers, sentences, strict=True)]

    @property
    def carries_history(self) -> bool:
        return type(self).after is not LanguageModel.after

    @cached_property
    def is_cased(self) -> bool:
        """Whether its text kept the capitals of names."""
        with suppress(LmspnError):  # a KenLM binary may lack its list of words
            words = list(self.words())
            capitalised = sum(word[:1].isupper() and word[1:].islower() for word in words)
            return capitalised > _MIN_CAPITALISED * len(words)
        return False

    def logprobs_without_history(self, words: Sequence[str]) -> Floats | None:
        """ln P of each word, or `</s>`, with no history at all; None if the model cannot tell."""
        return None


def index_sentences(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Ints, Ints]:
    """(distinct words, the id of every word and sentence end, each sentence's count of ids)."""
    tokens: list[str] = []
    for words in sentences:
        tokens += words
        tokens.append(END)
    index = dict(zip(dict.fromkeys(chain([END], tokens)), count()))
    ids = np.fromiter(map(index.__getitem__, tokens), np.int32, len(tokens))
    return list(index), ids, np.fromiter(map(len, sentences), np.int64, len(sentences)) + 1


def states_along(scorer: Scorer, first: Ints, words: Ints, lengths: Ints) -> Ints:
    """The state before each word of several non-empty sequences that begin in states `first`."""
    states = np.empty(len(words), np.int32)
    positions = starts_of(lengths)
    states[positions] = first
    last = positions + lengths - 1
    while (going_on := positions < last).any():
        positions, last = positions[going_on], last[going_on]
        states[positions + 1] = scorer.advance(states[positions], words[positions])
        positions = positions + 1
    return states


def state_after(scorer: Scorer, words: Ints) -> int:
    """The state once a sentence has begun with these words."""
    first, length = np.array([scorer.start()]), np.array([len(words) + 1])
    return int(states_along(scorer, first, np.append(words, 0), length)[-1])


def score_sentences(model: LanguageModel, sentences: Sequence[Sequence[str]]) -> Floats:
    """ln P of every word and sentence end, in order. Words are scored exactly as spelt."""
    words, ids, lengths = index_sentences(sentences)
    scorer = model.scorer(words)
    first = np.full(len(lengths), scorer.start(), np.int32)
    return scorer.logprob(states_along(scorer, first, ids, lengths), ids)


def lacked_words(model: LanguageModel, words: Iterable[str]) -> set[str]:
    """Those that the model has in no letter case."""
    return {word for word in words if not model.knows(in_model_case(model, word) or word)}


def score_as_written(
    model: LanguageModel, sentences: Sequence[Sequence[str]], as_unknown: set[str]
) -> Floats:
    """As `score_sentences`, with each word in the model's own case, and some words as <unk>."""
    cased = {word: in_model_case(model, word) or word for word in set().union(*sentences)}
    spelt = cased | dict.fromkeys(as_unknown, UNKNOWN)
    logprobs = model._logprobs([[spelt[word] for word in words] for words in sentences])
    recased = {word for word, spelt_as in cased.items() if spelt_as != word}
    if not (recased and model.is_cased):
        return logprobs
    # As in rescoring, a model that tells case apart prefers its own.
    pairs = zip(sentences, map(has_both_cases, sentences), strict=True)
    is_charged = [counts and word in recased for words, counts in pairs for word in (*words, END)]
    return logprobs - CASE_COST * np.array(is_charged)
