"""Compares texts with references, in words or in characters."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, pairwise

import numpy as np

from lmspn.arrays import Floats, Ints, flatten, ranges, starts_of
from lmspn.errors import LmspnError
from lmspn.text.words import is_unspaced, units
from rescoring.data.graph import Graph
from rescoring.evaluation.alignment import Errors, count_errors, oracle_path, partners
from rescoring.evaluation.normalisation import abbreviations, normaliser_named, said
from rescoring.evaluation.notation import OMITTED, Alternatives, Text

_SAMPLE = 1000  # references that show which script they are in

Pair = tuple[str | None, str | None]  # a reference's unit and a hypothesis's; None for a gap


class Comparer:
    """A normaliser rewrites whole texts, so it counts only for `errors` and `pairs`."""

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        cer: bool,
        case_sensitive: bool,
        normaliser: str | None,
    ) -> None:
        if normaliser and case_sensitive:
            raise LmspnError("the normaliser drops letter case. Leave out --case-sensitive.")
        sample = references[:: 1 + len(references) // _SAMPLE]
        self.cer = cer or is_unspaced("".join(chain(*sample)))
        self._case_sensitive = case_sensitive
        self._normalise = normaliser_named(normaliser) if normaliser else None
        self._abbreviations = set() if self.cer else abbreviations(references)
        self._index: dict[str, int] = {}
        self._split = cache(self._units_of)
        self._numbers_of = cache(lambda label: self._numbered(self._split(label)))

    def _units_of(self, label: str) -> list[str]:
        return [
            f"{unit}."
            if unit.casefold() in self._abbreviations and f"{unit}.".casefold() in label.casefold()
            else unit
            for unit in units(label, self.cer, self._case_sensitive)
        ]

    def _numbered(self, units: Iterable[str]) -> tuple[int, ...]:
        return tuple(self._index.setdefault(unit, len(self._index) + 1) for unit in units)

    def numbers(self, labels: Sequence[str]) -> list[int]:
        """A number for each word or character, equal for those that count as the same."""
        return list(chain.from_iterable(map(self._numbers_of, said(labels))))

    def _counted(self, labels: Sequence[str]) -> list[str]:
        if not self._normalise:
            return list(chain.from_iterable(map(self._split, said(labels))))
        words = self._normalise(" ".join(labels)).split()
        return list("".join(words)) if self.cer else words

    def _units(self, labels: Sequence[str]) -> list[str]:
        """One label for each number, spelt as it was given if it is one unit already."""
        return [
            unit
            for label in said(labels)
            for unit in ([label] if len(self._split(label)) == 1 else self._split(label))
        ]

    def resolved(self, text: Text, other: Sequence[str]) -> list[str]:
        """Of a text's alternatives, those closest to the other text."""
        if not isinstance(text, Alternatives):
            return text
        labels, arcs = text.labels, np.arange(len(text.labels))
        path = self.closest(text.graph, labels, arcs, np.zeros(len(arcs)), other)
        return [labels[a] for a in path if labels[a] == OMITTED or self._split(labels[a])]

    def settled(self, reference: Text, hypothesis: Text) -> tuple[list[str], list[str]]:
        """Where both have alternatives, each in turn takes those closest to the other's."""
        words = reference.labels if isinstance(reference, Alternatives) else reference
        for _ in range(2 if isinstance(hypothesis, Alternatives) else 1):
            hyp = self.resolved(hypothesis, words)
            words = self.resolved(reference, hyp)
        return words, hyp

    def errors(self, reference: Text, hypothesis: Sequence[str]) -> Errors:
        sides = self.resolved(reference, hypothesis), hypothesis
        errors = count_errors(
            *(
                self._numbered(self._counted(s)) if self._normalise else self.numbers(s)
                for s in sides
            )
        )
        # As with sclite -D, an optional word that was left out counts as a correct one.
        return errors._replace(words=errors.words + sum(side.count(OMITTED) for side in sides))

    def pairs(self, reference: Text, hypothesis: Sequence[str]) -> list[Pair]:
        """The alignment that `errors` counts, in the spellings that are compared."""
        ref, hyp = map(self._counted, (self.resolved(reference, hypothesis), hypothesis))
        places = partners(self._numbered(ref), self._numbered(hyp)).tolist()
        pairs: list[Pair] = []
        used = 0
        for unit, place in zip(ref, places, strict=True):
            if place >= 0:
                pairs += [(None, extra) for extra in hyp[used:place]]
                used = place + 1
            pairs.append((unit, hyp[place] if place >= 0 else None))
        return pairs + [(None, extra) for extra in hyp[used:]]

    def wrong(self, reference: list[str], hypothesis: list[str]) -> list[set[int]]:
        """For each of the two, the places of the words that hold an error."""
        pairs, found = self.pairs(reference, hypothesis), []
        for side, words in enumerate((reference, hypothesis)):
            places = [n for n, word in enumerate(said(words)) for _ in self._split(word)]
            present = (pair for pair in pairs if pair[side] is not None)
            found.append({n for n, pair in zip(places, present, strict=True) if pair[0] != pair[1]})
        return found

    def cut(self, reference: Text, segments: Sequence[Sequence[str]]) -> list[list[str]]:
        """A recording's reference in one piece for each segment, so that their errors add up."""
        hyp = [self.numbers(words) for words in segments]
        words = self.resolved(reference, list(chain.from_iterable(segments)))
        ref = self._units(words)
        places = partners(self.numbers(ref), list(chain.from_iterable(hyp)))
        # A deleted word goes with the word before it.
        ends = np.searchsorted(np.maximum.accumulate(places), np.cumsum(list(map(len, hyp))))
        pieces = [ref[start:end] for start, end in pairwise([0, *ends[:-1], len(ref)])]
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
        path, _ = oracle_path(graph, word[order], shares, self.numbers(target))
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
