"""Rescored lists and lattices."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats, Ints, flatten, starts_of
from rescoring import _native
from rescoring.graph import Graph
from rescoring.labels import NO_WORD
from rescoring.utterance import Lattice, NBest
from rescoring.weights import Ranking, Terms


class Hypothesis(NamedTuple):
    text: str
    score: float  # acoustic + lm_scale * (lm - word_penalty * n_words)


@dataclass(frozen=True)
class TokenScores:
    """ln P of each token of each hypothesis, and of its sentence end, before mixing."""

    by_model: dict[str, Floats]
    lengths: Ints

    def sums(self, logprobs: Floats) -> Floats:
        return np.add.reduceat(logprobs, starts_of(self.lengths))


@dataclass(frozen=True)
class RescoredList:
    input: NBest
    terms: Terms
    ranking: Ranking
    keep_first_pass: bool = False
    tokens: TokenScores | None = None

    @cached_property
    def totals(self) -> Floats:
        return self.ranking.total(self.terms)

    @cached_property
    def order(self) -> list[int]:
        """Indices of the hypotheses, best first. Ties keep the input's order."""
        if self.keep_first_pass:
            return list(range(len(self.totals)))
        return np.argsort(-self.totals, kind="stable").tolist()

    def best(self) -> list[str]:
        return self.input.hypotheses[self.order[0]]

    @property
    def id(self) -> str:
        return self.input.id

    def nbest(self, count: int) -> list[Hypothesis]:
        texts, rows = self.input.hypotheses, self.order[:count]
        return [Hypothesis(" ".join(texts[row]), float(self.totals[row])) for row in rows]

    def first_pass(self) -> list[str]:
        return self.input.hypotheses[0]

    def terms_before_and_after(self) -> Terms:
        return self.terms.take(np.array([0, self.order[0]]))

    def as_lattice(self) -> "RescoredLattice":
        """One path for each hypothesis, with its whole score on its sentence end."""
        order = np.array(self.order[:1] if self.keep_first_pass else self.order)
        index = {NO_WORD: 0}
        # An empty hypothesis needs a node of its own too, as a node has one final weight.
        paths = [[*(self.input.hypotheses[row] or [NO_WORD]), NO_WORD] for row in order]
        label, lengths = flatten(
            [[index.setdefault(w, len(index)) for w in path] for path in paths]
        )
        ends = np.cumsum(lengths) - 1
        src = np.arange(len(label)) - np.repeat(np.arange(len(paths)), lengths)
        dst = src + 1
        nodes = len(label) - len(paths) + 2
        src[starts_of(lengths)], dst[ends] = 0, nodes - 1
        columns = np.zeros((len(self.terms.columns()), len(label)))
        columns[:, ends] = self.terms.take(order).columns()
        terms, graph = Terms(*columns), Graph(nodes, src, dst)
        lattice = Lattice(
            self.input.id,
            self.input.source,
            graph,
            list(index),
            label,
            terms.acoustic,
            terms.first_lm,
        )
        terms = replace(terms, words=(lattice.word != 0).astype(float))
        return RescoredLattice(lattice, graph, np.arange(len(label)), terms, self.ranking)


@dataclass(frozen=True)
class RescoredLattice:
    input: Lattice
    graph: Graph
    origin: Ints  # the input's arc that each arc copies
    terms: Terms
    ranking: Ranking
    over_budget: bool = False

    @cached_property
    def totals(self) -> Floats:
        return self.ranking.total(self.terms)

    @cached_property
    def word(self) -> Ints:
        return self.input.word[self.origin]

    @cached_property
    def best_path(self) -> Ints:
        return self.paths(self.totals, 1)[0]

    def paths(self, scores: Floats, count: int) -> list[Ints]:
        """The best path of each of the best distinct word sequences."""
        return _native.best_paths(self.graph, scores, self.word, count)

    def best(self) -> list[str]:
        return self.input.words_on(self.origin[self.best_path])

    def first_pass(self) -> list[str]:
        return self.input.words_on(self._first_path)

    @cached_property
    def _first_path(self) -> Ints:
        """The input's best path by its own scores and weights; if it has no scale, by ours."""
        lattice, source = self.input, self.input.source
        scale = self.ranking.lm_scale if source.lm_scale is None else source.lm_scale
        lm = lattice.lm - (source.word_penalty or 0.0) * (lattice.word != 0)
        return _native.best_paths(lattice.graph, lattice.acoustic + scale * lm, lattice.word, 1)[0]

    def terms_before_and_after(self) -> Terms:
        """The first pass's path has NaN for its new scores if a beam dropped it."""
        _, path = self.graph.only(np.isin(self.origin, self._first_path))
        terms = self.list_of([path if len(path) else self.best_path, self.best_path]).terms
        if not len(path):
            lattice, arcs = self.input, self._first_path
            terms.acoustic[0], terms.first_lm[0] = (
                lattice.acoustic[arcs].sum(),
                lattice.lm[arcs].sum(),
            )
            terms.words[0], terms.new_lm[0] = len(self.first_pass()), np.nan
        return terms

    @property
    def id(self) -> str:
        return self.input.id

    def nbest(self, count: int) -> list[Hypothesis]:
        return self.as_list(count).nbest(count) if count > 0 else []

    def as_list(self, count: int) -> RescoredList:
        return self.list_of(self.paths(self.totals, count))

    def list_of(self, paths: list[Ints]) -> RescoredList:
        firsts = starts_of(np.array([len(path) for path in paths]))
        terms = Terms(*np.add.reduceat(self.terms.take(np.concatenate(paths)).columns(), firsts, 1))
        hypotheses = [self.input.words_on(self.origin[path]) for path in paths]
        nbest = NBest(self.input.id, self.input.source, hypotheses, terms.acoustic, terms.first_lm)
        return RescoredList(nbest, terms, self.ranking)

    def as_lattice(self) -> "RescoredLattice":
        return self

    def within(self, beam: float) -> "RescoredLattice":
        graph, arcs = self.graph.within(beam, self.totals / self.ranking.unit)
        return replace(self, graph=graph, origin=self.origin[arcs], terms=self.terms.take(arcs))


Rescored = RescoredList | RescoredLattice
