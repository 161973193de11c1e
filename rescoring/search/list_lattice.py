"""A list as a lattice with more paths, and the best of those as a longer list."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Floats, Ints
from lmspn.text.sentences import END
from lmspn.text.words import NO_WORD, Words, parts_of
from rescoring.data.edits import Edit, Suggestions
from rescoring.data.graph import Graph
from rescoring.data.results import OTHER_HYPOTHESIS, Change, RescoredLattice, Widened
from rescoring.data.scores import Scores
from rescoring.data.utterance import Lattice, NBest
from rescoring.data.weights import WeightVector

# Each source of candidates, with the columns that its offers fill. The first counts its uses; with
# no weight there, the source is off. OTHER_HYPOTHESIS joins pieces of different hypotheses.
Sources = Mapping[str, tuple[str, ...]]

MAX_HYPOTHESES = 50  # of a list, that the lattice is made from


class Link(NamedTuple):
    """Some words between two nodes."""

    src: int
    dst: int
    words: Words
    heard: Words  # the hypothesis's words that they stand for
    choices: tuple[int, ...] = ()  # the slots' choices whose scores it carries
    source: str = OTHER_HYPOTHESIS
    values: tuple[float, ...] = ()  # of the source's columns


def joined(links: Sequence[Link]) -> Link:
    heard = tuple(word for link in links for word in link.heard)
    choices = tuple(choice for link in links for choice in link.choices)
    return Link(links[0].src, links[-1].dst, heard, heard, choices)


def aligned(nbest: NBest) -> tuple[list[int], list[list[Words]]]:
    """A list as a confusion network: (the rows that are used, each one's words in each slot).

    They are cut at the words that all share, which are the odd slots.
    """
    possible = np.flatnonzero(np.isfinite(nbest.acoustic + nbest.lm))
    rows = possible[:MAX_HYPOTHESES].tolist() or [0]
    hypotheses, places = [tuple(nbest.hypotheses[row]) for row in rows], []
    for words in hypotheses:
        blocks = Levenshtein.editops(hypotheses[0], words).as_matching_blocks()
        places.append({b.a + n: b.b + n for b in blocks for n in range(b.size)})
    shared = sorted(set(places[0]).intersection(*places))
    pieces = []
    for words, place in zip(hypotheses, places, strict=True):
        cuts = [0, *(place[n] + side for n in shared for side in (0, 1)), len(words)]
        pieces.append([words[begin:end] for begin, end in pairwise(cuts)])
    return rows, [list(slot) for slot in zip(*pieces, strict=True)]


class ListLattice:
    def __init__(
        self, nbest: NBest, listed: Scores, weights: WeightVector, sources: Sources
    ) -> None:
        """`listed` has the hypotheses' scores that no model can give."""
        self.nbest, self.weights, self._listed, self._sources = nbest, weights, listed, sources
        self._names = [*listed, *chain.from_iterable(sources.values())]
        self._matrix = np.array(list(listed.values())).T  # [hypotheses, listed features]
        rows, slots = aligned(nbest)
        self._row_of = {tuple(nbest.hypotheses[row]): row for row in reversed(rows)}
        varied = [n for n, slot in enumerate(slots) if slot.count(slot[0]) < len(slot)]
        recombines = self.is_on(OTHER_HYPOTHESIS)
        self.has_new_paths = recombines and len(varied) > 1
        if varied and not recombines:
            middle = slice(varied[0], varied[-1] + 1)
            slots[middle] = [[sum(pieces, ()) for pieces in zip(*slots[middle], strict=True)]]

        self.suggested: list[Edit] = []  # of the first hypothesis
        self._nodes = 1
        self._links: list[Link] = []
        self._offers: dict[Link, tuple[float, ...]] = {}
        self._makers: list[list[bool]] = []  # of each choice but the first's: which rows make it
        self.paths: dict[int, list[Link]] = {row: [] for row in rows}  # of the hypotheses
        for slot in filter(any, slots):
            self._add_slot(slot)

    def _add_slot(self, slot: list[Words]) -> None:
        begin, choices = self._nodes - 1, list(dict.fromkeys(slot))
        end = begin + 1 + sum(max(len(words) - 1, 0) for words in choices)
        for words in choices:
            inner = range(self._nodes, self._nodes + max(len(words) - 1, 0))
            self._nodes += len(inner)
            links = [
                Link(src, dst, words[n : n + 1], words[n : n + 1])
                for n, (src, dst) in enumerate(pairwise([begin, *inner, end]))
            ]
            if words != slot[0]:
                links[0] = links[0]._replace(choices=(len(self._makers),))
                self._makers.append([other == words for other in slot])
            self._links += links
            for path, other in zip(self.paths.values(), slot, strict=True):
                if other == words:
                    path += links
        self._nodes += 1

    def is_on(self, source: str) -> bool:
        return source in self._sources and bool(self.weights[self._sources[source][0]])

    def listed_totals(self) -> Floats:
        """Of the hypotheses, before any model has scored, in nats."""
        return self.weights.total(self._listed) / self.weights.unit

    def spans(self, goes_on: Callable[[str], bool]) -> Iterator[tuple[Link, str]]:
        """Each word of any path, and each run that it begins, with the plain words as a phrase.

        A run grows by another word while `goes_on` holds for its phrase.
        """

        def grown(span: Link, phrase: str) -> Iterator[tuple[Link, str]]:
            for link in self._leaving[span.dst]:
                longer = joined([span, link])
                if link.words:
                    yield from begun(longer, f"{phrase} {parts_of(link.words[0])[1]}")
                else:
                    yield from grown(longer, phrase)

        def begun(span: Link, phrase: str) -> Iterator[tuple[Link, str]]:
            yield span, phrase
            if goes_on(phrase):
                yield from grown(span, phrase)

        for link in self._links:
            if link.words:
                yield from begun(link, parts_of(link.words[0])[1])

    def neighbours(self, span: Link) -> tuple[str, str]:
        """The likeliest plain words before and after it; END at an edge."""
        return self._neighbours[0][span.src], self._neighbours[1][span.dst]

    def offer(self, span: Link, words: Words, source: str, values: tuple[float, ...]) -> None:
        """`values` are those of the source's columns. An offer made twice counts once."""
        self._offers.setdefault(span._replace(words=words, source=source), values)
        self.has_new_paths = True

    @cached_property
    def _leaving(self) -> list[list[Link]]:
        leaving: list[list[Link]] = [[] for _ in range(self._nodes)]
        for link in self._links:
            leaving[link.src].append(link)
        return leaving

    @cached_property
    def _neighbours(self) -> tuple[list[str], list[str]]:
        left, right = [END] * self._nodes, [END] * self._nodes
        for link in sorted(self._links, key=lambda link: -link.dst)[::-1]:  # the first's last
            left[link.dst] = parts_of(link.words[0])[1] if link.words else left[link.src]
        for node in reversed(range(self._nodes - 1)):
            link = self._leaving[node][0]
            right[node] = parts_of(link.words[0])[1] if link.words else right[link.dst]
        return left, right

    def lattice(self) -> RescoredLattice:
        """A link's first arc has its scores."""
        offers = (link._replace(values=values) for link, values in self._offers.items())
        self._searched = links = [*self._links, *offers, Link(self._nodes - 1, self._nodes, (), ())]
        index, arcs, nodes = {NO_WORD: 0}, [], self._nodes + 1
        for number, link in enumerate(links):
            inner = range(nodes, nodes := nodes + max(len(link.words) - 1, 0))
            for n, pair in enumerate(pairwise([link.src, *inner, link.dst])):
                label = index.setdefault(link.words[n] if link.words else NO_WORD, len(index))
                arcs.append((*pair, label, -1 if n else number))
        src, dst, label_of, link_of = np.array(arcs, np.int32).T
        found = Graph(nodes, src.copy(), dst.copy()).sorted(0, self._nodes)
        assert found is not None
        graph, _, order = found
        self._link_of = link_of[order]
        self._values = self._scores_of(links)
        scores = Scores(zip(self._names, self._values[self._link_of].T, strict=True))
        nbest = self.nbest
        lattice = Lattice(
            nbest.id,
            nbest.source,
            graph,
            list(index),
            label_of[order],
            scores["acoustic"],
            scores["first_lm"],
            place=nbest.place,
        )
        result = RescoredLattice.of(lattice, self.weights)
        result.scores.update(scores)
        return result

    def _scores_of(self, links: list[Link]) -> Floats:
        """[links and a last row of 0, features]. The last link ends the sentence."""
        values, listed = np.zeros((len(links) + 1, len(self._names))), len(self._listed)
        known = np.nan_to_num(self._matrix[list(self.paths)], neginf=0)
        values[-2, :listed] = known[0]
        # Each choice's part of the listed scores, by least squares, counted from the first's.
        parts = np.zeros((0, listed))
        if self._makers:
            parts = np.linalg.lstsq(np.array(self._makers, float).T, known - known[0], None)[0]
        for row, link in zip(values, links, strict=False):
            for choice in link.choices:
                row[:listed] += parts[choice]
            if link.values:
                place = self._column_of(link.source)
                row[place : place + len(link.values)] = link.values
        return values

    def _column_of(self, source: str) -> int:
        return self._names.index(self._sources[source][0])

    def widened(self, paths: Sequence[Ints]) -> Widened:
        """The list, and after it those of these paths (of the lattice's arcs) that are new."""
        nbest, count, names = self.nbest, len(self._listed), self._names
        hypotheses, traces = list(nbest.hypotheses), []
        rows: list[Floats] = [np.pad(self._matrix, ((0, 0), (0, len(names) - count)))]
        for path in paths:
            numbers = self._link_of[path]
            links = [self._searched[number] for number in numbers[:-1].tolist() if number >= 0]
            row = self._row_of.get(tuple(word for link in links for word in link.heard))
            if row is not None and not any(link.values for link in links):
                continue
            values = self._values[numbers].sum(0)
            if row is None:
                values[self._column_of(OTHER_HYPOTHESIS)] = 1
            else:  # a listed hypothesis keeps its own scores
                values[:count] = self._matrix[row]
            rows.append(values[None])
            hypotheses.append([word for link in links for word in link.words])
            traces.append(links)
        scores = Scores(zip(names, np.concatenate(rows).T, strict=True))
        changes = partial(_changes, nbest.hypotheses, traces)
        return Widened(
            nbest.id,
            nbest.source,
            hypotheses,
            scores["acoustic"],
            scores["first_lm"],
            place=nbest.place,
            timed=nbest.timed,
            markup=nbest.markup,
            original=nbest.original,
            pooled=nbest.pooled,
            scores=scores,
            weights=self.weights,
            listed=len(nbest.hypotheses),
            changes_of=changes,
            suggestions=Suggestions(nbest.hypotheses[0], self.suggested),
        )


def _changes(listed: list[list[str]], traces: list[list[Link]], row: int) -> list[Change]:
    """From the first hypothesis to the words heard, and from those to the row's words."""
    if row < len(listed):
        links = [Link(0, 0, (word,), (word,)) for word in listed[row]]
    else:
        links = traces[row - len(listed)]
    if [word for link in links for word in link.words] == listed[0]:  # they undo each other
        return []
    heard: list[str] = []
    changes, start, places = [], 0, []
    for link in links:
        if link.values:
            changes.append(Change(start, " ".join(link.heard), " ".join(link.words), link.source))
        heard += link.heard
        places += [start + min(n, len(link.words)) for n in range(len(link.heard))]
        start += len(link.words)
    for tag, begin, end, low, high in Levenshtein.opcodes(listed[0], heard).as_list():
        if tag != "equal":
            before, after = " ".join(listed[0][begin:end]), " ".join(heard[low:high])
            changes.append(Change([*places, start][low], before, after, OTHER_HYPOTHESIS))
    return sorted(changes, key=lambda change: (change.start, change.source != OTHER_HYPOTHESIS))
