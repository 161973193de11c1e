"""The hypotheses that tuning chooses among, with their scores and errors."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats, Ints, starts_of
from rescoring.data.results import Rescored, RescoredLattice, RescoredList
from rescoring.data.scores import Scores
from rescoring.data.weights import WeightVector
from rescoring.evaluation.references import ErrorRate, References
from rescoring.evaluation.tally import Tally

_PATHS_PER_PROBE = 8
# (a factor of lm_scale, a step of word_penalty)
_PROBES = [(1, 0), (0.3, 0), (0.65, -2), (0.65, 2.5), (1.6, -2), (1.6, 2.5), (3, 0)]


@dataclass(frozen=True)
class Table:
    """A row for each candidate; each list's rows are consecutive."""

    scores: Scores
    errors: Floats
    counts: Ints

    def choices(self, totals: Floats) -> Ints:
        """Each list's best row; the first, in a tie."""
        firsts = starts_of(self.counts)
        is_best = totals >= np.repeat(np.maximum.reduceat(totals, firsts), self.counts)
        return np.minimum.reduceat(np.where(is_best, np.arange(len(totals)), len(totals)), firsts)

    def errors_under(self, weights: WeightVector) -> float:
        return float(self.errors[self.choices(weights.total(self.scores))].sum())


class _Entry(NamedTuple):
    reference_id: str
    hypotheses: list[list[str]]
    scores: Scores
    errors: Ints


class Pool:
    """Gathers candidates over several passes through a dev set."""

    def __init__(self, references: References) -> None:
        self._references = references
        self.entries: dict[str, _Entry] = {}  # by utterance

    def add(self, results: Iterable[Rescored]) -> Tally:
        """Returns the errors of what this pass chose."""
        tally = Tally(self._references)
        for result in results:
            if (id := tally.add(result, result.best())) is None:
                continue
            found = _candidates(result)
            hypotheses, scores = found.input.hypotheses, found.scores
            if old := self.entries.get(result.id):
                new = set(map(tuple, hypotheses))
                rows = [n for n, words in enumerate(old.hypotheses) if tuple(words) not in new]
                hypotheses = hypotheses + [old.hypotheses[row] for row in rows]
                scores = Scores.joined([scores, old.scores.take(np.array(rows, int))])
            errors = self._references.edit_distances(id, hypotheses)
            self.entries[result.id] = _Entry(id, hypotheses, scores, errors)
        return tally

    def copy(self) -> "Pool":
        pool = Pool(self._references)
        pool.entries = dict(self.entries)
        return pool

    def table(self) -> Table:
        _, _, scores, errors = zip(*self.entries.values(), strict=True)
        names = [name for name in scores[0] if all(name in part for part in scores)]
        joined = Scores.joined([Scores({name: scores[0][name] for name in names}), *scores[1:]])
        return Table(joined, np.concatenate(errors).astype(float), np.array([*map(len, errors)]))

    def score(self, table: Table, rows: Ints) -> ErrorRate:
        chosen = zip(self.entries.values(), (rows - starts_of(table.counts)).tolist(), strict=True)
        return self._references.score({e.reference_id: e.hypotheses[row] for e, row in chosen})


def _candidates(result: Rescored) -> RescoredList:
    """For a lattice, the best paths under a spread of weights, whatever its size."""
    if not isinstance(result, RescoredLattice):
        return result
    if result.sentence_features:
        return result.each_path()
    flags, scores = result.weights.flags(), result.scores
    changes = [
        {"lm_scale": flags["lm_scale"] * factor, "word_penalty": flags["word_penalty"] + step}
        for factor, step in _PROBES
    ]
    if scores["old_lm"].any():
        changes += [{"old_lm_weight": weight} for weight in (0.5, 1.0)]
    if scores["n_oov"].any():
        changes += [{"oov_penalty": penalty} for penalty in (-10, 10)]
    probes = [WeightVector.of_flags(flags | change) for change in changes]
    paths = (
        path for probe in probes for path in result.paths(probe.total(scores), _PATHS_PER_PROBE)
    )
    return result.list_of(list({path.tobytes(): path for path in paths}.values()))
