"""Rewrites words into a model's own conventions, which its vocabulary reveals.

A word stays as it is if the model has seen it. Otherwise each rule is tried against the
vocabulary, so no rule applies to a model that does not follow it.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import filterfalse
from typing import NamedTuple, Protocol

from lmspn.errors import LmspnError
from lmspn.text.sentences import UNSEEN, is_unknown_marker
from lmspn.text.words import UNSPACED, fold, lower, spoken

_CLITIC = re.compile(r"(.+?)(n't|'s|'re|'ve|'ll|'d|'m)", re.IGNORECASE)
_NUMBER = re.compile(r"\d+([.,:/-]\d+)*")
_JOINERS = re.compile(r"[-/\u2010-\u2015]+")
_MAX_WORD_LENGTH = 200  # anything longer is no word; it is scored as unknown
_RECASED = "letter case"
# Nats. In earnings calls, a word that was seen once comes again in another case one time in 18.
CASE_COST = 3.0


class KnownWords(Protocol):
    """What matching asks of a language model."""

    @property
    def is_cased(self) -> bool: ...

    def has_seen(self, word: str) -> bool: ...

    def words(self) -> Iterable[str]: ...


class Spelling(NamedTuple):
    tokens: tuple[str, ...]  # none for punctuation that the model does not use
    rules: frozenset[str] = frozenset()


def _join(rule: str, *parts: Spelling) -> Spelling:
    tokens = tuple(token for part in parts for token in part.tokens)
    return Spelling(tokens, frozenset({rule}).union(*(part.rules for part in parts)))


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith(("P", "Sc"))


def _cases(word: str) -> tuple[str, ...]:
    return word, lower(word), word.upper(), word.capitalize()


def in_model_case(model: KnownWords, word: str) -> str | None:
    """The word in a letter case that the model has seen."""
    return next(filter(model.has_seen, _cases(word)), None)


def has_both_cases(words: Iterable[str]) -> bool:
    """Whether the case of these words means something. Markers such as <unk> do not tell."""
    text = "".join(filter(None, map(spoken, filterfalse(is_unknown_marker, words))))
    return text != text.lower() and not text.replace("ß", "").isupper()


class WordMatcher:
    def __init__(self, model: KnownWords) -> None:
        self._model = model
        self.spell = lru_cache(maxsize=1 << 18)(self._spell)

    def case_cost(self, word: str) -> float:
        """Nats to take from the score of a word that a cased model has only in another case.

        It applies only to input that `has_both_cases`.
        """
        return CASE_COST if _RECASED in self.spell(word).rules and self._model.is_cased else 0.0

    def _spell(self, word: str) -> Spelling:
        # A decoder's <unk> is one word that it could not name, not all unknown words at once.
        if is_unknown_marker(word):
            return Spelling((UNSEEN,))
        if found := self._as_seen(word):
            return found
        if (plain := fold(word, keep_case=True)) != word:
            return _join("Unicode variants", *map(self.spell, plain.split()))
        if len(parts := list(filter(None, UNSPACED.split(word)))) > 1:
            return _join("single characters", *map(self.spell, parts))
        if len(word) > _MAX_WORD_LENGTH:
            return Spelling((UNSEEN,))
        # One mark at a time, the last first, so that "Mr.," finds "mr.".
        if _is_mark(word[-1]) and not (_is_mark(word[0]) and word[1:] and self._as_seen(word[1:])):
            return _join("punctuation", *self._some(word[:-1]), self._mark(word[-1]))
        if _is_mark(word[0]):
            return _join("punctuation", self._mark(word[0]), self.spell(word[1:]))
        if _NUMBER.fullmatch(word) and self._model.has_seen("N"):
            return _join("N for numbers", Spelling(("N",)))
        if (clitic := _CLITIC.fullmatch(word)) and (ending := self._as_seen(clitic[2])):
            return _join("split endings (n't, 's)", self.spell(clitic[1]), ending)
        if len(parts := _JOINERS.split(word)) > 1:
            joined = _join("split compounds", *map(self.spell, parts))
            if all(map(self._model.has_seen, joined.tokens)):
                return joined
        return Spelling((word,))

    def _as_seen(self, word: str) -> Spelling | None:
        rules = set()
        if (found := in_model_case(self._model, word)) is None:
            if (found := next(filter(None, map(self._variants.get, _cases(word))), None)) is None:
                return None
            rules.add("Unicode variants")
        if found != word and fold(found, keep_case=True) != word:
            rules.add(_RECASED)
        return Spelling((found,), frozenset(rules))

    @cached_property
    def _variants(self) -> dict[str, str]:
        """The model's words that are not plain, by their plain form."""
        words = []
        with suppress(LmspnError):  # a KenLM binary may lack its list of words
            words = sorted(filterfalse(str.isascii, self._model.words()), reverse=True)
        return {plain: word for word in words if (plain := fold(word, keep_case=True)) != word}

    def _some(self, word: str) -> list[Spelling]:
        return [self.spell(word)] if word else []

    def _mark(self, mark: str) -> Spelling:
        return Spelling((mark,) if self._model.has_seen(mark) else ())
