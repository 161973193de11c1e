"""Counts, over a run, the input's words that each model lacks."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from rescoring.data.notes import Notes
from rescoring.data.utterance import Lattice
from rescoring.engine.engine import Engine
from rescoring.features.feature import Batch
from rescoring.features.old_lm import OldLm
from rescoring.features.spelling import Coverage


class CoverageCheck:
    """Refuses a model that lacks most words. Unless `is_reported`, it counts only for that."""

    def __init__(self, engine: Engine, notes: Notes, is_reported: bool) -> None:
        self._engine, self._notes, self._is_reported = engine, notes, is_reported
        self._counting = threading.Lock()  # batches of lattices may be scored in threads
        self.by_model: dict[str, Coverage] = {}

    def add_lists(self, batch: Batch) -> None:
        counts = np.bincount(batch.label).tolist()
        if self._is_reported or self._may_lack_most(batch.labels, counts):
            self._add(dict(zip(batch.labels, counts, strict=True)))

    def add_lattices(self, lattices: Sequence[Lattice]) -> None:
        if self._engine.settings.allow_oov and not self._is_reported:
            return
        counts: Counter[str] = Counter()
        for lattice in lattices:
            if lattice.greedy is not None:  # its other words are mostly misspellings
                counts.update(lattice.greedy)
                continue
            totals = np.bincount(lattice.label, minlength=len(lattice.labels)).tolist()
            counts.update({label: n for label, n in zip(lattice.labels, totals, strict=True) if n})
        with self._counting:
            self._add(counts)

    def _may_lack_most(self, labels: list[str], counts: list[int]) -> bool:
        spellers, third = self._engine.features.spellers.values(), sum(counts[1:]) / 3
        return any(sum(compress(counts, map(s.is_oov, labels))) > third for s in spellers)

    def _add(self, label_counts: Mapping[str, int]) -> None:
        for name, speller in self._engine.features.spellers.items():
            coverage = self.by_model.setdefault(name, Coverage(name, speller))
            coverage.add(label_counts)
            if not self._engine.settings.allow_oov:
                coverage.check()
        old = self._engine.features.get("old_lm")
        if isinstance(old, OldLm) and (lacked := next(filter(old.never_priced, label_counts), "")):
            self._notes.warn(
                "the old LM does not match the input: it has no <unk>, and lacks words such as "
                "this. Those keep their first-pass price",
                repr(lacked),
            )
