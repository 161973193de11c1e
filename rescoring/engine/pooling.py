"""Pools evidence over a recording, or over the run where no recordings are known.

One sentence says little of what kind of speech it is. The pools depend on the input alone, so
neither batches nor shards change a result.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from lmspn.arrays import Floats
from rescoring.data.recordings import RecordingOf, known_recording
from rescoring.data.utterance import Pooled, Utterance
from rescoring.engine.engine import Engine
from rescoring.engine.lists import evidence_of_fit

# A longer run is cut into pools of one to two times this many words, which are held in memory.
_POOL_WORDS = 10_000
_ARCS_A_WORD = 200  # so that large lattices fill a pool sooner
_MEMORY = 2500  # words of a pipe, over which their evidence fades to a third
_SAMPLE = 100  # utterances of a pool, that the models score for their fit

IsWanted = Callable[[Utterance], bool]


def with_pooled(
    engine: Engine,
    utterances: Iterable[Utterance],
    recording_of: RecordingOf | None,
    is_wanted: IsWanted,
) -> Iterator[Utterance]:
    """The wanted utterances. `is_wanted` is asked of each in turn."""
    if not (engine.weighs_models or engine.settings.gate):
        yield from filter(is_wanted, utterances)
        return
    for _, of_recording in groupby(utterances, lambda u: known_recording(recording_of, u)):
        judge = Judge(engine)
        for pool in _pools(of_recording):
            wanted = list(map(is_wanted, pool))
            if any(wanted) or pool[0].source.is_live:
                yield from (u for u, keeps in zip(judge(pool), wanted, strict=True) if keeps)


def _cost(utterance: Utterance) -> float:
    return max(len(utterance.first_pass()) + 1, utterance.size / _ARCS_A_WORD)


def _pools(utterances: Iterable[Utterance]) -> Iterator[list[Utterance]]:
    """A pipe's utterances come alone, as its writer may be waiting for each answer."""
    full: list[Utterance] = []  # held until it is sure that the next will not be a scrap
    pool: list[Utterance] = []
    size = 0.0
    for utterance in utterances:
        pool.append(utterance)
        size += _cost(utterance)
        if utterance.source.is_live:
            yield full + pool
            full, pool, size = [], [], 0.0
        elif size >= _POOL_WORDS:
            if full:
                yield full
            full, pool, size = pool, [], 0.0
    if full or pool:
        yield full + pool


class Judge:
    """Of one recording's pools. From a pipe, what came earlier counts too, and slowly fades."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._earlier: dict[str, Floats] = {}

    def __call__(self, pool: list[Utterance]) -> list[Utterance]:
        engine, passes = self._engine, [True] * len(pool)
        if gate := engine.settings.gate:
            evidence = np.array(list(map(gate.evidence, pool)))
            passes = gate.passes(pool, evidence, self._total("gate", evidence, pool)).tolist()
            engine = engine if all(passes) else engine.fallback
        others: list[Floats | None] = [None] * len(pool)
        if engine.fits_models_to(pool[0].source) and (len(pool) > 1 or pool[0].source.is_live):
            step = len(pool) // _SAMPLE + 1
            evidence = evidence_of_fit(engine, pool[::step])
            total = self._total("fit", evidence, pool)
            others = [total] * len(pool)
            others[::step] = total - evidence
        verdicts = map(Pooled, passes, others)
        return [replace(u, pooled=verdict) for u, verdict in zip(pool, verdicts, strict=True)]

    def _total(self, kind: str, evidence: Floats, pool: list[Utterance]) -> Floats:
        total: Floats = evidence.sum(0) + self._earlier.get(kind, 0.0)
        if pool[-1].source.is_live:
            self._earlier[kind] = total * np.exp(-_cost(pool[-1]) / _MEMORY)
        return total
