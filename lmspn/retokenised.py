"""Scores each word as a sequence of another model's tokens."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numpy as np

from lmspn.arrays import Floats, Ints, flatten, ranges, starts_of
from lmspn.lm import LanguageModel, Scorer, states_along
from lmspn.text.sentences import END


class Retokenised(LanguageModel):
    """`spell` gives each word at least one token."""

    def __init__(self, inner: LanguageModel, spell: Callable[[str], Sequence[str]]) -> None:
        self.inner, self._spell = inner, spell
        self.context = inner.context

    def knows(self, word: str) -> bool:
        return all(map(self.inner.knows, self._spell(word)))

    def has_seen(self, word: str) -> bool:
        return self.inner.has_seen(word)

    def words(self) -> Iterable[str]:
        return self.inner.words()

    def scorer(self, words: Sequence[str]) -> Scorer:
        spellings = [[END] if word == END else self._spell(word) for word in words]
        if all(len(spelling) == 1 for spelling in spellings):
            return self.inner.scorer([spelling[0] for spelling in spellings])
        index: dict[str, int] = {}
        ids = [[index.setdefault(token, len(index)) for token in tokens] for tokens in spellings]
        return _RetokenisedScorer(self.inner.scorer(list(index)), *flatten(ids))

    def after(self, sentence: Sequence[str]) -> LanguageModel:
        return self.after_each([sentence], [self])[0]

    @property
    def carries_history(self) -> bool:
        return self.inner.carries_history

    def _logprobs(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel] | None = None
    ) -> Floats:
        inner = None if readers is None else _inner(readers)
        spellings = {word: self._spell(word) for word in set().union(*sentences)}
        if all(len(tokens) == 1 and tokens[0] == word for word, tokens in spellings.items()):
            return self.inner._logprobs(sentences, inner)
        spelt = [[token for word in words for token in spellings[word]] for words in sentences]
        spellings[END] = [END]
        lengths = np.array([len(spellings[w]) for words in sentences for w in (*words, END)])
        return np.add.reduceat(self.inner._logprobs(spelt, inner), starts_of(lengths))

    def after_each(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel]
    ) -> list[LanguageModel]:
        if not self.carries_history:
            return list(readers)
        spelt = [[token for word in words for token in self._spell(word)] for words in sentences]
        return [Retokenised(m, self._spell) for m in self.inner.after_each(spelt, _inner(readers))]

    def logprobs_without_history(self, words: Sequence[str]) -> Floats | None:
        spellings = [[END] if word == END else self._spell(word) for word in words]
        logprobs = self.inner.logprobs_without_history([t for tokens in spellings for t in tokens])
        firsts = starts_of(np.array([len(tokens) for tokens in spellings]))
        return None if logprobs is None else np.add.reduceat(logprobs, firsts)


def _inner(readers: Sequence[LanguageModel]) -> list[LanguageModel]:
    return [cast(Retokenised, reader).inner for reader in readers]


class _RetokenisedScorer(Scorer):
    def __init__(self, inner: Scorer, tokens: Ints, lengths: Ints) -> None:
        self._inner, self._tokens, self._lengths = inner, tokens, lengths
        self._starts = starts_of(lengths)

    def start(self) -> int:
        return self._inner.start()

    def advance(self, states: Ints, words: Ints) -> Ints:
        inner_states, tokens, lengths = self._walk(states, words)
        last = np.cumsum(lengths) - 1
        return self._inner.advance(inner_states[last], tokens[last])

    def logprob(self, states: Ints, words: Ints) -> Floats:
        inner_states, tokens, lengths = self._walk(states, words)
        return np.add.reduceat(self._inner.logprob(inner_states, tokens), starts_of(lengths))

    def _walk(self, states: Ints, words: Ints) -> tuple[Ints, Ints, Ints]:
        lengths = self._lengths[words]
        tokens = self._tokens[ranges(self._starts[words], lengths)]
        return states_along(self._inner, states, tokens, lengths), tokens, lengths
