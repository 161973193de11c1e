"""Cross-validation: the folds, and which features earn a weight."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from rescoring.data.weights import WeightVector
from rescoring.tuning.mwer import MwerObjective

FOLDS = 5
MIN_GROUPS = 10
# Standard errors by which a gain must be above 0. On a large set, an idle weight does little harm.
_SURE, _SURE_IF_LARGE, _LARGE = 1.0, 0.3, 1000


@dataclass(frozen=True)
class Folds:
    group: Ints  # of each utterance; a group is never split
    fold: Ints

    @classmethod
    def of(cls, recordings: Sequence[str], sentences: Sequence[tuple[int, ...]]) -> "Folds | None":
        """Keeps recordings and repeated sentences together, as far as that leaves enough groups.

        None if there are too few utterances.
        """
        long = [sentence if len(sentence) > 3 else n for n, sentence in enumerate(sentences)]
        alone = range(len(sentences))
        for keys in ((recordings, sentences), (recordings, long), (sentences,), (long,), (alone,)):
            sizes = np.bincount(group := _linked(keys))
            if len(sizes) >= MIN_GROUPS and 3 * sizes.max() <= len(group):
                break
        else:
            return None
        fold, filled = np.empty(len(sizes), int), np.zeros(FOLDS)
        for number in np.argsort(-sizes, kind="stable"):
            fold[number] = filled.argmin()
            filled[fold[number]] += sizes[number]
        return cls(group, fold[group])

    def sureness(self, gains: Floats) -> float:
        """The sum of the utterances' gains, in standard errors."""
        return float(gains.sum() / (self.standard_error(gains) + 1e-3))

    def standard_error(self, values: Floats) -> float:
        """Of the sum of the utterances' values."""
        by_group = np.bincount(self.group, values)
        return float(by_group.std(ddof=1) * np.sqrt(len(by_group)))

    def is_sure(self, gains: Floats, strictness: float = 1.0) -> bool:
        enough = _SURE if len(self.group) < _LARGE else _SURE_IF_LARGE
        return self.sureness(gains) > strictness * enough


def _linked(keys: Sequence[Sequence[Hashable]]) -> Ints:
    """A number for each set of utterances that any chain of equal keys joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size, firsts = len(keys[0]), []
    for column in keys:
        first_of: dict[Hashable, int] = {}
        firsts += [first_of.setdefault(key, row) for row, key in enumerate(column)]
    links = np.array([np.arange(len(firsts)) % size, firsts], np.int32)
    group: Ints = connected_components(coo_array((np.ones(len(firsts)), links), (size, size)))[1]
    return group


@dataclass(frozen=True)
class Option:
    """Something that tuning may do without: some features, and the candidates that need it."""

    features: tuple[str, ...]
    rows: Bools | None = None


@dataclass(frozen=True)
class Trial:
    """Each fold, ranked by the weights that were fitted on the others."""

    coefficients: list[Floats]
    rows: Ints  # chosen
    errors: Floats
    expected_errors: Floats


@dataclass(frozen=True)
class Selection:
    weights: WeightVector
    rows: Bools  # the candidates left
    trial: Trial | None
    without: dict[str, Trial]  # for each option that is kept
    dropped: list[str]
    fold_weights: list[WeightVector]  # of the trial


def select(
    objective: MwerObjective, folds: Folds | None, options: Mapping[str, Option], l2: float
) -> Selection:
    """Drops the least useful option until each one left helps out of fold."""
    table, kept = objective.table, list(options)

    def settings(kept: list[str]) -> tuple[Bools, list[str]]:
        gone = [option for name, option in options.items() if name not in kept]
        rows = np.ones_like(objective.possible)
        for option in gone:
            if option.rows is not None:
                rows &= ~option.rows
        return rows, [feature for option in gone for feature in option.features]

    def attempt(folds: Folds, kept: list[str], like: Trial | None) -> Trial:
        (rows, without), totals, fitted = settings(kept), np.empty(len(table.errors)), []
        for fold in range(FOLDS):
            start = like.coefficients[fold] if like else None
            fitted.append(objective.fit(folds.fold != fold, rows, without, start, l2))
            held_out = np.repeat(folds.fold == fold, table.counts)
            totals[held_out] = objective.totals(fitted[-1], rows)[held_out]
        chosen = table.choices(totals)
        return Trial(fitted, chosen, table.errors[chosen], objective.expected_errors(totals))

    trial, without = attempt(folds, kept, None) if folds else None, {}
    while folds and trial and kept:
        without = {name: attempt(folds, [n for n in kept if n != name], trial) for name in kept}
        # Expected errors move with every utterance, so they judge more steadily than counts.
        gains = {n: other.expected_errors - trial.expected_errors for n, other in without.items()}
        worst = min((folds.sureness(gain), name) for name, gain in gains.items())[1]
        if folds.is_sure(gains[worst]):
            break
        kept.remove(worst)
        trial = without.pop(worst)
    rows, unused = settings(kept)
    start = np.mean(trial.coefficients, 0) if trial else None
    everything = np.ones(len(table.counts), bool)
    fitted = objective.fit(everything, rows, unused, start, l2)
    dropped = [name for name in options if name not in kept]
    by_fold = [objective.weights(of_fold) for of_fold in trial.coefficients] if trial else []
    return Selection(objective.weights(fitted), rows, trial, without, dropped, by_fold)
