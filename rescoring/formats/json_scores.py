"""Turns a record's hypotheses into a list, giving each kind of score its meaning."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.data.utterance import MAX_SCORE, FirstPass, NBest, Source
from rescoring.engine.weights import check_weight
from rescoring.formats.fields import Notes, parse_score
from rescoring.formats.json_dialects import LIST, TEXT, Dialect, Object
from rescoring.formats.json_documents import get, keys

_ACOUSTIC = "acoustic acousticScore amScore am acousticScores amScores"
_LM = "lm lmScore lmScores"
_TOTAL = "score total totalScore logProb sumLogprob sequenceScore scores logprobs sumLogprobs"
_MEANS = "avgLogprob avgLogprobs meanLogprob sequencesScores sequencesScore"
_CONFIDENCE = "confidence confidences"
SCORES = f"{_ACOUSTIC} {_LM} {_TOTAL} {_MEANS} {_CONFIDENCE}"

_COST = re.compile("cost|loss|nll")
_SCORE_LIKE = re.compile(f"score|log_?(p|l)|likelihood|prob|posterior|conf|{_COST.pattern}")
_MIN_CONFIDENCE = 1e-6
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def is_score(key: str) -> bool:
    return bool(_SCORE_LIKE.search(key))


def with_numbers(hypotheses: list[Any], segment: Object) -> list[Object]:
    """Each hypothesis as an object, with its number from each list beside the hypotheses."""
    entries = [one if isinstance(one, dict) else _as_object(one) for one in hypotheses]
    beside = {}
    for key, values in segment.items():
        if key == "length_penalty":
            beside[key] = [values] * len(entries)
        elif not isinstance(values, list) or key in keys(f"{TEXT} {LIST} input tokens"):
            continue
        elif len(values) != len(entries) and key in keys(SCORES):
            raise LmspnError(f"`{key}` has not one score for each hypothesis. Give each its own.")
        elif len(values) == len(entries) and not any(isinstance(v, dict | list) for v in values):
            beside[key] = values
    if not beside:
        return entries
    return [{key: own[row] for key, own in beside.items()} | e for row, e in enumerate(entries)]


def _as_object(hypothesis: Any) -> Object:
    is_pair = isinstance(hypothesis, list) and len(hypothesis) == 2
    return {"text": hypothesis[0], "score": hypothesis[1]} if is_pair else {"text": hypothesis}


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
class Scores:
    """Of one file."""

    dialect: Dialect
    notes: Notes
    _other: str = ""  # a key of the user's own, once it is seen to order a list

    def as_list(self, entries: list[Object], place: str) -> NBest:
        entries = entries or [{"text": ""}]
        present = set().union(*entries)
        # A `text` that differs among the hypotheses is theirs; else it may be the reference.
        differs = any(entry.get("text") != entries[0].get("text") for entry in entries)
        names = " ".join(key for key in keys("text " * differs + TEXT) if key in present)
        texts = [words_of(get(entry, names, str | list)) for entry in entries]

        def column(names: str, required: bool = True) -> list[float] | None:
            if present.isdisjoint(keys(names)):
                return None
            used = " ".join(key for key in keys(names) if key in present)
            values = [get(entry, used) for entry in entries]
            if None not in values:
                return [parse_score(str(value), f"`{used}`") for value in values]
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
                self.notes.warn("no scores; taking 0, -1, -2, ... by rank", place)
            scores = [0.0 - rank for rank in range(len(entries))]
        source = Source(kind)
        if (scales := column("lm_scale")) and (penalties := column("word_penalty")):  # ours
            check_weight("lm_scale", scales[0])
            check_weight("word_penalty", penalties[0])
            totals = column("total") or [0.0]
            source = Source(kind, scales[0], penalties[0], keep_order=max(totals) > totals[0])
        nbest = NBest.of(id="", source=source, rows=zip(texts, scores, lm, strict=True))
        return replace(nbest.as_ranked() if is_ranked else nbest, columns=columns)

    def _others(self, columns: dict[str, Floats]) -> list[float] | None:
        """A number that is named like a score, and by which the list is sorted."""
        signed = {k: -v if _COST.search(k) else v for k, v in columns.items() if is_score(k)}
        for key, values in signed.items() if not self._other else ():
            if values[0] > values[-1] and all(a >= b for a, b in pairwise(values)):
                self._other = key
                self.notes.say(f"taking `{key}` as the score")
                break
        return signed[self._other].tolist() if self._other in signed else None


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
    columns = {}
    for key, value in entries[0].items():
        if type(value) in (int, float):
            values: list[Any] = [entry.get(key) for entry in entries]
            if all(type(one) in (int, float) and abs(one) < MAX_SCORE for one in values):
                columns[key] = np.array(values, float)
    return columns
