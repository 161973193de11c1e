"""Fits the odds of a change to the first input, and tries them with each whole set left out.

It prints the table of results, and the weights for `rescoring/rover/odds.py`. Run it from the
project's root, as `python -m recipes.combine.fit DATA`, where DATA holds the unpacked sets.
"""

import logging
from collections import defaultdict
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.common import FOLDER, heading, row
from lmspn.arrays import Floats, Ints
from recipes.combine.runs import CORPORA, Run, runs_of
from rescoring.evaluation.references import References
from rescoring.rover import odds
from rescoring.rover.fit import truth_of
from rescoring.rover.rover import Rover

_OTHER_FIRST = 0.5  # the weight of a run that does not start with its best system
_STIFFNESS = 0.05  # scikit-learn's C
# In nats: for each kind of change, and more for deleting a false start.
_MARGINS = list(product((0.3, 0.6), (1.0, 1.5), (0.3, 0.6), (0.75, 1.5)))
_SURE_VOTES = 3.0  # independent ones, at which no margin is left
_HARM = 0.3  # what the worst run's harm costs, beside the mean


class Trial(NamedTuple):
    """A row for each key that could replace the first's."""

    run: Run
    rover: Rover
    errors: int  # of the first input
    evidence: Floats
    kind: Ints
    slot: Ints
    gain: Ints  # in errors

    @classmethod
    def of(cls, run: Run) -> "Trial":
        rover = Rover(list(run.systems.values()))
        disputes, truth = rover.slots.disputes, truth_of(rover, References(run.references))[0]
        key, first, evidence = disputes.key, disputes.of_first(disputes.key), disputes.evidence()
        is_new = (key != first) & (disputes.share > 0)
        for voter in range(1, len(key)):
            is_new[voter] &= ~((key[:voter] == key[voter]) & is_new[:voter]).any(0)
        table = np.stack([evidence[name][is_new] for name in odds.WEIGHTS], 1)
        gain = ((key == truth) * 1 - (first == truth))[is_new]
        errors = run.errors(next(iter(run.systems.values())))
        return cls(run, rover, errors, table, disputes.kind[is_new], is_new.nonzero()[1], gain)

    def estimate(self, weights: Floats) -> float:
        """The multiple of the first input's errors, counted by slots."""
        nats = (self.evidence * weights[self.kind]).sum(1)
        nats[self.evidence[:, list(odds.WEIGHTS).index("pair")] > 0] = 0
        order = np.lexsort((-nats, self.slot))
        best = order[np.diff(self.slot[order], prepend=-1) > 0]
        return float(1 - self.gain[best[nats[best] > 0]].sum() / self.errors)

    def measured(self, scores: Floats) -> float:
        lattices = chain.from_iterable(self.rover.lattices(scores, self.rover.slots.weights))
        return self.run.errors({x.id: " ".join(x.first_pass()) for x in lattices}) / self.errors


def _fitted(trials: list[Trial]) -> Floats:
    """[kind, evidence]. Each run counts alike, whatever its errors."""
    evidence, kind, gain = (np.concatenate([trial[n] for trial in trials]) for n in (3, 4, 6))
    counts = [len(trial.gain) for trial in trials]
    worth = [500 / x.errors * (1 if x.run.is_best_first else _OTHER_FIRST) for x in trials]
    worth_of_row, model = np.repeat(worth, counts), LogisticRegression(C=_STIFFNESS)
    model.set_params(fit_intercept=False, solver="newton-cholesky")
    rows = [(kind == each) & (gain != 0) for each in range(3)]
    weights = np.array(
        [model.fit(evidence[x], gain[x] > 0, worth_of_row[x]).coef_[0] for x in rows]
    )

    def with_margins(margins: tuple[float, ...]) -> Floats:
        cautious, column = weights.copy(), list(odds.WEIGHTS).index
        cautious[:, column("prior")] -= margins[:3]
        cautious[:, column("independent votes")] += np.array(margins[:3]) / np.log(_SURE_VOTES)
        cautious[1, column("false start")] -= margins[3]
        return cautious.round(2) + 0.0

    def cost(candidate: Floats) -> float:
        ratios = np.array([trial.estimate(candidate) for trial in trials])
        is_risky = [x.run.is_best_first and len(x.run.systems) > 2 for x in trials]
        harm = np.maximum(ratios - np.where(is_risky, 1.02, 1.0), 0)
        return float(ratios[[x.run.is_best_first for x in trials]].mean() + _HARM * harm.max())

    return min(map(with_margins, _MARGINS), key=cost)


def _as_table(weights: Floats) -> dict[str, tuple[float, float, float]]:
    return dict(zip(odds.WEIGHTS, map(tuple, weights.T.tolist()), strict=True))


@click.command()
@click.argument("data", type=FOLDER)
def main(data: Path) -> None:
    logging.disable(logging.WARNING)
    trials = [Trial.of(run) for name in CORPORA for run in runs_of(data, name)]
    click.echo(f"On all the sets: {_as_table(_fitted(trials))}", err=True)
    ratios = defaultdict(list)
    for name in dict.fromkeys(trial.run.corpus for trial in trials):
        odds.WEIGHTS.update(_as_table(_fitted([x for x in trials if x.run.corpus != name])))
        for trial in (x for x in trials if x.run.corpus == name):
            disputes = trial.rover.slots.disputes
            majority = disputes.votes + 0.5 * (disputes.key == disputes.of_first(disputes.key))
            pair = trial.measured(trial.rover.slots.odds()), trial.measured(majority)
            for group in (name, trial.run.kind, "all"):
                ratios[group, trial.run.is_best_first].append(pair)
    heading("Runs", "Groups", "Best first", "Plain vote", "Another first", "Plain vote")
    for group in sorted(
        {group for group, _ in ratios}, key=lambda x: (x == "all", x not in CORPORA, x)
    ):
        columns = np.hstack([ratios[group, True], ratios[group, False]]).T
        row(group, str(columns.shape[1]), *(f"{x.mean():.3f} ({x.max():.3f})" for x in columns))


if __name__ == "__main__":
    main()
