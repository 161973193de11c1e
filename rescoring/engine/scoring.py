"""Fills in the terms of batches of lists and lattices, and gives each utterance its weights."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, cast

import numpy as np

from rescoring.data.results import RescoredLattice, RescoredList, Widened
from rescoring.data.scores import FORMULA_TERMS, Scores, WeightVector
from rescoring.data.utterance import Lattice, NBest
from rescoring.engine.automatic import automatic_ranking
from rescoring.engine.widening import widen
from rescoring.features.feature import Batch, Feature, Readers, Scope
from rescoring.features.model import StatefulFeature
from rescoring.features.old_lm import OldLm
from rescoring.features.spelling import Coverage
from rescoring.features.words import is_word, length_of
from rescoring.search.expansion import MERGE_WORDS

if TYPE_CHECKING:
    from rescoring.api.rescorer import Rescorer

# With the old LM removed, the search has only unigrams to look ahead with, and needs a wider beam.
_BLIND_SEARCH_SLACK = 6.0

log = logging.getLogger(__name__)


class Scoring:
    """One call's work. It holds all that changes, so that threads can share the Rescorer."""

    def __init__(self, rescorer: "Rescorer", coverage: dict[str, Coverage]) -> None:
        self._rescorer, self._weighing, self._coverage = rescorer, rescorer.weighing, coverage
        self._said: set[str] = set()
        self._counting = threading.Lock()  # batches of lattices may be scored in threads
        self.is_reported = False  # so that coverage must be counted in full

    def terms_under(self, rankings: Iterable[WeightVector]) -> dict[str, Feature]:
        """Those that count, or that the output shows."""
        wanted = {*FORMULA_TERMS, *(name for ranking in rankings for name, _ in ranking.extra)}
        shows_all = self._rescorer.shows_all_terms
        return {n: t for n, t in self._rescorer.terms.items() if shows_all or n in wanted}

    def lists(self, lists: Sequence[NBest], readers: Sequence[Readers] = ()) -> list[RescoredList]:
        batch = Batch(lists, readers)
        counts = np.bincount(batch.label).tolist()
        if self.is_reported or self._may_lack_most(batch.labels, counts):
            self._count(dict(zip(batch.labels, counts, strict=True)))
        return self._scored(batch)

    def _scored(
        self, batch: Batch, scopes: Sequence[Scope] = tuple(Scope)[:-1]
    ) -> list[RescoredList]:
        rescorer, lists = self._rescorer, batch.lists
        words = batch.sums(batch.at_positions(is_word))
        terms = Scores.of(batch.acoustic, batch.first_lm, words)
        if is_widened := isinstance(lists[0], Widened):
            terms |= Scores.joined([nbest.terms for nbest in cast(list[Widened], lists)])
            rankings = [nbest.ranking for nbest in cast(list[Widened], lists)]
            scopes = [scope for scope in scopes if scope is not Scope.LIST]
        else:
            rankings = [self._weighing.ranking(nbest.source) for nbest in lists]
        wanted = self.terms_under(set(rankings))
        wanted = {name: term for name, term in wanted.items() if term.scope in scopes}
        if is_automatic := rescorer.is_automatic and self._weighing.models and not is_widened:
            wanted |= rescorer.for_weighing
            is_spaced = "".join(batch.labels).isascii()
            lengths = words if is_spaced else batch.sums(batch.at_positions(length_of))
        terms |= {name: term.of_lists(batch) for name, term in wanted.items()}

        tokens = batch.tokens.get(rescorer.mixture) if rescorer.mixture else None
        parts = tokens.split(batch.counts) if tokens else [None] * len(lists)
        results, end = [], 0
        for nbest, ranking, part in zip(lists, rankings, parts, strict=True):
            rows = slice(end, end := end + len(nbest.hypotheses))
            own = terms.take(rows) if len(lists) > 1 else terms
            if is_automatic:
                ranking = automatic_ranking(self._weighing, nbest, own, lengths[rows])
            keeps = rescorer.keeps_first_pass(nbest.source)
            results.append(RescoredList(nbest, own, ranking, keeps, part))
        return results

    def widened(self, lists: Sequence[NBest], recordings: Sequence[int] | None) -> Sequence[NBest]:
        """With the candidates of the corrections and the glossary."""
        rescorer = self._rescorer
        if not rescorer.proposers:
            return lists
        listed = ["acoustic", "first_lm"]
        listed += [name for name, term in rescorer.terms.items() if term.scope is Scope.LIST]
        scored = [
            RescoredList(
                r.input, Scores({n: r.terms[n] for n in listed if n in r.terms}), r.ranking
            )
            for r in self._scored(Batch(lists), [Scope.LIST])
        ]

        def search(results: list[RescoredLattice], beam: float | None) -> list[RescoredLattice]:
            terms = self.terms_under({result.ranking for result in results})
            bounded = ((name, rescorer.in_widening.get(name, t)) for name, t in terms.items())
            return self._arcs(results, {name: t for name, t in bounded if t}, beam, {})

        return widen(scored, rescorer.proposers, recordings, search)

    def lattices(
        self, lattices: Sequence[Lattice], readers: Readers, in_context: bool
    ) -> list[RescoredLattice]:
        counts: Counter[str] = Counter()
        for lattice in lattices:
            if not lattice.has_path:
                log.warning("%s: the lattice has no complete path; its text is empty", lattice.id)
            totals = np.bincount(lattice.label, minlength=len(lattice.labels)).tolist()
            counts.update({label: n for label, n in zip(lattice.labels, totals, strict=True) if n})
        with self._counting:
            self._count(counts)
        rescorer, rankings = self._rescorer, self._rankings(lattices, readers)
        results = [RescoredLattice.of(*pair) for pair in zip(lattices, rankings, strict=True)]
        terms, beam = self.terms_under(set(rankings)), rescorer.beam
        for name, term in terms.items():
            if term.scope is Scope.LIST and self._weighing.given.get(name):
                self._say_once(f"{name} scores lists, so lattices go without it", logging.WARNING)
        slack = _BLIND_SEARCH_SLACK * (rescorer.old_lm == "removed")
        results = self._arcs(results, terms, beam and beam + slack, readers)
        if isinstance(old := terms.get("old_lm"), OldLm):
            results = old.settled(results)
        if beam is not None:
            results = [result.within(beam) for result in results]
        for result in results:
            if result.over_budget:
                log.warning("%s: pruned, as its search needs too many arcs", result.id)
        late = {n: t for n, t in terms.items() if t.scope is Scope.SENTENCE}
        late |= {n: t for n, t in terms.items() if t.scope is Scope.RECORDING and in_context}
        return self._with_sentence_terms(results, late)

    def _rankings(self, lattices: Sequence[Lattice], readers: Readers) -> list[WeightVector]:
        """Automatic weights are needed before the search, so the first pass's path gives them."""
        if not (self._rescorer.is_automatic and self._weighing.models):
            return [self._weighing.ranking(lattice.source) for lattice in lattices]
        batch = Batch([lattice.first_list() for lattice in lattices], [readers] * len(lattices))
        return [result.ranking for result in self._scored(batch, [])]

    def _arcs(
        self,
        results: list[RescoredLattice],
        terms: Mapping[str, Feature],
        beam: float | None,
        readers: Readers,
    ) -> list[RescoredLattice]:
        """Adds the terms that score arcs. Models come last, as they prune by all the others."""
        terms = {name: term for name, term in terms.items() if term.scope is Scope.ARC}
        models = [name for name, term in terms.items() if term.is_model]
        for name, term in terms.items():
            if not term.is_model:
                results = term.of_arcs(results, name)
        for number, name in enumerate(models, 1):
            model = cast(StatefulFeature, terms[name])
            if model.model.context is None:
                self._say_once(
                    "lattice scores are approximate: a recurrent SPN is searched with a beam, "
                    f"and paths merge when their last {MERGE_WORDS} words agree"
                )
            results = model.of_arcs(results, name, beam, models[number:], readers.get(model))
        return results

    def _with_sentence_terms(
        self, results: list[RescoredLattice], terms: Mapping[str, Feature]
    ) -> list[RescoredLattice]:
        if not terms:
            return results
        count = self._rescorer.best_paths
        self._say_once(
            f"each lattice's {count} best distinct paths are rescored, as arcs cannot be scored "
            f"by {', '.join(terms)}"
        )
        results = [result.best_paths(count, tuple(terms)) for result in results]
        batch = Batch([result.each_path().input for result in results])
        for name, term in terms.items():
            if term.scope is Scope.SENTENCE:
                parts = np.split(term.of_lists(batch), np.cumsum(batch.counts)[:-1])
                results = [
                    r.with_feature(name, part) for r, part in zip(results, parts, strict=True)
                ]
        return results

    def _may_lack_most(self, labels: list[str], counts: list[int]) -> bool:
        """A quick bound, which spares a call that reports nothing the full count."""
        spellers, third = self._rescorer.spellers.values(), sum(counts[1:]) / 3
        return any(sum(compress(counts, map(s.is_oov, labels))) > third for s in spellers)

    def _count(self, label_counts: Mapping[str, int]) -> None:
        for name, speller in self._rescorer.spellers.items():
            if name not in self._coverage:
                self._coverage[name] = Coverage(name, speller)
            self._coverage[name].add(label_counts)
            if not self._rescorer.allow_oov:
                self._coverage[name].check()
        old = self._rescorer.terms.get("old_lm")
        if isinstance(old, OldLm) and (lacked := next(filter(old.never_priced, label_counts), "")):
            self._say_once(
                "the old LM does not match the input: it has no <unk>, and lacks words such as "
                f"{lacked!r}. Those keep their first-pass price",
                logging.WARNING,
            )

    def _say_once(self, message: str, level: int = logging.INFO) -> None:
        if (subject := message[:30]) not in self._said:
            self._said.add(subject)
            log.log(level, "%s", message)
