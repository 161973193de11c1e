"""Scores the utterances of recordings in their context, many recordings side by side."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import cast

import numpy as np

from lmspn.arrays import batched
from lmspn.mixture import Mixture
from rescoring.data.results import Rescored
from rescoring.data.utterance import Utterance
from rescoring.engine.scoring import Readers, Scoring
from rescoring.terms.recording import Recording

# In tokens or arcs. A longer recording is scored in pieces, and only models read across them.
_PIECE = 200_000
_BATCH = 400_000

RecordingOf = Callable[[str], str]
# Scores utterances, given each one's readers if models carry history.
Step = Callable[[Sequence[Utterance], Sequence[Readers] | None], list[Rescored]]


def recording_in_id(id: str) -> str:
    return re.sub(r"(?<=.)[-_][^-_]*$", "", id)


def recording(recording_of: RecordingOf, utterance: Utterance) -> str:
    """The user knows best, then the input. The id is a last resort."""
    return (recording_of is recording_in_id and utterance.place.recording) or recording_of(
        utterance.id
    )


def in_context(
    scoring: Scoring,
    step: Step,
    prepare: Callable[[list[Utterance], list[int]], Sequence[Utterance]],
    utterances: Iterable[Utterance],
    recording_of: RecordingOf,
) -> Iterator[Rescored]:
    """`prepare` sees each batch first, with a number for each utterance's recording."""
    fresh = {n: t.model for n, t in scoring.models.items() if t.model.carries_history}
    fresh.pop("old_lm", None)
    pieces = (
        (number, piece)
        for number, (_, run) in enumerate(groupby(utterances, partial(recording, recording_of)))
        for piece in batched(run, lambda utterance: utterance.size, _PIECE)
    )
    readers: dict[int, Readers] = {}
    for batch in batched(pieces, lambda piece: sum(u.size for u in piece[1]), _BATCH):
        recordings = [number for number, piece in batch for _ in piece]
        flat = prepare([utterance for _, piece in batch for utterance in piece], recordings)
        if fresh:
            readers = {number: readers.get(number, fresh) for number in recordings}
            results = _side_by_side(scoring, step, flat, recordings, readers)
        else:
            results = step(flat, None)
        for name, term in scoring.terms.items():
            if isinstance(term, Recording):
                lists = [result.each_path() for result in results]
                ends = np.cumsum([len(part.input.hypotheses) for part in lists])
                parts = np.split(term.of_recordings(lists, np.array(recordings)), ends[:-1])
                results = [r.with_term(name, p) for r, p in zip(results, parts, strict=True)]
        yield from results


def _side_by_side(
    scoring: Scoring,
    step: Step,
    utterances: Sequence[Utterance],
    recordings: list[int],
    readers: dict[int, Readers],
) -> list[Rescored]:
    """Each recording's first utterance, then each one's second, and so on. Updates `readers`."""
    turns: dict[int, list[int]] = {}
    for _, places in groupby(range(len(recordings)), recordings.__getitem__):
        for turn, place in enumerate(places):
            turns.setdefault(turn, []).append(place)
    results: dict[int, Rescored] = {}
    for turn_places in turns.values():
        before = [readers[recordings[place]] for place in turn_places]
        scored = step([utterances[place] for place in turn_places], before)
        results.update(zip(turn_places, scored, strict=True))
        after = {}
        for name in before[0]:
            term = scoring.models[name]
            chosen = [term.tokens_of(result.best()) for result in scored]
            after[name] = term.model.after_each(chosen, [own[name] for own in before])
        for row, place in enumerate(turn_places):
            readers[recordings[place]] = {n: cast(Mixture, each[row]) for n, each in after.items()}
    return [results[place] for place in range(len(utterances))]
