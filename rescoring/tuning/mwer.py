"""Fits weights: the fewest expected errors under a softmax of the totals, by L-BFGS.

The total is linear in a few columns, whose coefficients give the weights back. The first columns
are "corners": the formula with its scales at their extremes, so that any positive blend of them
is a valid ranking. The coefficients' size is the softmax's sharpness.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from lmspn.arrays import Bools, Floats, Ints, starts_of
from rescoring.data.scores import WeightVector
from rescoring.engine.weights import MAX_WEIGHT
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
_PENALTIES = {"word_penalty": "n_words", "oov_penalty": "n_oov"}


class MwerObjective:
    """`default` has the fixed weights, and those to which the `free` ones are drawn."""

    def __init__(self, table: Table, default: WeightVector, free: Collection[str]) -> None:
        self.table, self.default = table, default
        terms, self._firsts = table.terms, starts_of(table.counts)
        self.possible = np.isfinite(terms["acoustic"])
        terms = terms.plus(acoustic=np.where(self.possible, terms["acoustic"], 0))
        signed = {**terms, **{weight: -terms[name] for weight, name in _PENALTIES.items()}}
        # A weight whose column is the same throughout each list keeps its default.
        self.names = [n for n in free if default.lm_scale and self._spread(signed.get(n))]
        held = default.with_weights(dict.fromkeys(self.names, 0.0))
        shares = [held.old_lm_weight]
        if "old_lm_weight" in free and self._spread(terms["old_lm"]):
            shares = [0.0, 1.0]
        lms = [
            replace(held, old_lm_weight=share).lm(terms) - held.word_penalty * terms["n_words"]
            for share in shares
        ]
        scale, kept = default.lm_scale, default.old_lm_weight
        blend = [1 - kept, kept] if len(shares) > 1 else [1.0]
        # Rows of (the acoustic score's weight, lm_scale, old_lm_weight), and their prior sizes.
        if "lm_scale" in free and self._spread(terms["acoustic"]) and any(map(self._spread, lms)):
            self._corners = np.array([(1, 0, 0), *((0, 1, share) for share in shares)], float)
            columns, prior = [terms["acoustic"], *lms], [1.0, *(scale * part for part in blend)]
        else:
            self._corners = np.array([(1, scale, share) for share in shares], float)
            columns, prior = [terms["acoustic"] + scale * lm for lm in lms], blend
        columns += [signed[name] for name in self.names]
        prior = prior + [scale * default.weight(name) for name in self.names]

        self._spreads = np.array([self._spread(column) or 1.0 for column in columns])
        self._matrix = np.array([self._centred(c) for c in columns]) / self._spreads[:, None]
        # From coefficients to the acoustic score's weight, and lm_scale's over its default.
        self._scales = np.zeros((2, len(columns)))
        self._scales[:, : len(self._corners)] = self._corners.T[:2] / [[1], [scale or 1]]
        self._scales[1] = self._scales[1] if self._scales[1].any() else self._scales[0]
        self._scales /= self._spreads
        self._prior = np.array(prior) * self._spreads
        self._prior *= _PRIOR_SPREAD / (self._spread(self._prior @ self._matrix) or _PRIOR_SPREAD)

    def fit(
        self,
        lists: Bools,
        rows: Bools,
        without: Collection[str],
        start: Floats | None,
        penalty: float,
    ) -> Floats:
        """Coefficients for some of the lists and rows, with the terms `without` at 0."""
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
        used = np.array([True] * len(self._corners) + [n not in without for n in self.names])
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
            return value + penalty * (
                away @ away + strayed**2
            ), matrix @ slopes + 2 * penalty * pull

        result = np.where(used, self._prior if start is None else start, 0)
        if len(counts):
            bounds = [(_LEAST_CORNER, None)] * len(self._corners)
            if self._corners[0, 1] == 0 or len(self._corners) == 1:
                bounds[0] = (_LEAST_ACOUSTIC, None)
            bounds += [(None, None)] * (len(prior) - len(bounds))  # type: ignore[list-item]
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

    def ranking(self, coefficients: Floats) -> WeightVector:
        corners, rest = np.split(coefficients / self._spreads, [len(self._corners)])
        acoustic, scales, shares = self._corners.T
        scale = corners @ scales
        weights = {"lm_scale": scale / (corners @ acoustic)}
        if scale:
            weights["old_lm_weight"] = round(corners @ (scales * shares) / scale, 3)
            weights |= dict(zip(self.names, rest / scale, strict=True))
        changed = {n: w for n, w in weights.items() if not np.isclose(w, self.default.weight(n))}
        rounded = (float(f"{np.clip(w, -MAX_WEIGHT, MAX_WEIGHT):.4g}") for w in changed.values())
        return self.default.with_weights(dict(zip(changed, rounded, strict=True)))

    def _centred(self, column: Floats) -> Floats:
        sums = np.add.reduceat(column * self.possible, self._firsts)
        means = sums / np.maximum(np.add.reduceat(self.possible, self._firsts, dtype=int), 1)
        return (column - np.repeat(means, self.table.counts)) * self.possible

    def _spread(self, column: Floats | None) -> float:
        """The root mean square about each list's mean, over the lists where there is any."""
        if column is None:
            return 0.0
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
