"""Counts the listed names and phrases that a hypothesis holds."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np

from lmspn.arrays import Floats, Ints
from lmspn.lm import LanguageModel, Scorer
from lmspn.mixture import Mixture
from lmspn.text.sentences import END
from lmspn.text.words import Words, keys_of
from rescoring.candidates.glossary import AnyGlossary, Glossaries, Glossary
from rescoring.candidates.glossary_respelling import BOOST_NATS, GlossaryRespeller
from rescoring.candidates.rarity import Rarity, rarities_for
from rescoring.data.ranking import Ranking
from rescoring.data.results import Rescored, RescoredLattice
from rescoring.data.utterance import Utterance
from rescoring.terms.model import StateTerm
from rescoring.terms.term import Batch, Scope, Term

Phrases = AnyGlossary

# Untuned, a match counts from 0 to 1 as its rarity goes from the first of these to the second.
_COMMON, _RARE = 10.5, 12.5
_EXAMPLES = 3

log = logging.getLogger(__name__)


class PhraseCounter(LanguageModel):
    """Scores 1 for each phrase that ends at a word. A state is the longest phrase begun.

    With a `rarity`, common words score less or nothing: the recogniser knows them already.
    """

    def __init__(self, glossary: Glossary | None, rarity: Rarity | None = None) -> None:
        self.phrases = glossary.entries.keys() | glossary.with_numbers if glossary else set()
        self._rarity = rarity
        self._words = set(chain.from_iterable(self.phrases))
        self.beginnings = {p[:end] for p in self.phrases for end in range(1, len(p))}
        self.context = max(map(len, self.phrases), default=1) - 1

    def step(self, begun: Words, key: str) -> tuple[Words, float]:
        """(the next state, the score of the phrases that end here)."""
        if key not in self._words:
            return (), 0.0
        state, ended = self._step(begun, key)
        return state, sum(map(self._worth, ended))

    def total(self, keys: Iterable[str]) -> float:
        return sum(map(self._worth, self.matches(keys)))

    def matches(self, keys: Iterable[str]) -> list[Words]:
        begun: Words = ()
        found = []
        for key in keys:
            begun, ended = self._step(begun, key) if key in self._words else ((), [])
            found += ended
        return found

    def _step(self, begun: Words, key: str) -> tuple[Words, list[Words]]:
        endings = [(*begun[start:], key) for start in range(len(begun) + 1)]
        state = next((ending for ending in endings if ending in self.beginnings), ())
        return state, [ending for ending in endings if ending in self.phrases]

    def _worth(self, phrase: Words) -> float:
        if self._rarity is None:
            return 1.0
        share = (self._rarity.of_phrase(phrase) - _COMMON) / (_RARE - _COMMON)
        return min(max(share, 0.0), 1.0) if self._rarity.language else 1.0

    def knows(self, word: str) -> bool:
        return True

    def words(self) -> set[str]:
        return self._words

    def scorer(self, words: Sequence[str]) -> Scorer:
        return _PhraseScorer(self, words)


class _PhraseScorer(Scorer):
    def __init__(self, counter: PhraseCounter, words: Sequence[str]) -> None:
        self._counter, self._words = counter, words
        self._states: list[tuple[str, ...]] = [()]
        self._numbers = {self._states[0]: 0}

    def start(self) -> int:
        return 0

    def advance(self, states: Ints, words: Ints) -> Ints:
        return self._steps(states, words)[0].astype(np.int32)

    def logprob(self, states: Ints, words: Ints) -> Floats:
        return self._steps(states, words)[1]

    def _steps(self, states: Ints, words: Ints) -> Floats:
        size = len(self._words)
        pairs, place = np.unique(states.astype(np.int64) * size + words, return_inverse=True)
        steps = [self._step(*divmod(pair, size)) for pair in pairs.tolist()]
        return np.array(steps, float).reshape(-1, 2)[place].T

    def _step(self, state: int, word: int) -> tuple[int, float]:
        begun, count = self._counter.step(self._states[state], self._words[word])
        if begun not in self._numbers:
            self._numbers[begun] = len(self._states)
            self._states.append(begun)
        return self._numbers[begun], count


_counter = lru_cache(maxsize=8)(PhraseCounter)


class Boost(Term):
    scope = Scope.ARC

    def __init__(self, phrases: Phrases, is_untuned: bool = False) -> None:
        self.glossaries, self._is_untuned = Glossaries(phrases), is_untuned
        self.proposer = GlossaryRespeller(self.glossaries, self._total)

    def __reduce__(self) -> tuple[Any, ...]:
        return Boost, (self.glossaries, self._is_untuned)

    @cached_property
    def counter(self) -> PhraseCounter:
        """For speech that has no id."""
        return PhraseCounter(self.glossaries.of(""))

    def default_weight(self, ranking: Ranking) -> float:
        return ranking.in_nats(BOOST_NATS)

    def untuned(self) -> "Boost":
        return Boost(self.glossaries, is_untuned=True)

    def of_lists(self, batch: Batch) -> Floats:
        counters = self._counters(batch.lists, [nbest.hypotheses[0] for nbest in batch.lists])
        pairs = zip(counters, batch.lists, strict=True)
        totals = [_counter(*key).total(_keys(h)) for key, nbest in pairs for h in nbest.hypotheses]
        return np.array(totals, float)

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        lattices, groups = [result.input for result in results], defaultdict(list)
        for n, key in enumerate(self._counters(lattices, [x.first_pass() for x in lattices])):
            groups[key].append(n)
        scored = {}
        for key, numbers in groups.items():
            term = StateTerm(Mixture.of(_counter(*key)), _spell)
            own = term.of_arcs([results[n] for n in numbers], name)
            scored.update(zip(numbers, own, strict=True))
        return [scored[n] for n in range(len(results))]

    def _counters(
        self, utterances: Sequence[Utterance], texts: Sequence[Sequence[str]]
    ) -> list[tuple[Glossary | None, Rarity | None]]:
        glossaries = [self.glossaries.of(u.id, u.place.recording) for u in utterances]
        if not self._is_untuned:
            return [(glossary, None) for glossary in glossaries]
        return list(zip(glossaries, rarities_for(list(map(_keys, texts))), strict=True))

    def _total(self, glossary: Glossary, rarity: Rarity, keys: Words) -> float:
        return _counter(glossary, rarity if self._is_untuned else None).total(keys)


class Usage:
    """Which entries one run's transcripts hold."""

    def __init__(self, boost: Boost) -> None:
        self._glossaries = boost.glossaries
        self._found: dict[Glossary, set[Words]] = {}
        self._without: list[str] = []  # ids

    def add(self, result: Rescored) -> None:
        if glossary := self._glossaries.of(result.id, result.input.place.recording):
            matches = _counter(glossary, None).matches(_keys(result.best()))
            self._found.setdefault(glossary, set()).update(matches)
        else:
            self._without.append(result.id)

    def report(self) -> None:
        glossaries = self._glossaries.by_id.values()
        unfound = [
            text
            for glossary in glossaries
            for keys, text in glossary.entries.items()
            if keys not in self._found.get(glossary, ())
        ]
        read = sum(len(glossary.entries) for glossary in glossaries)
        examples = ", ".join([*unfound[:_EXAMPLES], *["..."] * (len(unfound) > _EXAMPLES)])
        log.info(
            "glossary: %s entries read, %s used, %s never found%s",
            *(f"{count:,}" for count in (read, read - len(unfound), len(unfound))),
            f" ({examples})" if unfound else "",
        )
        if self._without:
            log.warning(
                "%s utterances have no glossary, such as %s. Name each after its recording or "
                "utterance, as ID.txt",
                f"{len(self._without):,}",
                self._without[0],
            )


def _keys(labels: Sequence[str]) -> Words:
    return tuple(chain.from_iterable(map(keys_of, labels)))


def _spell(label: str) -> tuple[str, ...]:
    return (END,) if label == END else keys_of(label)
