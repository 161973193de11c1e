"""Features that read whole texts: a user's function, and a Hugging Face model."""

from collections.abc import Callable, Sequence
from types import MappingProxyType

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.text.language import rarity_for
from lmspn.text.words import keys_of, keys_of_all
from rescoring.data.utterance import NBest
from rescoring.features.feature import Batch, Feature

TextScorer = Callable[[list[str]], Sequence[float] | Floats]


class Function(Feature):
    """Called once for each list."""

    def __init__(self, name: str, function: TextScorer) -> None:
        self._name, self._function = name, function

    def of_lists(self, batch: Batch) -> Floats:
        return np.concatenate([self._checked(texts) for texts in batch.texts])

    def _checked(self, texts: list[str]) -> Floats:
        answer = self._function(list(texts))
        try:
            scores = np.array([float(score) for score in answer])
        except (TypeError, ValueError):
            scores = np.empty(0)
        if len(scores) != len(texts) or not np.isfinite(scores).all():
            raise LmspnError(
                f"the term {self._name} must give one finite number for each of {len(texts)} "
                f"texts, such as {texts[0][:50]!r}; it gave {str(answer)[:80]}."
            )
        return scores


class _EverydayFrequency(Feature):
    """The baseline of a model of everyday text."""

    def of_lists(self, batch: Batch) -> Floats:
        scores = []
        for nbest in batch.lists:
            rarity = rarity_for(keys_of_all(nbest.first_pass()))
            for words in nbest.hypotheses:
                phrases = filter(None, map(keys_of, words))
                scores.append(-sum(map(rarity.of_phrase, phrases)))
        return np.array(scores, float)


class HuggingFace(Feature):
    is_model = True
    companions = MappingProxyType({"baseline": _EverydayFrequency()})

    def __init__(self, name_or_folder: str, device: str) -> None:
        from rescoring.features.causal import CausalModel  # imports torch

        self._model = CausalModel(name_or_folder, device)

    def fingerprint(self, probes: Sequence[str]) -> Floats:
        return self._model([[text] for text in probes])

    def of_lists(self, batch: Batch) -> Floats:
        return self._model(batch.texts)


class Remembered(Feature):
    """Asks a dear feature about each text once, however many passes tuning makes."""

    is_model = True

    def __init__(self, feature: Feature) -> None:
        self._feature, self.fingerprint = feature, feature.fingerprint  # type: ignore[method-assign]
        self._scores: dict[tuple[str, ...], float] = {}

    def of_lists(self, batch: Batch) -> Floats:
        lists = []
        for nbest in batch.lists:
            if new := [(h, 0.0, 0.0) for h in nbest.hypotheses if tuple(h) not in self._scores]:
                lists.append(NBest.of(nbest.id, nbest.source, new))
        if lists:
            asked = Batch(lists)
            scores = self._feature.of_lists(asked).tolist()
            self._scores.update(zip(map(tuple, asked.hypotheses), scores, strict=True))
        return np.array([self._scores[tuple(words)] for words in batch.hypotheses])
