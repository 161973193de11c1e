"""What a run says of itself: how well the models fit, and what changed."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from rescoring.data.results import Rescored
from rescoring.data.utterance import FirstPass, NBest, Source
from rescoring.engine.automatic import Rule
from rescoring.engine.engine import Engine
from rescoring.engine.run import Run
from rescoring.glossary.entries import Glossaries
from rescoring.glossary.usage import Usage
from rescoring.review.rows import suggestions_of

_FAIR_FIT = 0.7
_VERDICTS = ((0.9, "well"), (_FAIR_FIT, "fairly well"), (0.0, "poorly"))
_MANY_UNKNOWN = 0.05
_REMARKS = {
    FirstPass.TOTAL: ", kept whole as the acoustic score",
    FirstPass.NO_LM: ", so its first pass is by acoustic scores alone",
}

log = logging.getLogger(__name__)


class Summary:
    def __init__(self, engine: Engine, glossaries: Glossaries | None) -> None:
        self._engine, self._settings = engine, engine.settings
        self._sources: set[Source] = set()
        self._said: set[str] = set()
        self._all = self._changed = self._weighed = self._unscored = self._alone = self._unlike = 0
        self._fits, self._suggestions = 0.0, 0
        self._words: Counter[str] = Counter()  # changed, by the source of the change
        self._usage = Usage(glossaries) if glossaries and "boost" in engine.features else None

    def of(self, run: Run, results: Iterable[Rescored]) -> Iterator[Rescored]:
        for result in results:
            if log.isEnabledFor(logging.INFO):
                self._add(result)
            yield result
        self._report_models(run)
        if self._usage:
            self._usage.report()
        self._report_changes()
        if advice := self._advice():
            log.info("%s", advice)

    def _add(self, result: Rescored) -> None:
        if result.input.source not in self._sources:
            self._introduce(result.input.source)
        if self._usage:
            self._usage.add(result)
        self._all += 1
        self._unlike += not result.input.pooled.is_like_dev_set
        self._changed += result.best() != result.first_pass()
        for change in result.changes():
            self._words[change.source] += max(len(change.before.split()), len(change.after.split()))
        self._suggestions += len(suggestions_of(result, result.best()))
        if result.weights.fit is not None:
            self._weighed += 1
            self._fits += result.weights.fit
        if isinstance(result.input, NBest):
            self._unscored += not result.input.has_scores
            self._alone += len(result.input.hypotheses) == 1

    def _introduce(self, source: Source) -> None:
        self._sources.add(source)
        kind = source.first_pass.value + _REMARKS.get(source.first_pass, "")
        line = f"the input has {kind}; weights: {self._engine.weights_for(source)}"
        if line not in self._said:
            self._said.add(line)
            log.log(logging.DEBUG if self._settings.is_automatic else logging.INFO, "%s", line)

    def _report_models(self, run: Run) -> None:
        mixture = self._engine.features.mixture
        if mixture and len(shares := mixture.mixture.shares) > 1:
            listed = " ".join(f"{name}={share:.3g}" for name, share in shares.items())
            log.debug("mixing for each word: %s", listed)
        for coverage in run.coverage.by_model.values():
            level = logging.INFO if coverage.oov_rate > _MANY_UNKNOWN else logging.DEBUG
            log.log(level, "%s", coverage)
        for name, feature in self._settings.user_features.items():
            if not (feature.is_model or name in self._engine.given):
                log.warning(
                    "the term %s counts for nothing until it is tuned or has a --weight", name
                )

    def _report_changes(self) -> None:
        is_vote = any(source.first_pass is FirstPass.VOTES for source in self._sources)
        if self._settings.weights.keep_first_pass and not is_vote:
            log.info("tuning found nothing to beat the first pass, so the weights keep its choices")
        line = f"{self._changed:,} of {self._all:,} transcripts changed"
        if self._words:
            counts = (f"{source} {count:,}" for source, count in self._words.most_common())
            line += f" (words, by source: {', '.join(counts)})"
        if self._weighed > self._all / 2:
            fit = self._fits / self._weighed
            verdict = next(word for least, word in _VERDICTS if fit >= least)
            score = f"{fit:.2f} of {Rule().best_fit:g}"
            line = f"automatic weights: the models fit this speech {verdict} ({score}); {line}"
        is_only_a_vote = is_vote and not (self._weighed or self._usage)
        log.log(logging.DEBUG if is_only_a_vote else logging.INFO, "%s", line)
        if self._usage:
            advice = ". To review them, give --changes FILE.csv" if self._suggestions else ""
            log.info("suggestions, which were not applied: %s%s", f"{self._suggestions:,}", advice)
        if self._unlike:
            log.info(
                "%s utterances are unlike the dev set, and have automatic weights",
                f"{self._unlike:,} of {self._all:,}",
            )

    def _advice(self) -> str | None:
        most = self._all / 2
        if self._weighed <= most:
            return None
        if self._alone > most and not self._usage:
            return (
                "one transcript leaves a model no choice. Give n-best lists, --boost or --combine"
            )
        if self._unscored > most:
            return (
                "lists with no scores keep the first pass's order. Give the recogniser's scores, "
                "or a dev set's references to lmspn-tune"
            )
        if self._fits < _FAIR_FIT * self._weighed:
            return "so they count for little. A model trained on text like this speech would help"
        return None
