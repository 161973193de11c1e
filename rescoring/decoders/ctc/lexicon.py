"""The words that guide a CTC search: a language's everyday ones, a model's, and a glossary's."""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture
from lmspn.ngram.model import NgramModel
from lmspn.text.language import language_of
from lmspn.text.rarity import frequencies_in, listed_languages
from lmspn.text.words import fold
from rescoring._native import Lexicon
from rescoring.decoders.ctc.fit import Fit

_LEAST_COUNTED = -15.0  # log probability of the words that show how a language spells
_COMMONEST = 200  # of a model's words, that show its language
_SAME_LANGUAGE = 9  # as langcodes measures distance
_FLAT_LOGPROB = -10.0  # of each word of a model that has no unigrams


def lexicon_of(words: Iterable[str], logprobs: Floats) -> Lexicon:
    return Lexicon("\0".join([*words, ""]), logprobs, _LEAST_COUNTED)


def _unigrams(model: LanguageModel | None) -> tuple[list[str], Floats]:
    """Folded, so some may repeat."""
    words: list[str] = []
    with suppress(LmspnError):  # a KenLM binary may lack its list of words
        words = [word for word in model.words() if word[:1].isalpha()] if model else []
    logprobs = model.logprobs_without_history(words) if model and words else None
    return list(map(fold, words)), np.full(
        len(words), _FLAT_LOGPROB
    ) if logprobs is None else logprobs


@cache
def listed_as(code: str) -> str | None:
    """wordfreq's code for one such as `eng` or `pt-BR`."""
    if code in listed_languages():
        return code
    from langcodes import closest_supported_match, tag_is_valid

    if not tag_is_valid(plain := code.split("-script_")[0]):  # as MMS names an adapter
        raise LmspnError(f"{code!r} is no language code. Give one such as en.")
    return closest_supported_match(plain, list(listed_languages()), _SAME_LANGUAGE)


class Lexicons:
    """Of one model, or of none. Each language's is built once."""

    def __init__(self, model: LanguageModel | None) -> None:
        self._words, self._logprobs = _unigrams(model)
        commonest = [self._words[n] for n in np.argsort(-self._logprobs)[:_COMMONEST].tolist()]
        self.fit = Fit(model) if model else None
        parts = Mixture.of(model).models.values() if model else ()
        has_spn = not all(isinstance(part, NgramModel) for part in parts)
        self.kind = "spn" if has_spn else "model" if model else "lexicon"
        self.language = language_of(commonest) if commonest else None
        self._built: dict[str | None, Lexicon] = {}

    def of(self, language: str | None) -> Lexicon | None:
        """None if there are no words to go by."""
        language = language and listed_as(language)
        if not (language or self._words):
            return None
        if language not in self._built:
            everyday = frequencies_in(language) if language else {}
            logprobs = np.append(np.log(np.fromiter(everyday.values(), float)), self._logprobs)
            share = math.log(0.5) if everyday and self._words else 0.0
            self._built[language] = lexicon_of([*everyday, *self._words], logprobs + share)
        return self._built[language]


@lru_cache(maxsize=8)
def listed(words: frozenset[str], logprob: float) -> Lexicon:
    return lexicon_of(words, np.full(len(words), logprob))


everyday_lexicons = lru_cache(maxsize=1)(lambda: Lexicons(None))
