"""Scores the utterances of recordings in their context, many recordings side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import cast

import numpy as np

from lmspn.arrays import batched
from lmspn.mixture import Mixture
from rescoring.data.recordings import RecordingOf, recording_for_context
from rescoring.data.results import Rescored
from rescoring.data.utterance import Utterance
from rescoring.engine.engine import Engine
from rescoring.features.feature import Readers, Scope

# In tokens or arcs. A longer recording is scored in pieces, and only models read across them.
_PIECE = 200_000
_BATCH = 400_000

# Scores utterances, given each one's readers if models carry history.
Step = Callable[[Sequence[Utterance], Sequence[Readers]], list[Rescored]]


class Context:
    def __init__(self, engine: Engine, recording_of: RecordingOf) -> None:
        self._recording_of = recording_of
        self._fresh = {carrier: carrier.model for carrier in engine.features.carriers}
        self._readers: dict[int, Readers] = {}
        self._features = engine.features.needed([engine.given_vector], Scope.RECORDING)
        self.is_idle = not (self._fresh or self._features or engine.settings.plugins)

    def batches(
        self, utterances: Iterable[Utterance]
    ) -> Iterator[tuple[list[Utterance], list[int]]]:
        """Some utterances, with a number for each one's recording."""
        runs = groupby(utterances, partial(recording_for_context, self._recording_of))
        pieces = (
            (number, piece)
            for number, (_, run) in enumerate(runs)
            for piece in batched(run, lambda utterance: utterance.size, _PIECE)
        )
        for batch in batched(pieces, lambda piece: sum(u.size for u in piece[1]), _BATCH):
            yield [u for _, piece in batch for u in piece], [n for n, piece in batch for _ in piece]

    def scored(
        self, utterances: list[Utterance], recordings: list[int], step: Step
    ) -> list[Rescored]:
        if self._fresh:
            self._readers = {
                n: self._readers.get(n, cast(Readers, self._fresh)) for n in recordings
            }
            results = self._side_by_side(utterances, recordings, step)
        else:
            results = step(utterances, ())
        if not self._features:
            return results
        lists = [result.each_path() for result in results]
        ends = np.cumsum([len(part.input.hypotheses) for part in lists])
        for name, feature in self._features.items():
            columns = np.split(feature.of_recordings(lists, np.array(recordings)), ends[:-1])
            results = [r.with_feature(name, c) for r, c in zip(results, columns, strict=True)]
        return results

    def _side_by_side(
        self, utterances: list[Utterance], recordings: list[int], step: Step
    ) -> list[Rescored]:
        """Each recording's first utterance, then each one's second, and so on."""
        turns: dict[int, list[int]] = {}
        for _, places in groupby(range(len(recordings)), recordings.__getitem__):
            for turn, place in enumerate(places):
                turns.setdefault(turn, []).append(place)
        results: dict[int, Rescored] = {}
        for turn_places in turns.values():
            before = [self._readers[recordings[place]] for place in turn_places]
            scored = step([utterances[place] for place in turn_places], before)
            results.update(zip(turn_places, scored, strict=True))
            after = {}
            for carrier in self._fresh:
                chosen = [carrier.tokens_of(result.best()) for result in scored]
                after[carrier] = carrier.model.after_each(chosen, [x[carrier] for x in before])
            for row, place in enumerate(turn_places):
                readers = {carrier: cast(Mixture, each[row]) for carrier, each in after.items()}
                self._readers[recordings[place]] = cast(Readers, readers)
        return [results[place] for place in range(len(utterances))]
