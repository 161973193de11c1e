"""The place in the list, from 0, for recognisers whose scores are missing or poor."""

import numpy as np

from lmspn.arrays import Floats, ranges
from rescoring.features.feature import Batch, Feature, Scope


class ListRank(Feature):
    scope = Scope.LIST

    def of_lists(self, batch: Batch) -> Floats:
        return ranges(np.zeros_like(batch.counts), batch.counts).astype(float)
