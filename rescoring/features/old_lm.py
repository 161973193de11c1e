"""The part of the input's LM score that the new models replace."""

from functools import lru_cache, partial
from typing import Literal

import numpy as np

from lmspn.arrays import Floats
from lmspn.lm import UNSEEN_LOG_SHARE, LanguageModel
from lmspn.mixture import Mixture
from lmspn.text.sentences import UNKNOWN, is_unknown_marker
from rescoring.data.results import RescoredLattice
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.features.model import ModelFeature, StatefulFeature
from rescoring.features.spelling import Speller, in_own_conventions
from rescoring.features.words import WordFeature

AnyOldLm = LanguageModel | Literal["removed"] | None


def old_lm_feature(old_lm: AnyOldLm, new: ModelFeature | None) -> Feature:
    if isinstance(old_lm, LanguageModel):
        return OldLm(old_lm, new)
    if old_lm == "removed":
        # The new model gives a decoder's <unk> only a share of <unk>, as OldLm would.
        return WordFeature.each(lambda label: UNSEEN_LOG_SHARE * is_unknown_marker(label))
    return _WholeScore()


class _WholeScore(Feature):
    scope = Scope.ARC

    def of_lists(self, batch: Batch) -> Floats:
        return batch.first_lm

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        return [result.with_column(name, result.scores["first_lm"]) for result in results]


class OldLm(StatefulFeature):
    """What the first pass paid to the LM that it was decoded with."""

    def __init__(self, model: LanguageModel, new: ModelFeature | None) -> None:
        mixture = Mixture.of(model)
        self._speller, self._new = Speller(mixture), new
        spell = partial(_paid_tokens, self._speller, new.speller if new else None)
        super().__init__(in_own_conventions(mixture), lru_cache(maxsize=1 << 18)(spell))
        self.spellers = {"old": self._speller}
        self._is_closed = not any(getattr(m, "has_unknown", True) for m in mixture.models.values())

    def never_priced(self, label: str) -> bool:
        """A model with no <unk> cannot have been what priced a word that it lacks."""
        return self._is_closed and not self._speller.can_score(label)

    def of_lists(self, batch: Batch) -> Floats:
        """A word that it never priced gets the new score, which leaves the first pass's price."""
        if not (self._new and any(map(self.never_priced, batch.labels))):
            return super().of_lists(batch)
        new, old = (t.at_positions(batch, t.token_scores(batch).mixed) for t in (self._new, self))
        return batch.sums(np.where(batch.at_positions(self.never_priced), new, old))

    def settled(self, results: list[RescoredLattice]) -> list[RescoredLattice]:
        """The same for arcs, once they have the new scores."""
        if not (self._new and self._is_closed):
            return results
        results = WordFeature.each(self.never_priced).of_arcs(results, "never_priced")
        for scores in (result.scores for result in results):
            scores["old_lm"] = np.where(
                scores.pop("never_priced"), scores["new_lm"], scores["old_lm"]
            )
        return results


def _paid_tokens(old: Speller, new: Speller | None, label: str) -> tuple[str, ...]:
    """Tokens whose scores are what the first pass paid, with no share taken of <unk>.

    The exception is a word that the new models lack too, as a decoder's own <unk>. The graph has
    already priced it, and the same share on both sides leaves that price alone.
    """
    priced_anew = new is None or new.can_score(label)
    return tuple(
        UNKNOWN if priced_anew and not old.model.knows(token) else token
        for token in old.tokens(label)
    )
