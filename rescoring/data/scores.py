"""Named columns of scores, and how weights add them up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lmspn.arrays import Floats, Ints

FORMULA_TERMS = ("acoustic", "first_lm", "old_lm", "new_lm", "n_words", "n_oov")
FORMULA_WEIGHTS = ("lm_scale", "word_penalty", "oov_penalty", "old_lm_weight")

_OWN = (*FORMULA_WEIGHTS, "new_lm")


class Scores(dict[str, Floats]):
    """The parts of the scores of some hypotheses or arcs, unscaled, by name.

    `first_lm` is the input's LM or graph score, and `old_lm` the part that `new_lm` replaces.
    """

    @classmethod
    def of(cls, acoustic: Floats, first_lm: Floats, words: Floats) -> "Scores":
        """Before any model has scored."""
        terms = cls(dict.fromkeys(FORMULA_TERMS, np.zeros(len(acoustic))))
        return terms.plus(acoustic=acoustic, first_lm=first_lm, n_words=words)

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    @property
    def extra(self) -> dict[str, Floats]:
        return {name: column for name, column in self.items() if name not in FORMULA_TERMS}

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


@dataclass(frozen=True)
class WeightVector:
    """The weights in force for one utterance."""

    lm_scale: float
    word_penalty: float = 0.0
    oov_penalty: float = 0.0
    old_lm_weight: float = 0.0
    new_lm: float = 1.0
    extra: tuple[tuple[str, float], ...] = ()  # the further terms' weights, none of them 0
    fit: float | None = None  # of the models to the utterance, where their weights are automatic

    def weight(self, name: str) -> float:
        return float(getattr(self, name)) if name in _OWN else dict(self.extra).get(name, 0.0)

    def with_weights(
        self, weights: Mapping[str, float], fit: float | None = None
    ) -> "WeightVector":
        extra = dict(self.extra, **weights)
        scale, word, oov, old, new = (extra.pop(name, getattr(self, name)) for name in _OWN)
        pairs = tuple(pair for pair in extra.items() if pair[1])
        return WeightVector(scale, word, oov, old, new, pairs, self.fit if fit is None else fit)

    def in_nats(self, nats: float) -> float:
        """The weight at which 1 of a term adds so many nats to the total, divided by `unit`."""
        return float(f"{nats * self.unit / (self.lm_scale or 1):.4g}")

    def lm(self, terms: Scores) -> Floats:
        """The LM score that outputs carry: everything but the word penalty.

        A term that is not scored yet counts as 0.
        """
        new_lm = terms["new_lm"] if self.new_lm == 1 else self.new_lm * terms["new_lm"]
        lm: Floats = terms["first_lm"] + (1 - self.old_lm_weight) * (new_lm - terms["old_lm"])
        if self.oov_penalty:
            lm -= self.oov_penalty * terms["n_oov"]
        for name, weight in self.extra:
            if name in terms:
                lm += weight * terms[name]
        return lm

    def total(self, terms: Scores) -> Floats:
        return terms["acoustic"] + self.lm_scale * (
            self.lm(terms) - self.word_penalty * terms["n_words"]
        )

    @property
    def unit(self) -> float:
        """Totals are divided by this for beams and posteriors, as Kaldi divides by LMWT."""
        return max(self.lm_scale, 1.0)

    def __str__(self) -> str:
        if self.fit is not None:  # the same for every utterance
            return f"lm_scale={self.lm_scale:.10g} word_penalty={self.word_penalty:.10g} automatic"
        names = FORMULA_WEIGHTS + ("new_lm",) * (self.new_lm != 1) + tuple(dict(self.extra))
        return " ".join(f"{name}={self.weight(name):.10g}" for name in names)
