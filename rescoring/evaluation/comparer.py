"""Compares texts with references, in words or in characters."""

import logging
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from lmspn.arrays import Floats, Ints, flatten, ranges, starts_of
from lmspn.text.words import units
from rescoring.data.graph import Graph
from rescoring.evaluation.alignment import Errors, closest_path, count_errors, partners
from rescoring.evaluation.normalisation import NORMALISERS, abbreviations, unquoted
from rescoring.evaluation.transcripts import OMITTED, Alternatives, Text

log = logging.getLogger(__name__)

Pair = tuple[str | None, str | None]  # a reference's unit and a hypothesis's; None for a gap


class Comparer:
    def __init__(
        self, cer: bool, references: Iterable[Sequence[str]], normaliser: str | None = None
    ) -> None:
        self._cer = cer
        self._abbreviations = set() if cer else abbreviations(references)
        self._index: dict[str, int] = {}
        self._numbers_of = lru_cache(maxsize=None)(self._look_up)
        self._told = False
        self._normalised = NORMALISERS[normaliser]() if normaliser else None

    def _split(self, label: str) -> list[str]:
        if self._normalised:
            return list(label) if self._cer else [label]
        return [
            f"{unit}." if unit in self._abbreviations and f"{unit}." in label.casefold() else unit
            for unit in units(label, self._cer)
        ]

    def _look_up(self, label: str) -> tuple[int, ...]:
        found = self._split(label)
        if not self._told and label[-1:] in tuple(".,?!") and found and found[-1][-1] != label[-1]:
            self._told = True
            log.info("error rates ignore case and punctuation, as in %r", label)
        return tuple(self._index.setdefault(unit, len(self._index) + 1) for unit in found)

    def numbers(self, labels: Iterable[str]) -> list[int]:
        """A number for each word or character, equal for those that count as the same."""
        return list(
            chain.from_iterable(map(self._numbers_of, (self._normalised or unquoted)(list(labels))))
        )

    def _units(self, labels: Sequence[str]) -> list[str]:
        """One label for each number, spelt as it was given if it is one unit already."""
        return [
            unit
            for label in unquoted(labels)
            for unit in ([label] if len(self._numbers_of(label)) == 1 else self._split(label))
        ]

    def resolved(self, reference: Text, hypothesis: Sequence[str]) -> list[str]:
        """Of a reference's alternatives, those closest to the hypothesis."""
        if not isinstance(reference, Alternatives):
            return reference
        labels, arcs = reference.labels, np.arange(len(reference.labels))
        path = self.closest(reference.graph, labels, arcs, np.zeros(len(arcs)), hypothesis)
        return [labels[a] for a in path if labels[a] == OMITTED or self._numbers_of(labels[a])]

    def errors(self, reference: Text, hypothesis: Sequence[str]) -> Errors:
        words = self.resolved(reference, hypothesis)
        errors = count_errors(self.numbers(words), self.numbers(hypothesis))
        # As with sclite -D, an optional word that was left out counts as a correct one.
        return errors._replace(words=errors.words + words.count(OMITTED))

    def pairs(self, reference: Text, hypothesis: Sequence[str]) -> list[Pair]:
        """The alignment that `errors` counts, in the spellings that are compared."""
        sides = self.resolved(reference, hypothesis), hypothesis
        said, heard = (
            [u for w in (self._normalised or unquoted)(side) for u in self._split(w)]
            for side in sides
        )
        pairs: list[Pair] = []
        used = 0
        for unit, place in zip(said, partners(*map(self.numbers, sides)).tolist(), strict=True):
            if place >= 0:
                pairs += [(None, extra) for extra in heard[used:place]]
                used = place + 1
            pairs.append((unit, heard[place] if place >= 0 else None))
        return pairs + [(None, extra) for extra in heard[used:]]

    def wrong(self, reference: list[str], hypothesis: list[str]) -> list[set[int]]:
        """For each of the two, the places of the words that hold an error."""
        pairs, found = self.pairs(reference, hypothesis), []
        for side, words in enumerate((reference, hypothesis)):
            places = [n for n, word in enumerate(unquoted(words)) for _ in self._numbers_of(word)]
            own = (pair for pair in pairs if pair[side] is not None)
            found.append({n for n, pair in zip(places, own, strict=True) if pair[0] != pair[1]})
        return found

    def cut(self, reference: Text, segments: Sequence[Sequence[str]]) -> list[list[str]]:
        """A recording's reference in one piece for each segment, so that their errors add up."""
        heard = [self.numbers(words) for words in segments]
        words = self.resolved(reference, list(chain.from_iterable(segments)))
        said = self._units(words)
        places = partners(self.numbers(said), list(chain.from_iterable(heard)))
        # A deleted word goes with the word before it.
        ends = np.searchsorted(np.maximum.accumulate(places), np.cumsum(list(map(len, heard))))
        pieces = [said[start:end] for start, end in pairwise([0, *ends[:-1], len(said)])]
        pieces[0] += [OMITTED] * words.count(OMITTED)
        return pieces

    def closest(
        self, graph: Graph, labels: list[str], label: Ints, scores: Floats, target: Sequence[str]
    ) -> Ints:
        """The arcs of the path with the fewest errors. Arc a says labels[label[a]]."""
        numbers, lengths = flatten(
            [(-1,) if text == OMITTED else self._numbers_of(text) or (0,) for text in labels]
        )
        word = numbers[ranges(starts_of(lengths)[label], lengths[label])]
        graph, origin, order = _as_chains(graph, lengths[label])
        shares = (scores / lengths[label])[origin]
        path, _ = closest_path(graph, word[order], shares, self.numbers(target))
        return np.unique(origin[path])


def _as_chains(graph: Graph, lengths: Ints) -> tuple[Graph, Ints, Ints]:
    """Each arc as a chain of so many: (the graph, each link's arc, its place among all links)."""
    arc = np.repeat(np.arange(len(lengths)), lengths)
    if len(arc) == len(lengths):
        return graph, arc, arc
    dst = graph.nodes + np.arange(len(arc))
    src = dst - 1
    src[starts_of(lengths)], dst[np.cumsum(lengths) - 1] = graph.src, graph.dst
    result = Graph(graph.nodes + len(arc), src, dst).sorted(0, graph.nodes - 1)
    assert result is not None
    return result[0], arc[result[2]], result[2]
