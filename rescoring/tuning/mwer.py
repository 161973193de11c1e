"""Minimum word error rate (MWER) training: the fewest expected errors under a softmax, by L-BFGS.

The fitted vector is a weighted sum of directions. The first are "corners": the acoustic score, and
the LM score with the old LM all replaced or all kept, so that any positive blend of them is valid.
Each free feature is one more. The coefficients' size is the softmax's sharpness.
"""

from collections.abc import Collection, Mapping

import numpy as np

from lmspn.arrays import Bools, Floats, Ints, starts_of
from rescoring.data.weights import MAX_WEIGHT, PENALISED, WeightVector
from rescoring.tuning.candidates import Table

# The loss is in errors. L2 tells on a small dev set: it is on the coefficients' distance from the
# default's direction, and on ln lm_scale's.
L2 = 0.2
# The weight of -ln P(a list's best candidates). Expected errors alone go flat once a list is surely
# wrong, which leaves the fit in poor local minima.
_GUIDE = 0.5
_PRIOR_SPREAD = 2.0  # of the default weights' totals within a list
_LEAST_CORNER = 1e-3
_LEAST_ACOUSTIC = 0.1  # every weight is divided by this coefficient

Direction = Mapping[str, float]  # what 1 of each feature adds to the total


class MwerObjective:
    """`default` has the fixed weights, and those to which the `free` ones, by flag, are drawn."""

    def __init__(self, table: Table, default: WeightVector, free: Collection[str]) -> None:
        self.table, self.default, self._firsts = table, default, starts_of(table.counts)
        self.possible = np.isfinite(table.scores["acoustic"])
        acoustic = np.where(self.possible, table.scores["acoustic"], 0)
        self._scores = table.scores.plus(acoustic=acoustic)
        # A feature that is the same throughout each list keeps its default weight.
        features = (PENALISED.get(name, name) for name in free)
        self.names = [name for name in features if default.lm_scale and self._varies({name: 1})]
        corners, prior = self._corners(free)
        self._corner_count = len(corners)
        self._directions = [*corners, *({name: 1.0} for name in self.names)]
        prior += [default.lm_scale * default[name] for name in self.names]

        columns = list(map(self._column, self._directions))
        self._spreads = np.array([self._spread(column) or 1.0 for column in columns])
        self._matrix = np.array([self._centred(c) for c in columns]) / self._spreads[:, None]
        # From coefficients to the acoustic score's weight, and lm_scale's over its default.
        of_acoustic, of_lm = self._weights_of("acoustic"), self._weights_of("first_lm")
        of_scale = of_lm / default.lm_scale if default.lm_scale else of_acoustic
        self._scales = np.array([of_acoustic, of_scale])
        self._prior = np.array(prior) * self._spreads
        self._prior *= _PRIOR_SPREAD / (self._spread(self._prior @ self._matrix) or _PRIOR_SPREAD)

    def _corners(self, free: Collection[str]) -> tuple[list[Direction], list[float]]:
        """(the corners, the default's size along each)."""
        held, scale = self.default.updated(dict.fromkeys(self.names, 0.0)), self.default.lm_scale
        lms, blend = [held.by_feature], [1.0]
        if "old_lm_weight" in free and self._varies({"old_lm": 1}):
            extremes = (held.flags() | {"old_lm_weight": kept} for kept in (0.0, 1.0))
            lms = [WeightVector.of_flags(flags).by_feature for flags in extremes]
            blend = [-held["old_lm"], 1 + held["old_lm"]]
        acoustic = {"acoustic": 1.0}
        if "lm_scale" in free and self._varies(acoustic) and any(map(self._varies, lms)):
            return [acoustic, *lms], [1.0, *(scale * part for part in blend)]
        return [acoustic | {name: scale * w for name, w in lm.items()} for lm in lms], blend

    def _column(self, direction: Direction) -> Floats:
        parts = (w * self._scores[name] for name, w in direction.items() if name in self._scores)
        return sum(parts, np.zeros(len(self.possible)))

    def _varies(self, direction: Direction) -> bool:
        return bool(self._spread(self._column(direction)))

    def _weights_of(self, feature: str) -> Floats:
        """Its weight in the total, for 1 of each coefficient."""
        weights = [direction.get(feature, 0.0) for direction in self._directions]
        return np.array(weights) / self._spreads

    def fit(
        self,
        lists: Bools,
        rows: Bools,
        without: Collection[str],
        start: Floats | None,
        penalty: float,
    ) -> Floats:
        """Coefficients for some of the lists and rows, with the features `without` at 0."""
        from scipy.optimize import minimize

        table = self.table
        rows = rows & self.possible
        least = np.minimum.reduceat(np.where(rows, table.errors, np.inf), self._firsts)
        regret = np.where(rows, table.errors - np.repeat(least, table.counts), 0)
        rows &= np.repeat(lists & (np.add.reduceat(regret, self._firsts) > 0), table.counts)
        counts = np.add.reduceat(rows, self._firsts, dtype=int)
        counts, matrix, errors = counts[counts > 0], self._matrix[:, rows], regret[rows]
        firsts, is_best = starts_of(counts), np.flatnonzero(errors == 0)
        best_counts = np.diff(np.searchsorted(is_best, firsts), append=len(is_best))
        used = np.array([True] * self._corner_count + [n not in without for n in self.names])
        matrix, prior = np.ascontiguousarray(matrix[used]), self._prior[used]

        aside = np.eye(len(prior)) - np.outer(prior, prior) / (prior @ prior)
        scales = self._scales[:, used]

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            totals = coefficients @ matrix
            shares, log_sums = _softmax(totals, counts)
            among_best, log_best = _softmax(totals[is_best], best_counts)
            expected = np.add.reduceat(shares * errors, firsts)
            slopes = shares * (errors - np.repeat(expected, counts) + _GUIDE)
            slopes[is_best] -= _GUIDE * among_best
            acoustic, scale = scales @ coefficients
            away, strayed = aside @ coefficients, np.log(scale / acoustic)
            pull = away + strayed * (scales[1] / scale - scales[0] / acoustic)
            value = (expected + _GUIDE * (log_sums - log_best)).sum()
            value += penalty * (away @ away + strayed**2)
            return value, matrix @ slopes + 2 * penalty * pull

        result = np.where(used, self._prior if start is None else start, 0)
        if len(counts):
            bounds = np.full((len(prior), 2), [-np.inf, np.inf])
            bounds[: self._corner_count, 0] = _LEAST_CORNER
            if np.count_nonzero(self._scales[0]) == 1:
                bounds[0, 0] = _LEAST_ACOUSTIC
            options = {"ftol": 1e-6, "maxiter": 200}
            found = minimize(loss, result[used], jac=True, bounds=bounds, options=options)
            result[used] = found.x
        return result

    def totals(self, coefficients: Floats, rows: Bools) -> Floats:
        return np.where(rows & self.possible, coefficients @ self._matrix, -1e30)

    def expected_errors(self, totals: Floats) -> Floats:
        """Of each list."""
        shares = _softmax(totals, self.table.counts)[0]
        return np.add.reduceat(shares * self.table.errors, self._firsts)

    def weights(self, coefficients: Floats) -> WeightVector:
        """Rounded, in the units of the flags, where they differ from the default."""
        features = dict.fromkeys(name for direction in self._directions for name in direction)
        in_total = {name: float(coefficients @ self._weights_of(name)) for name in features}
        acoustic, lm = in_total.pop("acoustic"), in_total["first_lm"]
        if not lm:
            return self.default
        fitted = WeightVector(lm / acoustic, {n: w / lm for n, w in in_total.items()}).flags()
        fitted["old_lm_weight"] = round(fitted["old_lm_weight"], 3)
        flags = self.default.flags()
        for name in flags | fitted:
            if not np.isclose(weight := fitted.get(name, 0.0), flags.get(name, 0.0)):
                flags[name] = float(f"{np.clip(weight, -MAX_WEIGHT, MAX_WEIGHT):.4g}")
        return WeightVector.of_flags(flags)

    def _centred(self, column: Floats) -> Floats:
        sums = np.add.reduceat(column * self.possible, self._firsts)
        means = sums / np.maximum(np.add.reduceat(self.possible, self._firsts, dtype=int), 1)
        return (column - np.repeat(means, self.table.counts)) * self.possible

    def _spread(self, column: Floats) -> float:
        """The root mean square about each list's mean, over the lists where there is any."""
        squares = np.add.reduceat(self._centred(column) ** 2, self._firsts) / self.table.counts
        squares = squares[squares > 1e-12]
        return float(np.sqrt(squares.mean())) if len(squares) else 0.0


def _softmax(totals: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """(each row's share of its list, the ln of each list's sum)."""
    firsts = starts_of(counts)
    tops = np.maximum.reduceat(totals, firsts)
    shares = np.exp(totals - np.repeat(tops, counts))
    sums = np.add.reduceat(shares, firsts)
    return shares / np.repeat(sums, counts), tops + np.log(sums)
