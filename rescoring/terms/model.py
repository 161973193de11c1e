"""A language model as a term. Each spells the input in its own tokens."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from lmspn.arrays import Floats
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture, mix
from lmspn.retokenised import Retokenised
from lmspn.text.sentences import END
from rescoring.data.ranking import Terms
from rescoring.data.results import RescoredLattice, TokenScores
from rescoring.engine.search import NO_TOKEN, Task, expand
from rescoring.terms.spelling import Speller, in_own_conventions, old_lm_tokens
from rescoring.terms.term import Batch, Term

# For pruning, where the input has no LM score: a word's ln P, and what history adds to a unigram's.
_GUESSED_LOGPROB = -5.0
_GUESSED_GAIN = 1.5


class ModelTerm(Term):
    scores_arcs = is_model = True

    def __init__(self, model: LanguageModel) -> None:
        mixture = Mixture.of(model)
        self.model, self.speller = in_own_conventions(mixture), Speller(mixture)
        self.spell: Callable[[str], Sequence[str]] = self.speller.tokens
        self.parts = {name: Speller(part) for name, part in mixture.models.items()}

    def fingerprints(self, probe: str) -> dict[str, float]:
        tokens = [self.tokens_of(probe.split())]
        scores = self.model.logprobs_by_model(tokens).sum(1).round(3).tolist()
        return dict(zip(self.model.models, scores, strict=True))

    def fingerprint(self, probe: str) -> float | None:
        return sum(self.fingerprints(probe).values())

    def read_by(self, reader: Mixture) -> "ModelTerm":
        term = copy.copy(self)
        term.model = reader
        return term

    def tokens_of(self, words: Sequence[str]) -> list[str]:
        return list(chain.from_iterable(map(self.spell, words)))

    def token_scores(self, batch: Batch, readers: Sequence[Mixture] | None = None) -> TokenScores:
        """`readers` has the model of each list, if they have read earlier sentences."""
        sentences, lengths = batch.hypotheses, batch.lengths
        spellings = [self.spell(label) for label in batch.labels[1:]]
        if any(len(tokens) != 1 for tokens in spellings):
            sentences = list(map(self.tokens_of, sentences))
            lengths = np.array([len(tokens) + 1 for tokens in sentences])
        elif (tokens := [token for [token] in spellings]) != batch.labels[1:]:
            token_of = dict(zip(batch.labels[1:], tokens, strict=True)).__getitem__
            sentences = [list(map(token_of, words)) for words in sentences]
        if readers is not None:
            readers = [r for r, n in zip(readers, batch.counts, strict=True) for _ in range(n)]
        rows = self.model.logprobs_by_model(sentences, readers)
        by_model = dict(zip(self.model.models, rows, strict=True))
        return TokenScores(sentences, lengths, by_model, mix(rows, self.model.weights))

    def at_positions(self, batch: Batch, by_token: Floats) -> Floats:
        """Scores of tokens, added up for each word and sentence end."""
        counts = batch.at_positions(lambda label: label == END or len(self.spell(label)))
        owner = np.repeat(np.arange(len(counts)), counts.astype(int))
        return np.bincount(owner, by_token, len(counts)).astype(float)

    def of_lists(self, batch: Batch) -> Floats:
        tokens = self.token_scores(batch)
        return tokens.sums(tokens.mixed)

    def of_arcs(
        self,
        results: list[RescoredLattice],
        name: str,
        beam: float | None = None,
        stands_for: Sequence[str] = (),
    ) -> list[RescoredLattice]:
        """Expand on the model's states. In pruning, it `stands_for` models still to come too."""
        index, tasks = {END: 0}, []
        for result in results:
            lattice, ranking = result.input, result.ranking
            ids = [
                index.setdefault(label, len(index)) if self.spell(label) else NO_TOKEN
                for label in lattice.labels
            ]
            word = np.where(result.graph.is_final, 0, np.array(ids)[lattice.label[result.origin]])
            weight = ranking.weight(name) * (1 - ranking.old_lm_weight * (name == "new_lm"))
            weight = ranking.lm_scale * (weight + sum(map(ranking.weight, stands_for)))
            fixed, guess = result.totals / ranking.unit, _guess(result.terms)
            tasks.append(Task(result.graph, word, fixed, weight / ranking.unit, guess))
        first, *others = self.model.models.values()
        model = Retokenised(self.model if others else first, self.spell)
        return [
            replace(
                result,
                graph=expansion.graph,
                origin=result.origin[expansion.origin],
                terms=result.terms.take(expansion.origin).plus(**{name: expansion.logprob}),
                over_budget=result.over_budget or expansion.over_budget,
            )
            for result, expansion in zip(
                results, expand(tasks, model, list(index), beam), strict=True
            )
        ]


class OldLm(ModelTerm):
    """What the first pass paid to the LM that it was decoded with."""

    def __init__(self, model: LanguageModel, new: Speller | None) -> None:
        super().__init__(model)
        self.spell = lru_cache(maxsize=1 << 18)(partial(old_lm_tokens, self.speller, new))
        self._is_closed = not any(
            getattr(part, "has_unknown", True) for part in Mixture.of(model).models.values()
        )

    def never_priced(self, label: str) -> bool:
        """A model with no <unk> cannot have been what priced a word that it lacks."""
        return self._is_closed and not self.speller.can_score(label)


def _guess(terms: Terms) -> Floats:
    guess = _GUESSED_LOGPROB * terms.words
    if "frequency" in terms:
        guess = terms["frequency"] + _GUESSED_GAIN * terms.words
    for name in ("old_lm", "new_lm"):
        guess = np.where(terms[name] != 0, terms[name], guess)
    return guess
