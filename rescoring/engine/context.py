"""Scores the utterances of recordings in their context, many recordings side by side."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, cast

import numpy as np

from lmspn.arrays import batched
from lmspn.mixture import Mixture
from rescoring.data.results import Rescored
from rescoring.data.utterance import Utterance
from rescoring.features.feature import Readers
from rescoring.features.recording import Recording

if TYPE_CHECKING:
    from rescoring.api.rescorer import Rescorer

# In tokens or arcs. A longer recording is scored in pieces, and only models read across them.
_PIECE = 200_000
_BATCH = 400_000

RecordingOf = Callable[[str], str]
# Scores utterances, given each one's readers if models carry history.
Step = Callable[[Sequence[Utterance], Sequence[Readers]], list[Rescored]]

log = logging.getLogger(__name__)


def recording_in_id(id: str) -> str:
    return re.sub(r"(?<=.)[-_][^-_]*$", "", id)


def recording(recording_of: RecordingOf, utterance: Utterance) -> str:
    """The user knows best, then the input. The id is a last resort."""
    own = utterance.place.recording if recording_of is recording_in_id else None
    return own or recording_of(utterance.id)


class Context:
    def __init__(self, rescorer: "Rescorer", recording_of: RecordingOf) -> None:
        self._recording_of = recording_of
        self._fresh = {term: term.model for term in rescorer.carriers}
        self._readers: dict[int, Readers] = {}
        is_wanted = rescorer.shows_all_terms or rescorer.weighing.given.get("recording")
        self._term = cast(Recording, rescorer.terms.get("recording")) if is_wanted else None
        if not (self._fresh or self._term or rescorer.proposers):
            log.warning(
                "--carry-context changes nothing without a recurrent SPN or a weight for the "
                "recording term"
            )

    def batches(
        self, utterances: Iterable[Utterance]
    ) -> Iterator[tuple[list[Utterance], list[int]]]:
        """Some utterances, with a number for each one's recording."""
        runs = groupby(utterances, partial(recording, self._recording_of))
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
        if self._term is None:
            return results
        lists = [result.each_path() for result in results]
        ends = np.cumsum([len(part.input.hypotheses) for part in lists])
        parts = np.split(self._term.of_recordings(lists, np.array(recordings)), ends[:-1])
        return [r.with_feature("recording", part) for r, part in zip(results, parts, strict=True)]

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
            for term in self._fresh:
                chosen = [term.tokens_of(result.best()) for result in scored]
                after[term] = term.model.after_each(chosen, [own[term] for own in before])
            for row, place in enumerate(turn_places):
                readers = {term: cast(Mixture, each[row]) for term, each in after.items()}
                self._readers[recordings[place]] = cast(Readers, readers)
        return [results[place] for place in range(len(utterances))]
