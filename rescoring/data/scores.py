"""Named columns of scores: the features' values for some hypotheses or arcs."""

from collections.abc import Sequence

import numpy as np

from lmspn.arrays import Floats, Ints

# Every table has these. `first_lm` is the input's LM or graph score, and `old_lm` the part of it
# that `new_lm` replaces.
CORE_FEATURES = ("acoustic", "first_lm", "old_lm", "new_lm", "n_words", "n_oov")


class Scores(dict[str, Floats]):
    """Unweighted, by the feature's name."""

    @classmethod
    def of(cls, acoustic: Floats, first_lm: Floats, words: Floats) -> "Scores":
        """Before any model has scored."""
        scores = cls(dict.fromkeys(CORE_FEATURES, np.zeros(len(acoustic))))
        return scores.plus(acoustic=acoustic, first_lm=first_lm, n_words=words)

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    @property
    def extra(self) -> dict[str, Floats]:
        return {name: column for name, column in self.items() if name not in CORE_FEATURES}

    def plus(self, /, **columns: Floats) -> "Scores":
        return Scores(self, **columns)

    def take(self, rows: Ints | slice) -> "Scores":
        return Scores({name: column[rows] for name, column in self.items()})

    def sums(self, firsts: Ints) -> "Scores":
        """Over the runs of rows that begin at `firsts`."""
        return Scores({name: np.add.reduceat(column, firsts) for name, column in self.items()})

    def spread(self, rows: Ints, count: int) -> "Scores":
        """As these `rows` of `count`, the others being 0."""
        return Scores({name: np.bincount(rows, c, count).astype(float) for name, c in self.items()})
