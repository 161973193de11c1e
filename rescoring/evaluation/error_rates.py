"""Error rates, their bootstrap intervals, and the paired test between two systems."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lmspn.arrays import Floats
from rescoring.evaluation.alignment import Errors

BOOTSTRAP_SAMPLES = 10_000
MIN_UTTERANCES = 10  # from fewer, the bootstrap's intervals are far too narrow


@dataclass(frozen=True)
class ErrorRate:
    """One system's errors, utterance by utterance."""

    utterances: list[Errors]
    name: str = "WER"

    @property
    def sum(self) -> Errors:
        return Errors(*map(sum, zip(Errors(0, 0, 0, 0), *self.utterances, strict=True)))

    @property
    def errors(self) -> int:
        return self.sum.total

    @property
    def length(self) -> int:
        """The references' words, or characters."""
        return self.sum.words

    @property
    def rate(self) -> float:
        """In percent. With no reference words, each insertion counts as 100%."""
        return 100 * self.errors / max(self.length, 1)

    def resampled(self) -> Floats:
        """Rates of utterances drawn with replacement: the same draws for any system."""
        return _resampled(tuple((errors.total, errors.words) for errors in self.utterances))

    def interval(self) -> tuple[float, float] | None:
        return _middle(self.resampled()) if len(self.utterances) >= MIN_UTTERANCES else None

    def __str__(self) -> str:
        errors = self.sum
        return (
            f"%{self.name} {self.rate:.2f} [ {errors.total} / {errors.words}, "
            f"{errors.insertions} ins, {errors.deletions} del, {errors.substitutions} sub ]"
        )


@dataclass(frozen=True)
class Comparison:
    """A paired bootstrap of `after` minus `before`, in points."""

    change: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None  # two-sided

    @classmethod
    def of(cls, before: ErrorRate, after: ErrorRate) -> "Comparison":
        if len(before.utterances) < MIN_UTTERANCES:
            return cls(after.rate - before.rate)
        changes = after.resampled() - before.resampled()
        tail = min((changes >= 0).sum(), (changes <= 0).sum())
        # If k utterances differ, chance alone favours one side in all of them 2 times in 2^k.
        pairs = zip(before.utterances, after.utterances, strict=True)
        floor = 2 * 0.5 ** sum(first.total != second.total for first, second in pairs)
        p_value = min(max(2 * float(tail + 1) / (len(changes) + 1), floor), 1.0)
        return cls(after.rate - before.rate, _middle(changes), p_value)

    def __str__(self) -> str:
        if not self.interval:
            return f"{self.change:+.2f}, from too few utterances to tell it from chance"
        low, high = self.interval
        return (
            f"{self.change:+.2f}, 95% interval [{low:+.2f}, {high:+.2f}], "
            f"p = {self.p_value:.4f} (paired bootstrap)"
        )


@lru_cache(maxsize=2)  # a system, and the first, which it is compared with
def _resampled(rows: tuple[tuple[int, int], ...]) -> Floats:
    errors, words = np.array(rows, np.int32).T.copy()
    generator, rates = np.random.default_rng(0), []
    for _ in range(BOOTSTRAP_SAMPLES // 50):
        draws = generator.integers(len(words), size=(50, len(words)))
        rates.append(100 * errors[draws].sum(1) / np.maximum(words[draws].sum(1), 1))
    return np.concatenate(rates)


def _middle(samples: Floats) -> tuple[float, float]:
    low, high = np.percentile(samples, [2.5, 97.5]).tolist()
    return low, high
