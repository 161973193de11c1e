"""Gives streams of lists and lattices their new scores."""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Literal, cast

from lmspn.arrays import Floats, batched
from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture
from lmspn.threads import map_ahead
from rescoring.data.results import Hypothesis, Rescored, RescoredList
from rescoring.data.utterance import FirstPass, Lattice, NBest, Source, Utterance
from rescoring.engine.context import RecordingOf, in_context
from rescoring.engine.scoring import Readers, Scoring
from rescoring.engine.system import System
from rescoring.engine.weights import Weights
from rescoring.engine.weights_file import AnyWeights, WeightsFile
from rescoring.formats.fields import parse_score
from rescoring.terms.boost import Phrases
from rescoring.terms.given import AnyTerm, given_terms
from rescoring.terms.spelling import Coverage
from rescoring.terms.term import Batch, Term

_LIST_BATCH = 200_000  # tokens
_EXACT_BATCH = 20_000  # input arcs, of which exact search makes some sixty times as many
_PRUNED_BATCH = 60_000

_TOTALS = Source(FirstPass.TOTAL)

log = logging.getLogger(__name__)


def list_of(id: str, pairs: Iterable[tuple[str, float]]) -> NBest:
    """From (text, total score) pairs."""
    try:
        rows = [(str.split(text), parse_score(score, repr(text)), 0.0) for text, score in pairs]
        return NBest.of(id, _TOTALS, rows)
    except (TypeError, ValueError):
        raise LmspnError(
            "a list is one or more (text, score) pairs: a string and a number."
        ) from None


class Rescorer:
    """With no `model` and no term, ranks by the first-pass scores. Threads may share one.

    `weights` is a Weights, what `tune` returned, or its file. `old_lm` is the LM inside the
    input's graph costs. `beam` prunes lattices, in units of the total divided by the LM scale.
    """

    def __init__(
        self,
        model: LanguageModel | None,
        weights: AnyWeights = None,
        *,
        old_lm: LanguageModel | Literal["removed"] | None = None,
        beam: float | None = None,
        allow_oov: bool = False,
        terms: Mapping[str, AnyTerm] | None = None,
        columns: Iterable[str] = (),
        boost: Phrases | None = None,
    ) -> None:
        if beam is not None and not beam > 0:
            raise LmspnError(f"the beam must be above 0, not {beam}.")
        stored = WeightsFile.of(weights)
        self.system = System(model, stored, old_lm, given_terms(terms or {}, columns, boost))
        self.beam, self._allow_oov = beam, allow_oov
        self.shows_all_terms = False  # even those of weight 0
        self.best_paths = 100  # of a lattice, for the terms that cannot score arcs
        self.lattice_threads = 1  # with more, one batch expands while another's arcs are scored
        self.coverage: list[Coverage] = []  # of the latest stream

    @property
    def weights(self) -> Weights:
        return self.system.weights

    @property
    def mixture(self) -> Mixture | None:
        return self.system.mixture.model if self.system.mixture else None

    def with_system(self, system: System) -> "Rescorer":
        rescorer = copy.copy(self)
        rescorer.system = system
        return rescorer

    def rank(self, hypotheses: Iterable[tuple[str, float]]) -> list[Hypothesis]:
        """Reorder one utterance's (text, total score) pairs, best first. Texts stay as given."""
        if not (pairs := list(hypotheses)):
            return []
        scoring, nbest = self._scoring(in_context=False), list_of("", pairs)
        result = cast(RescoredList, self._step(scoring, self._widened(scoring, [nbest]), None)[0])
        texts = [text for text, _ in pairs]
        texts += map(" ".join, result.input.hypotheses[len(texts) :])
        totals = result.totals.tolist()
        return [Hypothesis(texts[row], totals[row]) for row in result.order]

    def rescore(self, utterances: Iterable[Utterance]) -> Iterator[Rescored]:
        """One result for each utterance, in order, reading a batch ahead."""
        scoring = self._scoring(in_context=False)
        self.coverage = scoring.coverage

        def score(batch: list[Utterance]) -> list[Rescored]:
            return self._step(scoring, self._widened(scoring, batch), None)

        for kind, run in groupby(utterances, type):
            threads = self.lattice_threads if kind is Lattice else 1
            for results in map_ahead(score, self._batches(run), threads):
                yield from results

    def rescore_in_context(
        self, utterances: Iterable[Utterance], recording_of: RecordingOf
    ) -> Iterator[Rescored]:
        """As `rescore`, but the models read each chosen hypothesis of a run of utterances from
        one recording before they score the next, and the `recording` term is at hand."""
        scoring = self._scoring(in_context=True)
        carries = any(term.model.carries_history for term in scoring.models.values())
        if not (carries or self.weights.terms.get("recording") or self.shows_all_terms):
            log.warning(
                "--carry-context changes nothing without a recurrent SPN or a weight for the "
                "recording term"
            )
        if not (carries or "recording" in scoring.terms or self.system.corrector):
            yield from self.rescore(utterances)
            return
        self.coverage = scoring.coverage
        step, prepare = partial(self._step, scoring), partial(self._widened, scoring)
        yield from in_context(scoring, step, prepare, utterances, recording_of)

    def word_scores(self, words: list[str]) -> dict[str, Floats]:
        """Each model's ln P of each word of a sentence, and of its end."""
        if (term := self.system.mixture) is None:
            return {}
        batch = Batch([list_of("", [(" ".join(words), 0.0)])])
        by_model = term.token_scores(batch).by_model
        return {name: term.at_positions(batch, row) for name, row in by_model.items()}

    def report_coverage(self) -> None:
        for coverage in self.coverage:
            if coverage.words:
                log.info("%s", coverage)

    def _scoring(self, in_context: bool) -> Scoring:
        return self._scoring_of(self.system.terms_in_force(in_context, self.shows_all_terms))

    def _scoring_of(self, terms: Mapping[str, Term]) -> Scoring:
        system = self.system
        return Scoring(
            terms, system.ranking, system.replaces_first_lm, self._allow_oov, self.best_paths
        )

    def _batches(self, utterances: Iterable[Utterance]) -> Iterator[list[Utterance]]:
        lattice_batch = _EXACT_BATCH // self.lattice_threads if self.beam is None else _PRUNED_BATCH
        for kind, run in groupby(utterances, type):
            limit = lattice_batch if kind is Lattice else _LIST_BATCH
            yield from batched(run, lambda utterance: utterance.size, limit)

    def _widened(
        self, scoring: Scoring, utterances: list[Utterance], recordings: list[int] | None = None
    ) -> Sequence[Utterance]:
        """Checks that the utterances suit the weights, and adds any corrections."""
        system = self.system
        for utterance in utterances:
            system.check_input(utterance)
        if system.corrector is None or self.weights.keep_first_pass:
            return utterances
        search = self._scoring_of(system.for_corrections(scoring.terms))
        lists = cast(list[NBest], utterances)
        return system.corrector.widen(lists, recordings, search, system.lexicon)

    def _step(
        self, scoring: Scoring, utterances: Sequence[Utterance], readers: Sequence[Readers] | None
    ) -> list[Rescored]:
        results: list[Rescored] = []
        for batch in self._batches(utterances):
            own = readers and readers[len(results) : len(results) + len(batch)]
            if isinstance(batch[0], NBest):
                results += map(self._ordered, scoring.lists(cast(list[NBest], batch), own))
            elif not own:
                results += scoring.lattices(cast(list[Lattice], batch), self.beam)
            else:
                for lattice, reader in zip(batch, own, strict=True):
                    results += scoring.lattices([cast(Lattice, lattice)], self.beam, reader)
        return results

    def _ordered(self, result: RescoredList) -> RescoredList:
        is_idle = not (self.system.mixture or self.system.given or self.weights.given())
        keep = self.weights.keep_first_pass or (result.input.source.keep_order and is_idle)
        return replace(result, keep_first_pass=True) if keep else result
