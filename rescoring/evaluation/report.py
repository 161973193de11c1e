"""A self-contained HTML page that says what rescoring changed, and why."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.mixture import mix
from rescoring.data.ranking import Ranking, Terms
from rescoring.data.results import Change, Rescored, RescoredLattice
from rescoring.engine.rescorer import Rescorer
from rescoring.evaluation.comparer import Pair
from rescoring.evaluation.listing import commonest, kind
from rescoring.evaluation.scores import Comparison
from rescoring.evaluation.tally import Tally

_CASES = 20  # in each section
_MAX_WORDS = 150  # shown of an utterance
_MAX_RANKINGS = 5


@dataclass(frozen=True, order=True)
class _Case:
    """An utterance whose text changed. The greatest matter most."""

    size: tuple[int, float]  # the change in errors or words, then the winning margin
    id: str = field(compare=False)
    texts: tuple[list[str], list[str]] = field(compare=False)  # before, after
    terms: Terms = field(compare=False)  # likewise
    ranking: Ranking = field(compare=False)
    reference: list[str] | None = field(compare=False)
    changes: list[Change] = field(compare=False)


class _Word(NamedTuple):
    text: str
    differs: bool
    is_wrong: bool
    scores: list[float]


class Report:
    """Keeps only the cases that it will show, so its size does not grow with the input."""

    def __init__(
        self,
        rescorer: Rescorer,
        tally: Tally | None,
        notes: Sequence[str],
        models: Sequence[str] = (),
    ) -> None:
        self._rescorer, self._tally, self._notes, self._models = rescorer, tally, notes, models
        self._errors_left: Counter[Pair] = Counter()
        self._sources: Counter[str] = Counter()  # of the changes
        self._counts = dict.fromkeys(["all", "pruned", "helped", "hurt", "changed"], 0)
        self._cases: dict[str, list[_Case]] = {"helped": [], "hurt": [], "changed": []}
        self._rankings: dict[Ranking, str] = {}

    def add(self, result: Rescored, reference_id: str | None) -> None:
        self._counts["all"] += 1
        self._counts["pruned"] += isinstance(result, RescoredLattice) and result.over_budget
        if len(self._rankings) < _MAX_RANKINGS:
            self._rankings[result.ranking] = result.input.source.first_pass.value
        before, after = result.first_pass(), result.best()
        reference = None
        if self._tally and reference_id is not None:
            references = self._tally.references
            reference = references.words(reference_id, after)
            self._errors_left.update(filter(kind, references.comparer.pairs(reference, after)))
        if before == after:
            return
        section, size, changes = "changed", Levenshtein.distance(before, after), result.changes()
        if reference_id is not None and reference is not None:
            errors = [references.errors(reference_id, words).total for words in (before, after)]
            if gain := errors[0] - errors[1]:
                section, size = "helped" if gain > 0 else "hurt", abs(gain)
        self._sources.update(change.source for change in changes)
        self._counts[section] += 1
        terms = result.terms_before_and_after()
        margin = float(np.nan_to_num(np.diff(result.ranking.total(terms))[0]))
        texts = before, after
        case = _Case((size, margin), result.id, texts, terms, result.ranking, reference, changes)
        cases = self._cases[section]
        (heapq.heappush if len(cases) < _CASES else heapq.heappushpop)(cases, case)

    def html(self, coverage: Iterable[object]) -> str:
        import jinja2  # here, so that runs with no report start sooner

        tally, mixture = self._tally, self._rescorer.mixture and self._rescorer.mixture.mixture
        source = files("rescoring.evaluation").joinpath("report.html").read_text("utf-8")
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        shares = dict(zip(mixture.models, mixture.weights, strict=True)) if mixture else {}
        return environment.from_string(source).render(
            counts=self._counts,
            notes=self._notes,
            models=self._models,
            sources=self._sources,
            errors_left=commonest(self._errors_left.elements()),
            rankings=self._rankings,
            shares=shares,
            columns=[*shares, "mix"] if len(shares) > 1 else list(shares),
            coverage=coverage,
            tally=tally,
            change=tally and Comparison.of(tally.first_pass, tally.rescored),
            sections={name: sorted(cases, reverse=True) for name, cases in self._cases.items()},
            words=self._words,
            wrong=self._wrong,
            max_words=_MAX_WORDS,
        )

    def _wrong(self, case: _Case, side: int) -> list[set[int]]:
        """The places of the errors in the reference, and in one side's text."""
        if not self._tally or case.reference is None:
            return [set(), set()]
        return self._tally.references.comparer.wrong(case.reference, case.texts[side])

    def _words(self, case: _Case, side: int) -> Iterator[_Word]:
        """One side's words and its sentence end, marked where the other side differs."""
        words, mixture = case.texts[side], self._rescorer.mixture and self._rescorer.mixture.mixture
        rows = list(self._rescorer.word_scores(words).values())
        if mixture and len(rows) > 1:
            rows.append(mix(rows, mixture.weights))
        blocks = Levenshtein.opcodes(words, case.texts[1 - side])
        same = {i for b in blocks if b.tag == "equal" for i in range(b.src_start, b.src_end)}
        _, wrong = self._wrong(case, side)
        for index, word in enumerate([*words, "</s>"][:_MAX_WORDS]):
            differs = index not in same and index < len(words)
            yield _Word(word, differs, index in wrong, [float(row[index]) for row in rows])
