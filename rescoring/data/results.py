"""Rescored lists and lattices."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats, Ints, flatten, starts_of
from lmspn.text.words import NO_WORD
from rescoring._native import best_paths
from rescoring.data.edits import Suggestions
from rescoring.data.graph import Graph
from rescoring.data.scores import Scores
from rescoring.data.timing import stretches
from rescoring.data.utterance import Lattice, NBest
from rescoring.data.weights import WeightVector

OTHER_HYPOTHESIS = "hypothesis"

_IMPOSSIBLE = -1e20  # in a lattice, where an arc of -inf would be no arc


class Hypothesis(NamedTuple):
    text: str
    score: float  # acoustic + lm_scale * (lm - word_penalty * n_words)


class Change(NamedTuple):
    """A difference from the first pass's choice."""

    start: int  # among the new words
    before: str
    after: str
    source: str  # OTHER_HYPOTHESIS, or a plugin's source of candidates


@dataclass(frozen=True)
class Widened(NBest):
    """A list, followed by new candidates."""

    scores: Scores = field(kw_only=True)  # those that only the list could give
    weights: WeightVector = field(kw_only=True)  # that the candidates were sought with
    listed: int = field(kw_only=True)  # how many hypotheses the list had
    changes_of: Callable[[int], list[Change]] = field(kw_only=True)
    suggestions: Suggestions = field(kw_only=True)


@dataclass(frozen=True)
class TokenScores:
    """ln P of each token of each hypothesis, and of its sentence end."""

    sentences: list[list[str]]
    lengths: Ints
    by_model: dict[str, Floats]
    mixed: Floats

    def sums(self, logprobs: Floats) -> Floats:
        return np.add.reduceat(logprobs, starts_of(self.lengths))

    def split(self, counts: Ints) -> list["TokenScores"]:
        """Into runs of so many hypotheses."""
        if len(counts) == 1:
            return [self]
        rows = [0, *np.cumsum(counts).tolist()]
        tokens = np.append(0, np.cumsum(self.lengths))[rows].tolist()
        return [
            TokenScores(
                self.sentences[first:last],
                self.lengths[first:last],
                {name: scores[begin:end] for name, scores in self.by_model.items()},
                self.mixed[begin:end],
            )
            for (first, last), (begin, end) in zip(pairwise(rows), pairwise(tokens), strict=True)
        ]


@dataclass(frozen=True)
class RescoredList:
    input: NBest
    scores: Scores
    weights: WeightVector
    keep_first_pass: bool = False
    tokens: TokenScores | None = None
    lattice: "RescoredLattice | None" = None  # whose best path is the first hypothesis

    @cached_property
    def totals(self) -> Floats:
        return self.weights.total(self.scores)

    @cached_property
    def order(self) -> list[int]:
        """Indices of the hypotheses, best first. Ties keep the input's order."""
        if self.keep_first_pass:
            return list(range(len(self.totals)))
        return (-self.totals).argsort(kind="stable").tolist()

    def best(self) -> list[str]:
        return self.input.hypotheses[self.order[0]]

    @property
    def id(self) -> str:
        return self.input.id

    def nbest(self, count: int) -> list[Hypothesis]:
        texts, rows = self.input.hypotheses, self.order[:count]
        return [Hypothesis(" ".join(texts[row]), float(self.totals[row])) for row in rows]

    def first_pass(self) -> list[str]:
        return self.input.original.words if self.input.original else self.input.hypotheses[0]

    def scores_before_and_after(self) -> Scores:
        return self.scores.take(np.array([0, self.order[0]]))

    def changes(self) -> list[Change]:
        return self.changes_of(self.order[0])

    def changes_of(self, row: int) -> list[Change]:
        nbest = self.input
        own = nbest.changes_of(row) if isinstance(nbest, Widened) else []
        if not nbest.original:
            return own
        (old, source), new = nbest.original, nbest.hypotheses[row]
        sources, changes = {change.start: change.source for change in own}, []
        for is_same, was, now in stretches(old, new):
            if not is_same:
                texts = " ".join(old[was]), " ".join(new[now])
                changes.append(Change(now.start, *texts, sources.get(now.start, source)))
        return changes

    @property
    def suggestions(self) -> Suggestions:
        return self.input.suggestions if isinstance(self.input, Widened) else Suggestions()

    def with_feature(self, name: str, column: Floats) -> "RescoredList":
        return replace(self, scores=self.scores.plus(**{name: column}))

    def each_path(self) -> "RescoredList":
        return self

    def as_lattice(self) -> "RescoredLattice":
        """One path for each possible hypothesis, with its whole score on its sentence end."""
        first, *rest = self.order[:1] if self.keep_first_pass else self.order
        order = np.array([first, *(row for row in rest if self.totals[row] > -np.inf)])
        index = {NO_WORD: 0}
        # An empty hypothesis needs a node of its own too, as a node has one final weight.
        paths = [[*(self.input.hypotheses[row] or [NO_WORD]), NO_WORD] for row in order]
        label, lengths = flatten(
            [[index.setdefault(w, len(index)) for w in path] for path in paths]
        )
        scores = self.scores.take(order).spread(np.cumsum(lengths) - 1, len(label))
        scores["acoustic"] = np.nan_to_num(scores["acoustic"], neginf=_IMPOSSIBLE)
        graph, source = Graph.of_paths(lengths), self.input.source
        lattice = Lattice(
            self.id,
            source,
            graph,
            list(index),
            label,
            scores["acoustic"],
            scores["first_lm"],
            place=self.input.place,
        )
        scores["n_words"] = (lattice.word != 0).astype(float)
        return RescoredLattice(lattice, graph, np.arange(len(label)), scores, self.weights)


@dataclass(frozen=True)
class RescoredLattice:
    input: Lattice
    graph: Graph
    origin: Ints  # the input's arc that each arc copies
    scores: Scores
    weights: WeightVector
    over_budget: bool = False
    sentence_features: tuple[str, ...] = ()  # for whose sake only the best paths are left
    suggestions: Suggestions = field(default=Suggestions())

    @classmethod
    def of(cls, lattice: Lattice, weights: WeightVector) -> "RescoredLattice":
        scores = Scores.of(lattice.acoustic, lattice.lm, (lattice.word != 0).astype(float))
        return cls(lattice, lattice.graph, np.arange(lattice.size), scores, weights)

    @cached_property
    def totals(self) -> Floats:
        return self.weights.total(self.scores)

    @cached_property
    def word(self) -> Ints:
        return self.input.word[self.origin]

    def labels_in_use(self) -> tuple[list[str], Ints]:
        """(those labels, each arc's index into them). An archive's lattices share a long list."""
        used, label = np.unique(self.input.label, return_inverse=True)
        return [self.input.labels[number] for number in used.tolist()], label[self.origin]

    def with_column(self, name: str, by_arc: Floats) -> "RescoredLattice":
        return replace(self, scores=self.scores.plus(**{name: by_arc}))

    @cached_property
    def best_path(self) -> Ints:
        return self.paths(self.totals, 1)[0]

    def paths(self, scores: Floats, count: int) -> list[Ints]:
        """The best path of each of the best distinct word sequences."""
        return best_paths(self.graph, scores, self.word, count)

    def best(self) -> list[str]:
        return self.input.words_on(self.origin[self.best_path])

    def first_pass(self) -> list[str]:
        return self.input.first_pass()

    def scores_before_and_after(self) -> Scores:
        """The first pass's path has NaN for its new scores if a beam dropped it, or may have."""
        _, path = self.graph.only(np.isin(self.origin, self.input.first_path))
        scores = self.list_of([path if len(path) else self.best_path, self.best_path]).scores
        if not len(path):
            lattice, arcs = self.input, self.input.first_path
            scores["acoustic"][0], scores["first_lm"][0] = (
                lattice.acoustic[arcs].sum(),
                lattice.lm[arcs].sum(),
            )
            scores["n_words"][0], scores["new_lm"][0] = len(self.first_pass()), np.nan
        if self.input.greedy not in (None, self.input.words_on(self.input.first_path)):
            for column in scores.values():
                column[0] = np.nan
        return scores

    @property
    def id(self) -> str:
        return self.input.id

    def nbest(self, count: int) -> list[Hypothesis]:
        return self.as_list(count).nbest(count) if count > 0 else []

    def as_list(self, count: int) -> RescoredList:
        return self.list_of(self.paths(self.totals, count))

    def list_of(self, paths: list[Ints]) -> RescoredList:
        firsts = starts_of(np.array([len(path) for path in paths]))
        scores = self.scores.take(np.concatenate(paths)).sums(firsts)
        hypotheses = [self.input.words_on(self.origin[path]) for path in paths]
        nbest = NBest(
            self.input.id,
            self.input.source,
            hypotheses,
            scores["acoustic"],
            scores["first_lm"],
            place=self.input.place,
        )
        return RescoredList(nbest, scores, self.weights)

    def as_lattice(self) -> "RescoredLattice":
        return self

    def changes(self) -> list[Change]:
        return []

    def best_paths(self, count: int, sentence_features: tuple[str, ...]) -> "RescoredLattice":
        """Only the best distinct paths, kept apart, so that each can take a score of its own."""
        paths = self.paths(self.totals, count)
        graph = Graph.of_paths(np.array([len(path) for path in paths]))
        return replace(self.on(graph, np.concatenate(paths)), sentence_features=sentence_features)

    def each_path(self) -> RescoredList:
        """Of what `best_paths` gave, in its order."""
        ends = np.flatnonzero(self.graph.is_final) + 1
        return self.list_of(np.split(np.arange(len(self.origin)), ends[:-1]))

    def with_feature(self, name: str, by_path: Floats) -> "RescoredLattice":
        column = np.zeros(len(self.origin))
        column[self.graph.is_final] = by_path
        return self.with_column(name, column)

    def within(self, beam: float) -> "RescoredLattice":
        return self.on(*self.graph.within(beam, self.totals / self.weights.unit))

    def on(self, graph: Graph, arcs: Ints) -> "RescoredLattice":
        """On another graph, whose arcs copy these of its own."""
        return replace(self, graph=graph, origin=self.origin[arcs], scores=self.scores.take(arcs))


Rescored = RescoredList | RescoredLattice
