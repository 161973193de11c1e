"""How much more a model knows of some speech than its language's word frequencies do."""

from collections.abc import Sequence

import numpy as np

from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture
from lmspn.retokenised import Retokenised
from lmspn.text.matching import WordMatcher
from lmspn.text.rarity import UNLISTED, Rarity
from lmspn.text.sentences import UNSEEN
from lmspn.text.words import UNSPACED, bare

SENTENCE_END = -3.0  # its log probability, among word frequencies

_SAMPLE = 3000  # words
_PRIOR_WORDS, _PRIOR_GAIN = 10, 1.0  # so that a short utterance sways little


class Fit:
    """Of a quick model, if the mixture has one."""

    def __init__(self, model: LanguageModel) -> None:
        mixture = Mixture.of(model)
        quick = [part for part in mixture.models.values() if part.context is not None]
        self._model = quick[-1] if quick else mixture
        self._spell = WordMatcher(self._model).spell
        self._spell("\u2047")  # builds the matcher's tables

    def gain(self, texts: Sequence[list[str]], rarity: Rarity) -> float:
        """In nats a word, of an equal mixture over the frequencies. Misspellings do not count."""
        step = sum(map(len, texts)) // _SAMPLE + 1
        sample = [list(map(bare, text[:_SAMPLE])) for text in texts[::step]]
        if not rarity.language or UNSPACED.search("".join(map("".join, sample))):
            return _PRIOR_GAIN  # there are no frequencies, or no words, to compare
        rarities: list[float] = []
        for text in sample:
            rarities += [*map(rarity.__getitem__, text), -SENTENCE_END]
        leads = Retokenised(self._model, self._tokens)._logprobs(sample) + rarities
        gains = np.logaddexp(leads[np.array(rarities) < UNLISTED], 0) - np.log(2)
        return float(gains.sum() + _PRIOR_WORDS * _PRIOR_GAIN) / (len(gains) + _PRIOR_WORDS)

    def _tokens(self, word: str) -> tuple[str, ...]:
        return (word and self._spell(word).tokens) or (UNSEEN,)
