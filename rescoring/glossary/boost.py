"""Counts the listed names and phrases that a hypothesis holds."""

import logging
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.text.rarity import Rarity
from lmspn.text.words import Words, keys_of, keys_of_all
from rescoring.data.graph import Graph
from rescoring.data.results import Rescored, RescoredLattice
from rescoring.data.scores import WeightVector
from rescoring.data.utterance import Utterance
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.glossary.entries import AnyGlossary, Glossaries, Glossary
from rescoring.glossary.languages import rarities_for
from rescoring.glossary.respelling import BOOST_NATS, GlossaryRespeller

Phrases = AnyGlossary

# Untuned, a match counts from 0 to 1 as its rarity goes from the first of these to the second.
_COMMON, _RARE = 10.5, 12.5
_EXAMPLES = 3
_MAX_ARCS = 20_000_000

log = logging.getLogger(__name__)


class PhraseCounter:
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

    def expanded(self, result: RescoredLattice, name: str) -> RescoredLattice:
        """With a node for each phrase begun there, and the scores as a column.

        The models' search goes level by level, which is slow on an hour's single path.
        """
        graph, lattice = result.graph, result.input
        nodes: list[dict[Words, int]] = [{} for _ in range(graph.nodes)]
        nodes[0][()], nodes[-1][()], count = 0, 1, 2
        keys, arcs, scores = list(map(keys_of, lattice.labels)), array("i"), array("d")
        columns = (graph.src, graph.dst, lattice.label[result.origin])
        for arc, (src, dst, label) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            for begun, node in nodes[src].items():
                total = 0.0
                for key in keys[label]:
                    begun, score = self.step(begun, key)
                    total += score
                after = nodes[dst].setdefault(begun if dst < graph.nodes - 1 else (), count)
                count += after == count
                arcs.extend((node, after, arc))
                scores.append(total)
            if len(scores) > _MAX_ARCS:
                raise LmspnError(
                    f"{lattice.id}: the glossary's phrases need over {_MAX_ARCS:,} arcs. Prune the "
                    "lattice first."
                )
        sources, targets, origin = np.array(arcs, np.int32).reshape(-1, 3).T.copy()
        found = Graph(count, sources, targets).sorted(0, 1)
        assert found is not None
        graph, _, order = found
        terms = result.terms.take(origin[order]).plus(**{name: np.array(scores)[order]})
        return replace(result, graph=graph, origin=result.origin[origin[order]], terms=terms)


_counter = lru_cache(maxsize=8)(PhraseCounter)


class Boost(Feature):
    scope = Scope.ARC

    def __init__(self, phrases: Phrases, is_untuned: bool = False) -> None:
        self.glossaries, self._is_untuned = Glossaries(phrases), is_untuned
        self.proposer = GlossaryRespeller(self.glossaries, self._total)

    def __reduce__(self) -> tuple[Any, ...]:
        return Boost, (self.glossaries, self._is_untuned)

    @cached_property
    def counter(self) -> PhraseCounter:
        """For speech that has no id."""
        if not (glossary := self.glossaries.of("")):
            raise LmspnError("a decoder knows no ids. Give it one glossary for all speech.")
        return PhraseCounter(glossary)

    def default_weight(self, ranking: WeightVector) -> float:
        return ranking.in_nats(BOOST_NATS)

    def untuned(self) -> "Boost":
        return Boost(self.glossaries, is_untuned=True)

    def of_lists(self, batch: Batch) -> Floats:
        counters = self._counters(batch.lists)
        pairs = zip(counters, batch.lists, strict=True)
        totals = [
            _counter(*key).total(keys_of_all(h)) for key, nbest in pairs for h in nbest.hypotheses
        ]
        return np.array(totals, float)

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        counters = self._counters([result.input for result in results])
        return [_counter(*key).expanded(r, name) for key, r in zip(counters, results, strict=True)]

    def _counters(
        self, utterances: Sequence[Utterance]
    ) -> list[tuple[Glossary | None, Rarity | None]]:
        glossaries = [self.glossaries.of(u.id, u.place.recording) for u in utterances]
        if not self._is_untuned:
            return [(glossary, None) for glossary in glossaries]
        return list(zip(glossaries, rarities_for(utterances), strict=True))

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
            keys, found = keys_of_all(result.best()), self._found.setdefault(glossary, set())
            for words in (keys, [key.removesuffix("'s") for key in keys]):
                found.update(_counter(glossary, None).matches(words))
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
            "glossary entries: %s read, %s used, %s never found%s",
            *(f"{count:,}" for count in (read, read - len(unfound), len(unfound))),
            f" ({examples})" if unfound else "",
        )
        if self._without:
            log.warning(
                "utterances with no glossary: %s, such as %s. Name each glossary after its "
                "recording or utterance, as ID.txt",
                f"{len(self._without):,}",
                self._without[0],
            )
