"""A self-contained HTML page that says what rescoring changed, and why."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.mixture import mix
from rescoring.data.results import Change, Rescored, RescoredLattice
from rescoring.data.scores import Scores
from rescoring.data.timing import stretches
from rescoring.data.weights import WeightVector
from rescoring.evaluation.comparer import Pair
from rescoring.evaluation.error_rates import Comparison
from rescoring.evaluation.listing import commonest, kind
from rescoring.evaluation.tally import Tally
from rescoring.features.model import ModelFeature
from rescoring.features.spelling import Coverage
from rescoring.report import excerpts
from rescoring.review.rows import SUGGESTION, Row, clock, rows_of

_CASES = 20  # in each section
_MAX_WORDS = 150  # of a reference, and of a text with its scores
_MAX_REGIONS = 5000  # on the page, and then no further utterance is added
_MAX_REPLACEMENTS = 200
_MAX_SUGGESTIONS = 1000


@dataclass(frozen=True, order=True)
class _Case:
    """An utterance whose text changed. The greatest matter most."""

    size: tuple[int, float]  # the change in errors or words, then the winning margin
    id: str = field(compare=False)
    texts: tuple[list[str], list[str]] = field(compare=False)  # before, after
    scores: Scores = field(compare=False)  # likewise
    weights: WeightVector = field(compare=False)
    reference: list[str] | None = field(compare=False)
    changes: list[Change] = field(compare=False)


class _Word(NamedTuple):
    text: str
    differs: bool
    scores: list[float]


@dataclass
class _Spread:
    """A number that may differ from one utterance to the next."""

    low: float = math.inf
    high: float = -math.inf
    sum: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        self.low, self.high = min(self.low, value), max(self.high, value)
        self.sum, self.count = self.sum + value, self.count + 1

    def of(self, count: int) -> tuple[float, float, float]:
        """(mean, lowest, highest) of so many, the rest being 0."""
        rest = [0.0] if count > self.count else []
        return self.sum / count, min([self.low, *rest]), max([self.high, *rest])


class Report:
    """Keeps only the cases that it will show, so its size does not grow with the input."""

    def __init__(
        self,
        mixture: ModelFeature | None,
        tally: Tally | None,
        notes: Sequence[str],
        models: Sequence[str] = (),
    ) -> None:
        self._mixture, self._tally, self._notes, self._models = mixture, tally, notes, models
        self._counts: Counter[str] = Counter()
        self._errors_left: Counter[Pair] = Counter()
        self._replacements: Counter[tuple[str, str, str]] = Counter()  # before, after, source
        self._suggestions: list[Row] = []
        self._cases: dict[str, list[_Case]] = {"helped": [], "hurt": [], "changed": []}
        self._votes: list[tuple[str, list[excerpts.Region], str]] = []
        self._weights: defaultdict[str, _Spread] = defaultdict(_Spread)
        self._systems: defaultdict[str, _Spread] = defaultdict(_Spread)  # their weights

    def add(self, result: Rescored, reference_id: str | None) -> None:
        self._counts["all"] += 1
        self._counts["pruned"] += isinstance(result, RescoredLattice) and result.over_budget
        for name, weight in _weights(result.weights).items():
            self._weights[name].add(weight)
        if voted := result if isinstance(result, RescoredLattice) else result.lattice:
            self._add_votes(voted)
        before, after = result.first_pass(), result.best()
        if result.suggestions.edits:
            rows = [row for row in rows_of(result, after) if row.source == SUGGESTION]
            self._suggestions += rows[: _MAX_SUGGESTIONS - len(self._suggestions)]
            self._counts["suggestions"] += len(rows)
        reference = None
        if self._tally and reference_id is not None:
            references = self._tally.references
            reference = references.words(reference_id, after)
            pairs = references.comparer.pairs(reference, references.scored(reference_id, after))
            self._errors_left.update(filter(kind, pairs))
        if before == after:
            return
        section, size, changes = "changed", Levenshtein.distance(before, after), result.changes()
        if reference_id is not None and reference is not None:
            errors = [references.errors(reference_id, words).total for words in (before, after)]
            if gain := errors[0] - errors[1]:
                section, size = "helped" if gain > 0 else "hurt", abs(gain)
        self._replacements.update(c[1:4] for c in changes if c.source != "hypothesis")
        self._counts[section] += 1
        scores = result.scores_before_and_after()
        margin = float(np.nan_to_num(np.diff(result.weights.total(scores))[0]))
        texts = before, after
        case = _Case((size, margin), result.id, texts, scores, result.weights, reference, changes)
        cases = self._cases[section]
        (heapq.heappush if len(cases) < _CASES else heapq.heappushpop)(cases, case)

    def _add_votes(self, result: RescoredLattice) -> None:
        if not (votes := result.input.votes):
            return
        for name, weight in votes.weights.items():
            self._systems[name].add(weight)
        if votes.said and self._counts["regions"] < _MAX_REGIONS:
            self._votes.append((result.id, *excerpts.regions(result, votes)))
        self._counts.update(regions=len(votes.said), disputed=int(bool(votes.said)))

    def html(self, coverage: Iterable[Coverage]) -> str:
        import jinja2  # here, so that runs with no report start sooner

        tally, feature, count = self._tally, self._mixture, self._counts["all"]
        source = files("rescoring.report").joinpath("page.html").read_text("utf-8")
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        shares = feature.mixture.shares if feature else {}
        return environment.from_string(source).render(
            counts=self._counts,
            notes=self._notes,
            tally=tally,
            change=tally and Comparison.of(tally.first_pass, tally.rescored),
            replacements=self._replacements.most_common(),
            sections={name: sorted(cases, reverse=True) for name, cases in self._cases.items()},
            suggestions=self._suggestions,
            clock=clock,
            votes=self._votes,
            systems={
                name: (spread.sum / spread.count, spread.count)
                for name, spread in self._systems.items()
            },
            errors_left=commonest(self._errors_left.elements()),
            models=self._models,
            shares=shares,
            weights={name: spread.of(count) for name, spread in self._weights.items()},
            coverage=list(coverage),
            columns=[*shares, "mix"] if len(shares) > 1 else list(shares),
            excerpt=self._excerpt,
            words=self._words,
            max_words=_MAX_WORDS,
            max_replacements=_MAX_REPLACEMENTS,
        )

    def _excerpt(self, case: _Case) -> dict[str, Any]:
        """The changes in place; and the reference, if it is short."""
        (old, new), said = map(excerpts.tokens_of, case.texts), []
        if self._tally and case.reference is not None:
            comparer, said = self._tally.references.comparer, excerpts.tokens_of(case.reference)
            old = excerpts.judged(comparer, said, old)[1]
            said, new = excerpts.judged(comparer, said, new)
        stretches = list(excerpts.difference(old, new, case.changes))
        return {"stretches": stretches, "reference": said if len(said) <= _MAX_WORDS else []}

    def _words(self, case: _Case, side: int) -> Iterator[_Word | None]:
        """One side's words near a change, with their scores. None stands for those left out."""
        words, feature = case.texts[side], self._mixture
        rows = list(feature.word_scores(words).values()) if feature else []
        if feature and len(rows) > 1:
            rows.append(mix(rows, feature.mixture.weights))
        differs, is_near = np.zeros((2, len(words) + 1), bool)
        for is_same, stretch, _ in stretches(words, case.texts[1 - side]):
            if not is_same:
                differs[stretch] = True
                is_near[
                    max(stretch.start - excerpts.CONTEXT, 0) : stretch.stop + excerpts.CONTEXT
                ] = True
        labels = [*words, "</s>"]
        for index in np.flatnonzero(is_near)[:_MAX_WORDS].tolist():
            if index and not is_near[index - 1]:
                yield None
            yield _Word(labels[index], differs[index], [float(row[index]) for row in rows])


def _weights(weights: WeightVector) -> dict[str, float]:
    """By the names, and in the units, of the flags that set them."""
    fit = {} if weights.fit is None else {"fit": weights.fit}
    return fit | weights.flags()
