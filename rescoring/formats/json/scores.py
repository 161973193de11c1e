"""Turns a record's hypotheses into a list, giving each kind of score its meaning."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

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
        present = frozenset().union(*entries)
        # A `text` that differs among the hypotheses is theirs; else it may be the reference.
        differs = any(entry.get("text") != entries[0].get("text") for entry in entries)
        names = _among(present, "text " * differs + TEXT)
        texts = [words_of(get(entry, names, (str, list))) for entry in entries]

        def column(names: str, required: bool = True) -> list[float] | None:
            if not (used := _among(present, names)):
                return None
            values = [entry.get(used) or get(entry, used) for entry in entries]
            if None not in values:
                return [parse_score(str(value), used) for value in values]
            if required and any(value is not None for value in values):
                raise LmspnError(f"only some hypotheses have `{used}`. Give it to all.")
            return None

        kind, lm, is_ranked = FirstPass.TOTAL, [0.0] * len(entries), self.dialect.keeps_order
        acoustic, own_lm, columns = column(_ACOUSTIC), column(_LM), _columns(entries)
        means = column(self.dialect.means)
        if not means and acoustic and own_lm:
            kind, scores, lm, is_ranked = FirstPass.LM, acoustic, own_lm, False
        elif not means and (totals := column(_TOTAL)):
            scores = totals
        elif means := means or column(_MEANS):
            scores, is_ranked = list(map(_summed, means, entries, texts)), True
        elif acoustic:
            kind, scores = FirstPass.NO_LM, acoustic
        elif logits := column("logitScore"):  # pyctcdecode's `lm_score` has them in it
            scores = own_lm or logits
        elif logs := _as_logs(column(_CONFIDENCE, required=False) or self._others(columns)):
            scores, is_ranked = logs, True
        else:
            if len(entries) > 1:
                self.notes.warn("no scores; taking 0, -1, -2, ... by rank", where)
            scores = [0.0 - rank for rank in range(len(entries))]
        scale, penalty, weights = None, None, scores
        if (scales := column("lm_scale")) and (penalties := column("word_penalty")):  # ours
            check_weight("lm_scale", scale := scales[0])
            check_weight("word_penalty", penalty := penalties[0])
            weights, is_ranked = column("total") or [0.0], True
        source = self.source(
            kind, scale, penalty, is_ranked and max(weights) > weights[0], is_transcript=is_one_best
        )
        arrays = np.array(scores), np.array(lm)
        return NBest(
            id, source, list(map(as_labels, texts)), *arrays, columns, place=place, timed=timed
        )

    def _others(self, columns: dict[str, Floats]) -> list[float] | None:
        """A number that is named like a score, and by which the list is sorted."""
        signed = {k: -v if _COST.search(k) else v for k, v in columns.items() if is_score(k)}
        for key, values in signed.items() if not self._other else ():
            if values[0] > values[-1] and all(a >= b for a, b in pairwise(values)):
                self._other = key
                self.notes.say(f"taking `{key}` as the score")
                break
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
