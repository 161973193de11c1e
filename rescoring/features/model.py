"""Features that step through states, as language models do. Each spells words in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from lmspn.arrays import Floats, Ints, flatten, starts_of
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture, mix
from lmspn.ngram.model import NgramModel
from lmspn.retokenised import Retokenised
from lmspn.text.matching import has_both_cases
from lmspn.text.sentences import END, UNSEEN
from rescoring.data.results import RescoredLattice, TokenScores
from rescoring.data.scores import Scores
from rescoring.data.utterance import FirstPass
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.features.spelling import Speller, in_own_conventions
from rescoring.features.words import WordFeature, baseline
from rescoring.search.expansion import MERGE_WORDS, NO_TOKEN, Task, expand, expand_thin

# For pruning, where the input has no LM score: a word's ln P, and what history adds to a unigram's.
_GUESSED_LOGPROB = -5.0
_GUESSED_GAIN = 1.5


class StatefulFeature(Feature):
    """The sum of a model's scores of the tokens that `spell` gives each label."""

    scope = Scope.ARC

    def __init__(self, model: Mixture, spell: Callable[[str], Sequence[str]]) -> None:
        self.model, self.spell = model, spell
        # Nats off a word in another case than the model's, in an utterance that has both cases.
        self.case_cost: Callable[[str], float] = lambda _: 0.0
        self.can_score: Callable[[str], bool] = lambda _: True

    def tokens_of(self, words: Sequence[str]) -> list[str]:
        return list(chain.from_iterable(map(self.spell, words)))

    def token_scores(self, batch: Batch) -> TokenScores:
        if self in batch.tokens:
            return batch.tokens[self]
        sentences, lengths, readers = batch.hypotheses, batch.lengths, None
        spellings = list(map(self.spell, batch.labels[1:]))
        if set(map(len, spellings)) - {1}:
            sentences = list(map(self.tokens_of, sentences))
            lengths = np.array([len(tokens) + 1 for tokens in sentences])
        elif (tokens := list(chain.from_iterable(spellings))) != batch.labels[1:]:
            token_of = dict(zip(batch.labels[1:], tokens, strict=True)).__getitem__
            sentences = [list(map(token_of, words)) for words in sentences]
        if batch.readers and self in batch.readers[0]:
            pairs = zip(batch.readers, batch.counts, strict=True)
            readers = [of_list[self] for of_list, count in pairs for _ in range(count)]
        rows = self.model.logprobs_by_model(sentences, readers)
        if any(map(self.case_cost, batch.labels)):
            counts_case = [has_both_cases(set().union(*n.hypotheses)) for n in batch.lists]
            costs = batch.at_positions(self.case_cost)
            costs *= np.repeat(counts_case, batch.counts).repeat(batch.lengths)
            charged = costs > 0
            rows[:, starts_of(self._token_counts(batch))[charged]] -= costs[charged]
        by_model = dict(zip(self.model.models, rows, strict=True))
        batch.tokens[self] = TokenScores(
            sentences, lengths, by_model, mix(rows, self.model.weights)
        )
        return batch.tokens[self]

    def at_positions(self, batch: Batch, by_token: Floats) -> Floats:
        """Scores of tokens, added up for each word and sentence end."""
        counts = self._token_counts(batch)
        owner = np.repeat(np.arange(len(counts)), counts)
        return np.bincount(owner, by_token, len(counts)).astype(float)

    def _token_counts(self, batch: Batch) -> Ints:
        return batch.at_positions(lambda label: label == END or len(self.spell(label))).astype(int)

    def of_lists(self, batch: Batch) -> Floats:
        tokens = self.token_scores(batch)
        return tokens.sums(tokens.mixed)

    def of_arcs(
        self,
        results: list[RescoredLattice],
        name: str,
        beam: float | None = None,
        stands_for: Sequence[str] = (),
        reader: Mixture | None = None,
    ) -> list[RescoredLattice]:
        """Expand on the model's states. In pruning, it `stands_for` models still to come too."""
        index, tasks = {END: 0}, []
        for result in results:
            lattice, weights = result.input, result.weights
            ids = [
                index.setdefault(label, len(index)) if self.spell(label) else NO_TOKEN
                for label in lattice.labels
            ]
            word = np.where(result.graph.is_final, 0, np.array(ids)[lattice.label[result.origin]])
            weight = weights.lm_scale * sum(weights[model] for model in (name, *stands_for))
            fixed, guess = result.totals / weights.unit, _guess(result.scores)
            mixing = self._mixing(result) if lattice.source.first_pass is FirstPass.CTC else None
            tasks.append(Task(result.graph, word, fixed, weight / weights.unit, guess, mixing))
        mixture = reader or self.model
        first, *others = mixture.models.values()
        if isinstance(first, NgramModel) and not others and all(task.mixing for task in tasks):
            spellings = [(END,), *(tuple(self.spell(label)) for label in list(index)[1:])]
            expansions = expand_thin(tasks, first, spellings, beam)
        else:
            model = Retokenised(mixture if others else first, self.spell)
            expansions = expand(tasks, model, list(index), beam)
        if any(map(self.case_cost, index)):
            for result, expansion in zip(results, expansions, strict=True):
                expansion.logprob[:] -= self._case_costs(result)[expansion.origin]
        return [
            replace(
                result.on(expansion.graph, expansion.origin).with_column(name, expansion.logprob),
                over_budget=result.over_budget or expansion.over_budget,
            )
            for result, expansion in zip(results, expansions, strict=True)
        ]

    def _mixing(self, result: RescoredLattice) -> tuple[Floats, Floats]:
        """With the lexicon, which alone prices a word that the model lacks, by its spelling."""
        lattice, share = result.input, result.input.source.lexicon_share
        is_known = np.array(list(map(self.can_score, lattice.labels)))[lattice.label[result.origin]]
        shares = np.where(is_known, share, 1.0)
        with np.errstate(divide="ignore"):
            return np.log1p(-shares), np.log(shares) + result.scores["first_lm"]

    def _case_costs(self, result: RescoredLattice) -> Floats:
        labels, label = result.labels_in_use()
        if not has_both_cases(labels):
            return np.zeros(len(label))
        return np.array(list(map(self.case_cost, labels)))[label]


class ModelFeature(StatefulFeature):
    is_model = True

    def __init__(self, model: LanguageModel) -> None:
        self.mixture = mixture = Mixture.of(model)
        first, *others = mixture.models.values()
        self.speller = Speller(mixture if others else first)
        super().__init__(in_own_conventions(mixture), self.speller.tokens)
        self.spellers = {
            n: Speller(m) if others else self.speller for n, m in mixture.models.items()
        }
        self.case_cost = lru_cache(maxsize=1 << 18)(
            lambda label: max(speller.case_cost(label) for speller in self.spellers.values())
        )
        self.can_score = lru_cache(maxsize=1 << 18)(self.speller.can_score)
        self.frequency = WordFeature(self._frequencies)
        self.companions = {
            "baseline": baseline(self.frequency, self.speller),
            "n_oov": WordFeature.each(self.speller.is_oov),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.mixture,)

    def word_scores(self, words: list[str]) -> dict[str, Floats]:
        """Each model's ln P of each word of a sentence, and of its end."""
        batch = Batch.of_texts([" ".join(words)])
        by_model = self.token_scores(batch).by_model
        return {name: self.at_positions(batch, row) for name, row in by_model.items()}

    def bounded(self) -> "ModelFeature | None":
        """Of its models with a bounded context, if it has any."""
        if all(model.context is None for model in self.mixture.models.values()):
            return None
        return ModelFeature(self.mixture.only(lambda model: model.context is not None))

    def fingerprints(self, probes: Sequence[str]) -> dict[str, Floats]:
        """Each model's score of each text."""
        tokens = self.token_scores(Batch.of_texts(probes))
        return {name: tokens.sums(row) for name, row in tokens.by_model.items()}

    def fingerprint(self, probes: Sequence[str]) -> Floats:
        return np.sum(list(self.fingerprints(probes).values()), axis=0)

    def _frequencies(self, labels: Sequence[str]) -> Floats:
        """Unigram log probabilities. A model that has none is asked after unknown words."""
        index = {END: 0}
        spelt = map(self.spell, labels)
        ids, lengths = flatten([[index.setdefault(t, len(index)) for t in s] for s in spelt])
        if (logprobs := self.model.logprobs_without_history(list(index))) is None:
            scorer = self.model.scorer([*index, UNSEEN])
            state = np.array([scorer.start()], np.int32)
            for _ in range(MERGE_WORDS):
                state = scorer.advance(state, np.array([len(index)], np.int32))
            logprobs = scorer.logprob(state.repeat(len(index)), np.arange(len(index), dtype="i4"))
        owner = np.repeat(np.arange(len(labels)), lengths)
        return np.bincount(owner, logprobs[ids], len(labels)).astype(float)


def _guess(scores: Scores) -> Floats:
    guess = _GUESSED_LOGPROB * scores["n_words"]
    if "frequency" in scores:
        guess = scores["frequency"] + _GUESSED_GAIN * scores["n_words"]
    for name in ("old_lm", "new_lm"):
        guess = np.where(scores[name] != 0, scores[name], guess)
    return guess
