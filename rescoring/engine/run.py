"""One pass through a stream of utterances: check, widen, score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby
from operator import not_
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
        self._engine, self._notes = engine, Notes()
        self.coverage = CoverageCheck(engine, self._notes, is_reported)
        self.turned_away = 0  # utterances, by the gate
        self._context = Context(engine, recording_of) if recording_of else None
        for name, weight in engine.settings.weights.terms.items():
            feature = engine.features.get(name)
            if weight and feature and feature.scope is Scope.RECORDING and not recording_of:
                raise LmspnError(
                    f"the term {name} has a weight, and needs whole recordings. Give "
                    f"--carry-context (in Python, call rescore_in_context), or --weight {name}=0."
                )

    def results(self, utterances: Iterable[Utterance]) -> Iterator[Rescored]:
        if self._context:
            for batch, recordings in self._context.batches(utterances):
                yield from self.step(batch, recordings)
            return
        for in_threads, alike in groupby(batches(utterances, self._limit), self._suits_threads):
            for results in map_ahead(self.step, alike) if in_threads else map(self.step, alike):
                yield from results

    def step(
        self, utterances: list[Utterance], recordings: list[int] | None = None
    ) -> Sequence[Rescored]:
        for utterance in utterances:
            self._engine.check(utterance)
        if not (gate := self._engine.settings.gate):
            return self._rescored(utterances, recordings)
        passes = list(map(gate[0], utterances))
        passed = list(compress(utterances, passes))
        others = list(compress(utterances, map(not_, passes)))
        tuned = iter(self._rescored(passed, recordings and list(compress(recordings, passes))))
        untuned = iter(Run(self._engine.fallback).step(others) if others else ())
        self.turned_away += len(others)
        return [next(tuned if has_passed else untuned) for has_passed in passes]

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
        source = Source(FirstPass.TOTAL, is_transcript=True)
        text = NBest.of(lattice.id, source, [(result.best(), 0.0, 0.0)])
        timed = () if lattice.times is None else timed_words(result, False)
        text = replace(text, place=lattice.place, timed=timed)
        [mended] = self._lists(Batch(widen(self._engine, [text], None)))
        return replace(mended, lattice=result) if mended.changes() else result
