"""A number that each hypothesis carries in the input."""

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.data.utterance import NBest
from rescoring.features.feature import Batch, Feature, Scope


class Column(Feature):
    scope = Scope.LIST

    def __init__(self, key: str) -> None:
        self._key = key

    def of_lists(self, batch: Batch) -> Floats:
        return np.concatenate([self._of(nbest) for nbest in batch.lists])

    def _of(self, nbest: NBest) -> Floats:
        if (column := nbest.columns.get(self._key.lower())) is not None:
            return column
        if nbest.hypotheses == [[]]:  # a silent clip
            return np.zeros(1)
        raise LmspnError(
            f"{nbest.id}: not every hypothesis has a finite number under {self._key!r}, which "
            f"--column needs. The keys that they all have: {', '.join(nbest.columns) or 'none'}."
        )
