"""Fills in the terms of batches of lists and lattices."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from lmspn.arrays import Floats
from lmspn.mixture import Mixture
from lmspn.text.words import spoken
from rescoring.data.ranking import Ranking, Terms
from rescoring.data.results import RescoredLattice, RescoredList, TokenScores, Widened
from rescoring.data.utterance import Lattice, NBest, Source
from rescoring.engine.search import MERGE_WORDS
from rescoring.terms.model import ModelTerm, OldLm
from rescoring.terms.recording import Recording
from rescoring.terms.spelling import Coverage
from rescoring.terms.term import Batch, Term
from rescoring.terms.words import WordTerm

Readers = Mapping[str, Mixture]  # by term: the models that have read earlier sentences

# With the old LM removed, the search has only unigrams to look ahead with, and needs a wider beam.
_BLIND_SEARCH_SLACK = 6.0

log = logging.getLogger(__name__)


class Scoring:
    """One call's work. It holds all that changes, so that threads can share the terms."""

    def __init__(
        self,
        terms: Mapping[str, Term],
        ranking_of: Callable[[Source], Ranking],
        replaces_first_lm: bool,
        allow_oov: bool,
        best_paths: int,
    ) -> None:
        self.terms, self.ranking_of = dict(terms), ranking_of
        self._replaces_first_lm, self._allow_oov = replaces_first_lm, allow_oov
        self.models = {name: t for name, t in terms.items() if isinstance(t, ModelTerm)}
        self.coverage = [
            Coverage(part if name == "new_lm" else name.removesuffix("_lm"), speller)
            for name, term in self.models.items()
            for part, speller in term.parts.items()
        ]
        self._best_paths = best_paths
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def lists(
        self, lists: Sequence[NBest], readers: Sequence[Readers] | None = None
    ) -> list[RescoredList]:
        batch = Batch(lists)
        counts = np.bincount(batch.label).tolist()
        self._count(dict(zip(batch.labels, counts, strict=True)))
        words = batch.sums(batch.at_positions(lambda label: bool(spoken(label))))
        terms = Terms.of(batch.acoustic, batch.first_lm, words)
        if self._replaces_first_lm:
            terms["old_lm"] = batch.first_lm
        tokens: dict[str, TokenScores] = {}
        for name, term in self.terms.items():
            if isinstance(term, ModelTerm):
                own = [r[name] for r in readers] if readers and name in readers[0] else None
                tokens[name] = term.token_scores(batch, own)
                terms[name] = tokens[name].sums(tokens[name].mixed)
            elif term.needs_list and isinstance(lists[0], Widened):
                terms[name] = np.concatenate([cast(Widened, x).terms[name] for x in lists])
            elif not isinstance(term, Recording):
                terms[name] = term.of_lists(batch)
        if (old := self._mismatched_old_lm(batch.labels)) and "new_lm" in tokens:
            new_lm = self.models["new_lm"].at_positions(batch, tokens["new_lm"].mixed)
            old_lm = old.at_positions(batch, tokens["old_lm"].mixed)
            terms["old_lm"] = batch.sums(
                np.where(batch.at_positions(old.never_priced), new_lm, old_lm)
            )

        results, row = [], 0
        parts = tokens["new_lm"].split(batch.counts) if "new_lm" in tokens else [None] * len(lists)
        for nbest, part in zip(lists, parts, strict=True):
            own_terms = terms.take(slice(row, row := row + len(nbest.hypotheses)))
            ranking = self.ranking_of(nbest.source)
            results.append(RescoredList(nbest, own_terms, ranking, tokens=part))
        return results

    def lattices(
        self, lattices: Sequence[Lattice], beam: float | None, readers: Readers | None = None
    ) -> list[RescoredLattice]:
        counts: Counter[str] = Counter()
        for lattice in lattices:
            if not lattice.has_path:
                log.warning("%s: the lattice has no complete path; its text is empty", lattice.id)
            totals = np.bincount(lattice.label, minlength=len(lattice.labels)).tolist()
            counts.update({label: n for label, n in zip(lattice.labels, totals, strict=True) if n})
        self._count(counts)
        results = [RescoredLattice.of(x, self.ranking_of(x.source)) for x in lattices]
        for name, _ in results[0].ranking.extra:
            if name in self.terms and self.terms[name].needs_list:
                self._say_once(f"{name} scores lists, so lattices go without it", logging.WARNING)
        is_removed = isinstance(self.terms.get("old_lm"), WordTerm)
        results = self.arcs(results, beam and beam + _BLIND_SEARCH_SLACK * is_removed, readers)
        if (old := self._mismatched_old_lm(list(counts))) and "new_lm" in self.terms:
            results = [
                replace(r, terms=r.terms.plus(old_lm=_priced(r.terms)))
                for r in WordTerm.each(old.never_priced).of_arcs(results, "never_priced")
            ]
        if beam is not None:
            results = [result.within(beam) for result in results]
        for result in results:
            if result.over_budget:
                log.warning("%s: pruned, as its search needs too many arcs", result.id)
        return self._with_sentence_terms(results)

    def arcs(
        self, results: list[RescoredLattice], beam: float | None, readers: Readers | None = None
    ) -> list[RescoredLattice]:
        """Adds the terms that score arcs. Those that prune come last, and see all the others."""
        if self._replaces_first_lm:
            results = [replace(r, terms=r.terms.plus(old_lm=r.terms.first_lm)) for r in results]
        pruning = [name for name, term in self.models.items() if term.is_model and name != "old_lm"]
        for name, term in self.terms.items():
            if term.scores_arcs and name not in pruning:
                results = term.of_arcs(results, name)
        for number, name in enumerate(pruning, 1):
            term = self.models[name]
            term = term.read_by(readers[name]) if readers and name in readers else term
            if term.model.context is None:
                self._say_once(
                    "lattice scores are approximate: a recurrent SPN is searched with a beam, "
                    f"and paths merge when their last {MERGE_WORDS} words agree"
                )
            results = term.of_arcs(results, name, beam, stands_for=pruning[number:])
        return results

    def _with_sentence_terms(self, results: list[RescoredLattice]) -> list[RescoredLattice]:
        terms = {n: t for n, t in self.terms.items() if not (t.scores_arcs or t.needs_list)}
        if not terms:
            return results
        self._say_once(
            f"each lattice's {self._best_paths} best distinct paths are rescored, as arcs cannot "
            f"be scored by {', '.join(terms)}"
        )
        results = [result.best_paths(self._best_paths, tuple(terms)) for result in results]
        batch = Batch([result.each_path().input for result in results])
        for name, term in terms.items():
            if not isinstance(term, Recording):
                parts = np.split(term.of_lists(batch), np.cumsum(batch.counts)[:-1])
                results = [r.with_term(name, part) for r, part in zip(results, parts, strict=True)]
        return results

    def _mismatched_old_lm(self, labels: Sequence[str]) -> OldLm | None:
        old = self.terms.get("old_lm")
        if not isinstance(old, OldLm) or not (lacked := next(filter(old.never_priced, labels), "")):
            return None
        self._say_once(
            "the old LM does not match the input: it has no <unk>, and lacks words such as "
            f"{lacked!r}. Those keep their first-pass price",
            logging.WARNING,
        )
        return old

    def _count(self, label_counts: Mapping[str, int]) -> None:
        with self._lock:
            for coverage in self.coverage:
                coverage.add(label_counts)
                if not self._allow_oov:
                    coverage.check()

    def _say_once(self, message: str, level: int = logging.INFO) -> None:
        with self._lock:
            if (subject := message[:30]) not in self._said:
                self._said.add(subject)
                log.log(level, "%s", message)


def _priced(terms: Terms) -> Floats:
    return np.where(terms.pop("never_priced"), terms.new_lm, terms.old_lm)
