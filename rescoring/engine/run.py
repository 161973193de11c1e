"""One pass through a stream of utterances: check, widen, score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, groupby
from typing import cast

from lmspn.errors import LmspnError
from lmspn.threads import gains_from_threads, map_ahead
from rescoring.data.notes import Notes
from rescoring.data.recordings import RecordingOf
from rescoring.data.results import Rescored, RescoredLattice, RescoredList
from rescoring.data.utterance import FirstPass, Lattice, NBest, Source, Utterance
from rescoring.engine.batches import batches
from rescoring.engine.context import Context
from rescoring.engine.coverage import CoverageCheck
from rescoring.engine.engine import Engine
from rescoring.engine.lattices import score_lattices
from rescoring.engine.lists import score_lists
from rescoring.engine.pooling import IsWanted, Judge, with_pooled
from rescoring.engine.widening import widen
from rescoring.features.feature import Batch, Readers, Scope
from rescoring.search.mbr import timed_words

_LIST_BATCH = 200_000  # tokens
_EXACT_BATCH = 10_000  # input arcs, of which exact search makes some sixty times as many
_PRUNED_BATCH = 60_000


class Run:
    """With `recording_of`, context is carried."""

    def __init__(
        self, engine: Engine, recording_of: RecordingOf | None = None, is_reported: bool = True
    ) -> None:
        self._engine, self._recording_of, self._notes = engine, recording_of, Notes()
        self.coverage = CoverageCheck(engine, self._notes, is_reported)
        self._context = Context(engine, recording_of) if recording_of else None
        for name, weight in engine.settings.weights.terms.items():
            feature = engine.features.get(name)
            if weight and feature and feature.scope is Scope.RECORDING and not recording_of:
                raise LmspnError(
                    f"the term {name} has a weight, and needs whole recordings. Give "
                    f"--carry-context (in Python, call rescore_in_context), or --weight {name}=0."
                )

    def results(
        self,
        utterances: Iterable[Utterance],
        segments: RecordingOf | None = None,
        is_wanted: IsWanted = lambda _: True,
    ) -> Iterator[Rescored]:
        """`segments` tells the recordings, where no context is carried."""
        pooled = with_pooled(self._engine, utterances, self._recording_of or segments, is_wanted)
        if self._context:
            if self._context.is_idle and not self._engine.weighs_models:
                self._notes.warn(
                    "it changes little without a recurrent SPN or a weight for the recording term",
                    "--carry-context",
                )
            for batch, recordings in self._context.batches(pooled):
                yield from self._step(batch, recordings)
            return
        for in_threads, alike in groupby(batches(pooled, self._limit), self._suits_threads):
            for results in map_ahead(self._step, alike) if in_threads else map(self._step, alike):
                yield from results

    def result(self, utterance: Utterance) -> Rescored:
        """Of one that is judged by itself alone."""
        pool = Judge(self._engine)([utterance]) if self._engine.settings.gate else [utterance]
        return self._step(pool)[0]

    def _step(
        self, utterances: list[Utterance], recordings: list[int] | None = None
    ) -> Sequence[Rescored]:
        for utterance in utterances:
            self._engine.check(utterance)
        passes = [utterance.pooled.is_like_dev_set for utterance in utterances]
        if all(passes) or not self._engine.settings.gate:
            return self._rescored(utterances, recordings)
        results = {}
        for side, run in ((True, self), (False, self._fallback)):
            is_on_side = [has_passed is side for has_passed in passes]
            numbers = recordings and list(compress(recordings, is_on_side))
            results[side] = iter(run._rescored(list(compress(utterances, is_on_side)), numbers))
        return [next(results[has_passed]) for has_passed in passes]

    @cached_property
    def _fallback(self) -> "Run":
        run = Run(self._engine.fallback, self._recording_of)
        run._notes, run.coverage = self._notes, self.coverage
        return run

    def _suits_threads(self, batch: list[Utterance]) -> bool:
        """Not for a pipe, which waits for each answer, nor beside a user's own code."""
        settings, first = self._engine.settings, batch[0]
        if first.source.is_live or settings.user_features or settings.plugins or not settings.model:
            return False
        return isinstance(first, Lattice) and gains_from_threads(settings.model)

    def _limit(self, utterance: Utterance) -> int:
        if isinstance(utterance, NBest):
            return _LIST_BATCH
        return _EXACT_BATCH if self._engine.settings.beam is None else _PRUNED_BATCH

    def _rescored(
        self, utterances: list[Utterance], recordings: list[int] | None
    ) -> list[Rescored]:
        if self._engine.settings.plugins:
            utterances = self._widened(utterances, recordings)
        if self._context and recordings:
            return self._context.scored(utterances, recordings, self._scored)
        return self._scored(utterances, ())

    def _widened(
        self, utterances: list[Utterance], recordings: list[int] | None
    ) -> list[Utterance]:
        is_list = [isinstance(utterance, NBest) for utterance in utterances]
        if not (lists := cast(list[NBest], list(compress(utterances, is_list)))):
            return utterances
        wider = iter(widen(self._engine, lists, recordings and list(compress(recordings, is_list))))
        return [next(wider) if isinstance(u, NBest) else u for u in utterances]

    def _scored(
        self, utterances: Sequence[Utterance], readers: Sequence[Readers]
    ) -> list[Rescored]:
        results: list[Rescored] = []
        for batch in batches(utterances, self._limit, waits=True):
            batch_readers = readers[len(results) : len(results) + len(batch)]
            if isinstance(batch[0], NBest):
                results += self._lists(Batch(cast(list[NBest], batch), batch_readers))
            elif not readers:
                results += self._lattices(cast(list[Lattice], batch), {})
            else:  # each is searched from its own history
                for lattice, lattice_readers in zip(batch, batch_readers, strict=True):
                    results += self._lattices([cast(Lattice, lattice)], lattice_readers)
        return results

    def _lists(self, batch: Batch) -> list[RescoredList]:
        self.coverage.add_lists(batch)
        return score_lists(self._engine, batch)

    def _lattices(self, lattices: list[Lattice], readers: Readers) -> Iterable[Rescored]:
        self.coverage.add_lattices(lattices)
        results = score_lattices(self._engine, lattices, readers, bool(self._context), self._notes)
        return map(self._mended, results)

    def _mended(self, result: RescoredLattice) -> Rescored:
        """Where a lattice stands for one transcript, plugins may mend its best path."""
        lattice, settings = result.input, self._engine.settings
        if settings.keeps_lattices or not (settings.plugins and lattice.source.is_transcript):
            return result
        source = Source(
            FirstPass.TOTAL, is_transcript=True, term_weights=lattice.source.term_weights
        )
        text = NBest.of(lattice.id, source, [(result.best(), 0.0, 0.0)])
        timed = () if lattice.times is None else timed_words(result, False)
        text = replace(
            text, place=lattice.place, timed=timed, markup=lattice.markup, pooled=lattice.pooled
        )
        [mended] = self._lists(Batch(widen(self._engine, [text], None)))
        if not mended.changes():
            return replace(result, suggestions=mended.suggestions)
        return replace(mended, lattice=result)
