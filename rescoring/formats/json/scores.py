"""Turns a record's hypotheses into a list, giving each kind of score its meaning."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.text.words import as_labels
from rescoring.data.notes import Notes
from rescoring.data.utterance import MAX_SCORE, FirstPass, NBest, Place, Source, TimedWord
from rescoring.data.weights import check_weight
from rescoring.formats.fields import parse_score
from rescoring.formats.json.dialects import Dialect
from rescoring.formats.json.keys import LIST, TEXT, Object, get, keys

_ACOUSTIC = "acoustic acousticScore amScore am acousticScores amScores"
_LM = "lm lmScore lmScores"
_TOTAL = "score total totalScore logProb sumLogprob sequenceScore scores logprobs sumLogprobs"
_MEANS = "avgLogprob avgLogprobs meanLogprob sequencesScores sequencesScore"
_CONFIDENCE = "confidence confidences"
SCORES = f"{_ACOUSTIC} {_LM} {_TOTAL} {_MEANS} {_CONFIDENCE}"

_COST = re.compile("cost|loss|nll")
is_score = re.compile(f"score|log_?[pl]|likelihood|prob|posterior|conf|{_COST.pattern}").search
_NOT_NUMBERS = f"{TEXT} {LIST} input tokens"
_MIN_CONFIDENCE = 1e-6
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def with_numbers(hypotheses: list[Any], segment: Object) -> list[Object]:
    """Each hypothesis as an object, with its number from each list beside the hypotheses."""
    entries = [
        {"text": one[0], "score": one[1]} if isinstance(one, list) and len(one) == 2
        else one if isinstance(one, dict) else {"text": one}
        for one in hypotheses
    ]  # fmt: skip
    for key, values in segment.items():
        values = [values] * len(entries) if key == "length_penalty" else values
        if not isinstance(values, list) or key in keys(_NOT_NUMBERS):
            continue
        if len(values) != len(entries) and key in keys(SCORES):
            raise LmspnError(f"`{key}` has not one score for each hypothesis. Give each its own.")
        if len(values) == len(entries) and not any(isinstance(v, dict | list) for v in values):
            for entry, value in zip(entries, values, strict=True):
                entry.setdefault(key, value)
    return entries


def words_of(text: Any) -> list[str]:
    if isinstance(text, list):  # of words, bare or as objects
        parts = [get(word, "word text") if isinstance(word, dict) else word for word in text]
        text = " ".join(parts) if all(isinstance(part, str) for part in parts) else None
    if not isinstance(text, str):
        raise LmspnError("a hypothesis needs its words as a string under `text`.")
    if _NOT_TEXT.search(text):
        raise LmspnError("a text has a NUL or half of a surrogate pair. Remove it.")
    return text.split()


class _Hypotheses:
    def __init__(self, entries: list[Object]) -> None:
        self.entries, self._present = entries, frozenset().union(*entries)
        # A `text` that differs among the hypotheses is theirs; else it may be the reference.
        differs = any(entry.get("text") != entries[0].get("text") for entry in entries)
        names = _among(self._present, f"text {TEXT}" if differs else TEXT)
        self.texts = [words_of(get(entry, names, (str, list))) for entry in entries]

    def column(self, names: str, required: bool = True) -> list[float] | None:
        if not (used := _among(self._present, names)):
            return None
        values = [entry.get(used) or get(entry, used) for entry in self.entries]
        if None not in values:
            return [parse_score(str(value), used) for value in values]
        if required and any(value is not None for value in values):
            raise LmspnError(f"only some hypotheses have `{used}`. Give it to all.")
        return None


class _Scores(NamedTuple):
    kind: FirstPass
    acoustic: list[float]
    lm: list[float] | None
    is_ranked: bool  # the first hypothesis is the choice, whatever the scores


@dataclass
class ScoreReader:
    """Of one file."""

    dialect: Dialect
    notes: Notes
    source: Callable[..., Source]
    _other: str = ""  # a key of the user's own, once it is seen to order a list

    def as_list(
        self,
        id: str,
        entries: list[Object],
        where: str,
        is_one_best: bool,
        place: Place,
        timed: Sequence[TimedWord],
    ) -> NBest:
        hypotheses = _Hypotheses(entries)
        columns = _columns(entries)
        kind, scores, lm, is_ranked = self._scores(hypotheses, columns, where)
        scale, penalty, totals = None, None, scores
        scales, penalties = hypotheses.column("lm_scale"), hypotheses.column("word_penalty")
        if scales and penalties:  # lmspn wrote it
            scale = check_weight("lm_scale", scales[0])
            penalty = check_weight("word_penalty", penalties[0])
            totals, is_ranked = hypotheses.column("total") or [0.0], True
        keeps_order = is_ranked and max(totals) > totals[0]
        return NBest(
            id,
            self.source(kind, scale, penalty, keeps_order, is_transcript=is_one_best),
            list(map(as_labels, hypotheses.texts)),
            np.array(scores),
            np.array(lm or [0.0] * len(entries)),
            columns,
            place=place,
            timed=timed,
        )

    def _scores(self, hypotheses: _Hypotheses, columns: dict[str, Floats], where: str) -> _Scores:
        """From the most telling keys that all the hypotheses have."""
        column, keeps_order = hypotheses.column, self.dialect.keeps_order
        acoustic, lm, means = column(_ACOUSTIC), column(_LM), column(self.dialect.means)
        if not means and acoustic and lm:
            return _Scores(FirstPass.LM, acoustic, lm, False)
        if not means and (totals := column(_TOTAL)):
            return _Scores(FirstPass.TOTAL, totals, None, keeps_order)
        if means := means or column(_MEANS):
            sums = list(map(_summed, means, hypotheses.entries, hypotheses.texts))
            return _Scores(FirstPass.TOTAL, sums, None, True)
        if acoustic:
            return _Scores(FirstPass.NO_LM, acoustic, None, keeps_order)
        if logits := column("logitScore"):  # pyctcdecode's `lm_score` has them in it
            return _Scores(FirstPass.TOTAL, lm or logits, None, keeps_order)
        if logs := _as_logs(column(_CONFIDENCE, required=False) or self._others(columns)):
            return _Scores(FirstPass.TOTAL, logs, None, True)
        if len(hypotheses.entries) > 1:
            self.notes.warn("no scores; taking 0, -1, -2, ... by rank", where)
        ranks = [0.0 - rank for rank in range(len(hypotheses.entries))]
        return _Scores(FirstPass.TOTAL, ranks, None, keeps_order)

    def _others(self, columns: dict[str, Floats]) -> list[float] | None:
        """A number that is named like a score, and by which the list is sorted."""
        signed = {k: -v if _COST.search(k) else v for k, v in columns.items() if is_score(k)}
        for key, values in signed.items():
            if not self._other and values[0] > values[-1] and (np.diff(values) <= 0).all():
                self._other = key
                self.notes.say(f"taking `{key}` as the score")
        return signed[self._other].tolist() if self._other in signed else None


@lru_cache(maxsize=1024)
def _among(present: frozenset[str], names: str) -> str:
    return " ".join(key for key in keys(names) if key in present)


def _as_logs(given: list[float] | None) -> list[float] | None:
    """Outside 0 to 1, they are logs already. Google gives 0 for "not set"."""
    if not given or not all(0 <= value <= 1 for value in given):
        return given
    return [math.log(max(value, _MIN_CONFIDENCE)) for value in given] if all(given[:2]) else None


def _summed(mean: float, entry: Object, words: list[str]) -> float:
    """The sum was divided by the tokens, else the words, and the sentence end."""
    tokens, power = entry.get("tokens"), entry.get("length_penalty", 1)
    if not isinstance(power, int | float) or abs(power) > 10:
        raise LmspnError("`length_penalty` must be the number given to generate().")
    return mean * float((len(tokens if isinstance(tokens, list) else words) + 1) ** power)


def _columns(entries: list[Object]) -> dict[str, Floats]:
    rows: dict[str, list[Any]] = {
        key: [entry.get(key) for entry in entries]
        for key, value in entries[0].items()
        if type(value) in (int, float)
    }
    return {
        key: np.array(values, float)
        for key, values in rows.items()
        if all(type(one) in (int, float) and abs(one) < MAX_SCORE for one in values)
    }
