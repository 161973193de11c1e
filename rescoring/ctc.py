"""Any lmspn model as the language model of pyctcdecode's beam search."""

import os
import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel, state_after
from lmspn.text.sentences import END
from lmspn.text.words import keys_of
from rescoring.api.rescorer import Rescorer
from rescoring.api.weights_file import AnyWeights, WeightsFile
from rescoring.data.utterance import FirstPass, Source
from rescoring.data.weights import WeightVector
from rescoring.features.words import WordFeature
from rescoring.glossary.boost import PhraseCounter
from rescoring.glossary.entries import AnyGlossary
from rescoring.search.expansion import MERGE_WORDS

try:
    from pyctcdecode import Alphabet, BeamSearchDecoderCTC
    from pyctcdecode.language_model import AbstractLanguageModel
except ImportError:
    raise ImportError("rescoring.ctc needs pyctcdecode. Run: pip install '.[ctc]'") from None

__all__ = ["build_decoder"]

# For pruning alone: an unfinished word that no known word begins with, as pyctcdecode prices it.
_UNPROMISING_LETTER = -10 / 6
_USUAL_LETTERS = 6

_IN_SEARCH = ("frequency", "oov_letters", "boost")

_History = tuple[str, ...]
_State = tuple[_History, _History]  # the tokens that the model looks at, and the phrase begun


def build_decoder(
    labels: Sequence[str],
    model: LanguageModel | None,
    weights: AnyWeights = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    boost: AnyGlossary | None = None,
) -> BeamSearchDecoderCTC:
    """As pyctcdecode's build_ctcdecoder. Each word adds alpha * ln P(word) + beta.

    `weights` that were tuned on lists of CTC scores give alpha, beta, the models' shares, and the
    weights of the terms that score single words. Otherwise alpha is 0.5 and beta 1.5.
    """
    stored = WeightsFile.of(weights)
    # Terms that score whole sentences are for reranking the final beams.
    terms = {name: w for name, w in stored.weights.terms.items() if name in _IN_SEARCH}
    models = {name: x for name, x in stored.models.items() if name not in stored.weights.terms}
    files = replace(stored.files, old_lm=None, extra_lm={}, column=())
    held = replace(stored.weights, terms=terms)
    stored = replace(
        stored, weights=held, models=models, files=files, is_automatic=False, domain=None
    )
    rescorer = Rescorer(model, stored, boost=boost)
    vector = rescorer.engine.weights_for(Source(FirstPass.TOTAL))
    is_tuned = weights and not (rescorer.stored.is_automatic or held.keep_first_pass)
    usual = (vector.lm_scale, vector.lm_scale * vector["n_words"]) if is_tuned else (0.5, 1.5)
    scales = (usual[0] if alpha is None else alpha, usual[1] if beta is None else beta)
    alphabet = Alphabet.build_alphabet(list(labels))
    return BeamSearchDecoderCTC(alphabet, _DecoderModel(rescorer, vector, *scales))


class _DecoderModel(AbstractLanguageModel):
    """A state is plain text, so it can cross between processes."""

    def __init__(self, rescorer: Rescorer, vector: WeightVector, alpha: float, beta: float) -> None:
        features = rescorer.engine.features
        self._mixture, self._counter = features.mixture, None
        if rescorer.glossaries and "boost" in features:
            if not (glossary := rescorer.glossaries.of("")):
                raise LmspnError("a decoder knows no ids. Give it one glossary for all speech.")
            self._counter = PhraseCounter(glossary)
        self._boost = vector.lm_scale * vector["boost"]  # in nats, whatever alpha is
        self._word_terms = [
            (vector[name], feature)
            for name, feature in features.items()
            if isinstance(feature, WordFeature) and vector[name]
        ]
        words = self._mixture.model.words() if self._mixture else ()
        self._words = sorted({word.casefold() for word in words})
        self._boosted = sorted(set().union(*self._counter.phrases)) if self._counter else []
        self._context = self._mixture.model.context if self._mixture else 0
        self._logprob = lru_cache(maxsize=1 << 16)(self._uncached_logprob)
        self.alpha, self.beta = alpha, beta

    @property
    def order(self) -> int:
        context = MERGE_WORDS if self._context is None else self._context
        return max(context, (self._counter and self._counter.context) or 0, 1) + 1

    def reset_params(self, **params: Any) -> None:
        if unused := params.keys() - {"alpha", "beta"}:
            raise ValueError(f"an lmspn decoder has alpha and beta, but no {min(unused)}.")
        self.alpha, self.beta = params.get("alpha", self.alpha), params.get("beta", self.beta)

    def get_start_state(self) -> _State:
        return (), ()

    def score_partial_token(self, partial_token: str) -> float:
        begun = partial_token.casefold()
        if boosted := _first_with(self._boosted, begun):  # keeps a name's beam alive
            return self._boost * len(begun) / len(boosted)
        if not self._words or _first_with(self._words, begun):
            return 0.0
        return _UNPROMISING_LETTER * max(len(begun), _USUAL_LETTERS)

    def score(
        self, prev_state: _State, word: str, is_last_word: bool = False
    ) -> tuple[float, _State]:
        """There is no word after a closing space."""
        (history, begun), lm, matches = prev_state, 0.0, 0.0
        if self._mixture:
            for token in self._mixture.spell(word) if word else ():
                lm += self._logprob(history, token)
                history = (*history, token)[-self._context if self._context else None :]
            lm += self._logprob(history, END) if is_last_word else 0.0
        if word:
            lm += sum(weight * term.of_labels([word])[0] for weight, term in self._word_terms)
        if self._counter:
            for key in keys_of(word):
                begun, count = self._counter.step(begun, key)
                matches += count
        return self.alpha * lm + self.beta * bool(word) + self._boost * matches, (history, begun)

    def _uncached_logprob(self, history: _History, token: str) -> float:
        assert self._mixture
        scorer = self._mixture.model.scorer([token, *history])
        state = state_after(scorer, 1 + np.arange(len(history)))
        return float(scorer.logprob(np.array([state]), np.array([0]))[0])


def _first_with(words: list[str], beginning: str) -> str:
    """The first of some sorted words that begins so, or an empty string."""
    place = bisect_left(words, beginning)
    word = "".join(words[place : place + 1])
    return word if word.startswith(beginning) else ""


def _use_one_thread() -> None:
    """decode_batch forks, and a child that waits for its parent's OpenMP threads hangs."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_use_one_thread)
