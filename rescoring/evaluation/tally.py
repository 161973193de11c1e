"""Error rates before and after rescoring, gathered as results stream by."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from rescoring.data.results import Rescored
from rescoring.evaluation.scores import Comparison, Score
from rescoring.evaluation.wer import References

log = logging.getLogger(__name__)


class Tally:
    def __init__(self, references: References) -> None:
        self.references = references
        self.first_pass, self.rescored, self.oracle = (
            Score([], references.rate_name) for _ in range(3)
        )
        self._scales: set[float] = set()
        self._segments: list[str] = []  # of the latest recording
        self._texts: list[dict[str, Sequence[str]]] = []  # theirs so far, for each score

    def add(self, result: Rescored, chosen: Sequence[str]) -> str | None:
        """Count one utterance. Returns its reference's id, if it has one."""
        references = self.references
        if (id := references.find(result.id)) is None:
            return None
        if (scale := result.first_pass_scale) is not None:
            self._scales.add(scale)
        if (segments := references.segments(id)) is not self._segments:
            self._segments, self._texts = segments, [{}, {}, {}]
        scores = self.first_pass, self.rescored, self.oracle
        texts = result.first_pass(), chosen, references.oracle(id, result.input, chosen)
        for score, words, so_far in zip(scores, texts, self._texts, strict=True):
            score.utterances.append(references.errors(id, words))
            so_far[id] = words
            if len(so_far) == len(segments) > 1:  # now words may cross the cuts between them
                score.utterances[-len(so_far) :] = references.score(so_far).utterances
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
        log.info("rescored    %s%s", replace(self.rescored, name=self.first_pass.name), caveat)
        log.info("oracle      %s", self.oracle)
        log.info("change      %s", Comparison.of(self.first_pass, self.rescored))
