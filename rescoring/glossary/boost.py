"""Counts the listed names and phrases that a hypothesis holds."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.text.rarity import Rarity
from lmspn.text.words import Words, keys_of, keys_of_all
from rescoring.data.graph import Graph
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import Utterance
from rescoring.features.feature import Batch, Feature, Scope
from rescoring.glossary.entries import Glossaries, Glossary
from rescoring.glossary.languages import rarities_for

BOOST_NATS = 3.0

# Untuned, a match counts from 0 to 1 as its rarity goes from the first of these to the second.
_COMMON, _RARE = 10.5, 12.5
_MAX_ARCS = 20_000_000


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
        return result.on(graph, origin[order]).with_column(name, np.array(scores)[order])


counter_of = lru_cache(maxsize=8)(PhraseCounter)


class Boost(Feature):
    scope = Scope.ARC
    default_nats = BOOST_NATS

    def __init__(self, glossaries: Glossaries, is_untuned: bool) -> None:
        self.glossaries, self._is_untuned = glossaries, is_untuned

    def of_lists(self, batch: Batch) -> Floats:
        pairs = zip(self._counters(batch.lists), batch.lists, strict=True)
        totals = [counter.total(keys_of_all(h)) for counter, x in pairs for h in x.hypotheses]
        return np.array(totals, float)

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        pairs = zip(self._counters([result.input for result in results]), results, strict=True)
        return [counter.expanded(result, name) for counter, result in pairs]

    def counter(self, glossary: Glossary | None, rarity: Rarity | None) -> PhraseCounter:
        return counter_of(glossary, rarity if self._is_untuned else None)

    def _counters(self, utterances: Sequence[Utterance]) -> Iterator[PhraseCounter]:
        glossaries = (self.glossaries.of(u.id, u.place.recording) for u in utterances)
        rarities = rarities_for(utterances) if self._is_untuned else repeat(None)
        return map(counter_of, glossaries, rarities)
