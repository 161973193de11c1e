"""Error rates before and after rescoring, gathered as results stream by."""

import logging
from collections.abc import Sequence

from rescoring.data.results import Rescored, RescoredLattice
from rescoring.data.utterance import Lattice
from rescoring.evaluation.error_rates import Comparison, ErrorRate
from rescoring.evaluation.references import References

log = logging.getLogger(__name__)


class Tally:
    def __init__(self, references: References) -> None:
        self.references = references
        self.first_pass, self.rescored, self.oracle = (
            ErrorRate([], references.rate_name) for _ in range(3)
        )
        self._scales: set[float] = set()
        # By a recording's first segment: the row and the three texts of each segment so far.
        self._waiting: dict[str, dict[str, tuple[int, Sequence[Sequence[str]]]]] = {}

    def add(self, result: Rescored, chosen: Sequence[str]) -> str | None:
        """Count one utterance. Returns its reference's id, if it has one."""
        references = self.references
        if (id := references.find(result.id)) is None:
            return None
        if isinstance(result.input, Lattice) and not result.input.source.is_transcript:
            self._scales.add(result.input.source.first_pass_scale)
        scores = self.first_pass, self.rescored, self.oracle
        # A best path that was mended has the choices of its lattice, and the new text.
        origin = result if isinstance(result, RescoredLattice) else result.lattice or result
        oracle = references.oracle(id, origin.input, chosen)
        if origin is not result:
            oracle = min(oracle, list(chosen), key=lambda words: references.errors(id, words).total)
        texts = origin.first_pass(), chosen, oracle
        for score, words in zip(scores, texts, strict=True):
            score.utterances.append(references.errors(id, words))
        segments = references.segments(id)
        so_far = self._waiting.setdefault(segments[0], {})
        so_far[id] = len(self.rescored.utterances) - 1, texts
        if len(so_far) == len(segments):
            del self._waiting[segments[0]]
        if len(so_far) == len(segments) > 1:  # now words may cross the cuts between them
            for side, score in enumerate(scores):
                joined = references.score({id: three[side] for id, (_, three) in so_far.items()})
                for (row, _), errors in zip(so_far.values(), joined.utterances, strict=True):
                    score.utterances[row] = errors
        return id

    @property
    def baseline(self) -> str:
        """What the first pass of lattices is, to follow its figure."""
        scales = ", ".join(f"{scale:g}" for scale in sorted(self._scales)[:5])
        return f" (the input's best paths at LM scale {scales})" if scales else ""

    def report_unmatched(self) -> None:
        self.references.report_unmatched("the input", "left out")

    def report(self, on_tuning_data: bool) -> None:
        caveat = " (on the tuning data, so optimistic)" if on_tuning_data else ""
        log.info("first pass  %s%s", self.first_pass, self.baseline)
        log.info("rescored    %s%s", self.rescored, caveat)
        log.info("oracle      %s", self.oracle)
        log.info("change      %s", Comparison.of(self.first_pass, self.rescored))
