"""One pass through a stream of utterances: check, widen, score, and say what came of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby
from operator import not_
from typing import TYPE_CHECKING, cast

from lmspn.errors import LmspnError
from lmspn.threads import gains_from_threads, map_ahead
from rescoring.data.results import Rescored, RescoredLattice
from rescoring.data.utterance import FirstPass, Lattice, NBest, Source, Utterance
from rescoring.engine.batches import batches
from rescoring.engine.context import Context, RecordingOf
from rescoring.engine.scoring import Scoring
from rescoring.engine.summary import Summary
from rescoring.features.feature import Readers
from rescoring.features.spelling import Coverage
from rescoring.search.mbr import timed_words

if TYPE_CHECKING:
    from rescoring.api.rescorer import Rescorer

_LIST_BATCH = 200_000  # tokens
_EXACT_BATCH = 10_000  # input arcs, of which exact search makes some sixty times as many
_PRUNED_BATCH = 60_000


class Run:
    """With `recording_of`, context is carried. Tuning sees every candidate of every utterance."""

    def __init__(
        self, rescorer: "Rescorer", recording_of: RecordingOf | None = None, is_tuning: bool = False
    ) -> None:
        self.rescorer, self._is_tuning = rescorer, is_tuning
        self.coverage: dict[str, Coverage] = {}
        self._unlike = 0  # utterances, to the dev set of the corrections
        self._scoring = Scoring(rescorer, self.coverage)
        self._context = Context(rescorer, recording_of) if recording_of else None
        if rescorer.weighing.given.get("recording") and not recording_of:
            raise LmspnError(
                "the term recording has a weight, and needs whole recordings. Give --carry-context "
                "(in Python, call rescore_in_context), or --weight recording=0."
            )

    def results(self, utterances: Iterable[Utterance]) -> Iterator[Rescored]:
        summary, self._scoring.is_reported = Summary(self.rescorer), True
        if self._context:
            found = (r for batch in self._context.batches(utterances) for r in self.step(*batch))
        else:
            runs = groupby(batches(utterances, self._limit), self._in_threads)
            steps = ((map_ahead if ahead else map)(self.step, run) for ahead, run in runs)
            found = (r for run in steps for results in run for r in results)
        if self._is_tuning:
            yield from found
            return
        yield from map(summary.add, found)
        summary.report(self.coverage.values(), self._unlike)

    def step(
        self, utterances: list[Utterance], recordings: list[int] | None = None
    ) -> Sequence[Rescored]:
        """Tuned corrections apply only to speech that is like their dev set's."""
        for utterance in utterances:
            self.rescorer.check(utterance)
        if self._is_tuning or not (corrector := self.rescorer.corrector):
            return self._rescored(utterances, recordings)
        is_like = [corrector.is_like(cast(NBest, u)) for u in utterances]
        like = list(compress(utterances, is_like))
        unlike = list(compress(utterances, map(not_, is_like)))
        own = iter(self._rescored(like, recordings and list(compress(recordings, is_like))))
        others = iter(Run(self.rescorer.first_pass).step(unlike) if unlike else ())
        self._unlike += len(unlike)
        return [next(own if side else others) for side in is_like]

    def _in_threads(self, batch: list[Utterance]) -> bool:
        """Not for a pipe, which waits for each answer, nor beside a user's own terms."""
        model, [first, *_] = self.rescorer.base, batch
        is_plain = isinstance(first, Lattice) and not (first.source.is_live or self.rescorer.given)
        return is_plain and model is not None and gains_from_threads(model)

    def _limit(self, utterance: Utterance) -> int:
        if isinstance(utterance, NBest):
            return _LIST_BATCH
        return _EXACT_BATCH if self.rescorer.beam is None else _PRUNED_BATCH

    def _rescored(
        self, utterances: list[Utterance], recordings: list[int] | None
    ) -> list[Rescored]:
        widened: list[Utterance] = []
        for kind, run in groupby(utterances, lambda utterance: isinstance(utterance, NBest)):
            some = list(run)
            own = recordings and recordings[len(widened) : len(widened) + len(some)]
            widened += self._scoring.widened(cast(list[NBest], some), own) if kind else some
        if self._context and recordings:
            return self._context.scored(widened, recordings, self._scored)
        return self._scored(widened, ())

    def _scored(
        self, utterances: Sequence[Utterance], readers: Sequence[Readers]
    ) -> list[Rescored]:
        results: list[Rescored] = []
        for batch in batches(utterances, self._limit, waits=True):
            own = readers[len(results) : len(results) + len(batch)]
            if isinstance(batch[0], NBest):
                results += self._scoring.lists(cast(list[NBest], batch), own)
                continue
            lattices = cast(list[Lattice], batch)
            parts = zip(([x] for x in lattices), own, strict=True) if own else [(lattices, {})]
            for part in parts:
                results += map(self._respelt, self._scoring.lattices(*part, bool(self._context)))
        return results

    def _respelt(self, result: RescoredLattice) -> Rescored:
        """The outcome of a vote is one transcript, which a glossary can then mend."""
        lattice = result.input
        if self._is_tuning or not (lattice.votes and self.rescorer.proposers):
            return result
        source = Source(FirstPass.TOTAL, is_transcript=True)
        text = NBest.of(lattice.id, source, [(result.best(), 0.0, 0.0)])
        timed = () if lattice.times is None else timed_words(result, False)
        text = replace(text, place=lattice.place, timed=timed)
        [respelt] = self._scoring.lists(self._scoring.widened([text], None))
        return replace(respelt, voted=result) if respelt.changes() else result
