"""What a run says of itself: how well the models fit, and what changed."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rescoring.data.results import Rescored
from rescoring.data.scores import WeightVector
from rescoring.data.utterance import FirstPass, NBest
from rescoring.features.spelling import Coverage
from rescoring.glossary.boost import Boost, Usage

if TYPE_CHECKING:
    from rescoring.api.rescorer import Rescorer

_GOOD_FIT, _FAIR_FIT = 0.9, 0.7
_MANY_UNKNOWN = 0.05
_REMARKS = {
    FirstPass.TOTAL: ", kept whole as the acoustic score",
    FirstPass.NO_LM: ", so its first pass is by acoustic scores alone",
}

log = logging.getLogger(__name__)


class Summary:
    def __init__(self, rescorer: "Rescorer") -> None:
        self._rescorer = rescorer
        self._said: set[tuple[FirstPass, WeightVector]] = set()
        self._all = self._changed = self._weighed = self._unscored = self._alone = 0
        self._fits = 0.0
        self._words: Counter[str] = Counter()  # changed, by the source of the change
        boost = rescorer.terms.get("boost")
        self._usage = Usage(boost) if isinstance(boost, Boost) else None

    def add(self, result: Rescored) -> Rescored:
        if not log.isEnabledFor(logging.INFO):
            return result
        heard, kind = result.input, result.input.source.first_pass
        if (said := (kind, self._rescorer.weighing.ranking(heard.source))) not in self._said:
            self._said.add(said)
            level = logging.DEBUG if self._rescorer.is_automatic else logging.INFO
            remark = kind.value + _REMARKS.get(kind, "")
            log.log(level, "the input has %s; weights: %s", remark, said[1])
        if self._usage:
            self._usage.add(result)
        self._all += 1
        self._changed += result.best() != result.first_pass()
        for change in result.changes():
            self._words[change.source] += max(len(change.before.split()), len(change.after.split()))
        if result.ranking.fit is not None:
            self._weighed += 1
            self._fits += result.ranking.fit
        if isinstance(heard, NBest):
            self._unscored += not heard.has_scores
            self._alone += len(heard.hypotheses) == 1
        return result

    def report(self, coverage: Iterable[Coverage], unlike: int) -> None:
        rescorer = self._rescorer
        if rescorer.mixture and len(shares := rescorer.mixture.mixture.shares) > 1:
            log.debug(
                "mixing for each word: %s", " ".join(f"{n}={w:.3g}" for n, w in shares.items())
            )
        for own in coverage:
            log.log(logging.INFO if own.oov_rate > _MANY_UNKNOWN else logging.DEBUG, "%s", own)
        if self._usage:
            self._usage.report()
        is_vote = any(kind is FirstPass.VOTES for kind, _ in self._said)
        if rescorer.weights.keep_first_pass and not is_vote:
            log.info("tuning found nothing to beat the first pass, so the weights keep its choices")
        for name, term in rescorer.given.items():
            if not (term.is_model or name == "boost" or name in rescorer.weights.terms):
                log.warning(
                    "the term %s counts for nothing until it is tuned or has a --weight", name
                )
        line = f"{self._changed:,} of {self._all:,} transcripts changed"
        if self._words:
            counts = (f"{source} {count:,}" for source, count in self._words.most_common())
            line += f" (words, by source: {', '.join(counts)})"
        if rescorer.is_automatic and self._weighed:
            fit = self._fits / self._weighed
            verdict = (
                "well" if fit >= _GOOD_FIT else "fairly well" if fit >= _FAIR_FIT else "poorly"
            )
            line = f"automatic weights: the models fit this speech {verdict} ({fit:.2f}); {line}"
        is_only_a_vote = is_vote and not (self._weighed or self._usage)
        log.log(logging.DEBUG if is_only_a_vote else logging.INFO, "%s", line)
        if unlike:
            log.info(
                "%s of %s utterances are not clearly like the dev set, and keep their first pass",
                f"{unlike:,}",
                f"{self._all:,}",
            )
        if advice := self._advice():
            log.info("%s", advice)

    def _advice(self) -> str | None:
        rescorer, most = self._rescorer, self._all / 2
        if not (rescorer.is_automatic and rescorer.weighing.models and self._all):
            return None
        if self._alone > most and not rescorer.proposers:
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
