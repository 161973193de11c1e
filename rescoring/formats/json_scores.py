"""Turns a record's hypotheses into a list, giving each kind of score its meaning."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from rescoring.data.utterance import MAX_SCORE, FirstPass, NBest, Source
from rescoring.engine.weights import check_weight
from rescoring.formats.fields import Notes, parse_score
from rescoring.formats.json_records import TEXT, Entry, as_entry, first, objects

_ACOUSTIC = ("acoustic", "acoustic_score", "am_score", "am", "acoustic_scores", "am_scores")
_LM = ("lm", "lm_score", "lm_scores")
TOTAL_LISTS = ("scores", "logprobs")
_TOTAL = (
    *("score", "total", "total_score", "logprob", "log_prob", "sum_logprob", "sequence_score"),
    *(*TOTAL_LISTS, "sum_logprobs"),
)
_MEANS = ("avg_logprob", "avg_logprobs", "mean_logprob", "sequences_scores", "sequences_score")
_CONFIDENCE = ("confidence", "confidences")
SCORES = (*_ACOUSTIC, *_LM, *_TOTAL, *_MEANS, *_CONFIDENCE)
_MIN_CONFIDENCE = 1e-6
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def texts_of(entries: list[Entry], place: str) -> list[list[str]]:
    """A `text` that differs among the hypotheses is theirs; else it may be the reference."""
    differs = len({first(entry, ("text",), str) for entry in entries}) > 1
    keys = ("text", *TEXT) if differs else TEXT
    return [_words(first(entry, keys, str | list), place) for entry in entries]


def _words(text: Any, place: str) -> list[str]:
    if isinstance(text, list):  # of words, bare or as objects
        parts = [
            one.get("word") if one else word for one, word in zip(objects(text), text, strict=True)
        ]
        text = " ".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else None
    if text is None:
        raise LmspnError(f"{place}: a hypothesis needs its words as a string under `text`.")
    if _NOT_TEXT.search(text):
        raise LmspnError(f"{place}: a text has a NUL or half of a surrogate pair. Remove it.")
    return str(text).split()


def as_list(
    id: str, hypotheses: list[Any], place: str, notes: Notes, mean_keys: tuple[str, ...]
) -> NBest:
    entries = [as_entry(hypothesis) for hypothesis in hypotheses or [""]]
    texts = texts_of(entries, place)
    present = {key for entry in entries for key in entry}

    def column(keys: tuple[str, ...], required: bool = True) -> list[float] | None:
        used = [key for key in keys if key in present]
        values = [first(entry, used) for entry in entries] if used else [None]
        if None not in values:
            return [parse_score(str(value), place) for value in values]
        if required and any(value is not None for value in values):
            raise LmspnError(f"{place}: only some hypotheses have `{used[0]}`. Give it to all.")
        return None

    def summed(means: list[float]) -> list[float]:
        if any(entry.get("length_penalty") != 0 for entry in entries):
            notes.say("the scores are means per token: multiplying each by its length")
        rows = zip(means, entries, texts, strict=True)
        return [mean * _length(entry, words, place) for mean, entry, words in rows]

    kind, lm = FirstPass.TOTAL, [0.0] * len(entries)
    acoustic, own_lm = column(_ACOUSTIC), column(_LM)
    if means := column(mean_keys):
        scores = summed(means)
    elif acoustic and own_lm:
        kind, scores, lm = FirstPass.LM, acoustic, own_lm
    elif totals := column(_TOTAL):
        scores = totals
    elif means := column(_MEANS):
        scores = summed(means)
    elif acoustic:
        kind, scores = FirstPass.NO_LM, acoustic
    elif (given := column(_CONFIDENCE, required=False)) and not all(0 <= c <= 1 for c in given):
        notes.say("`confidence` is outside 0 to 1: taking it as a log score")
        scores = given
    elif given and all(given[:2]):  # Google gives 0 for "not set"
        notes.say("taking the log of `confidence` as the score")
        scores = [math.log(max(confidence, _MIN_CONFIDENCE)) for confidence in given]
    else:
        if len(entries) > 1:
            notes.warn("no scores; taking 0, -1, -2, ... by rank", place)
        scores = [0.0 - rank for rank in range(len(entries))]
    source = Source(kind)
    if (scales := column(("lm_scale",))) and (penalties := column(("word_penalty",))):
        check_weight("lm_scale", scales[0])
        check_weight("word_penalty", penalties[0])
        source = Source(kind, scales[0], penalties[0])
    nbest = NBest.of(id, source, zip(texts, scores, lm, strict=True))
    return replace(nbest, columns=_columns(entries))


def _length(entry: Entry, words: list[str], place: str) -> float:
    """What the sum was divided by: the tokens, else the words, and the sentence end."""
    tokens, power = entry.get("tokens"), entry.get("length_penalty", 1)
    if not isinstance(power, int | float) or abs(power) > 10:
        raise LmspnError(f"{place}: `length_penalty` must be the number given to generate().")
    return float((len(tokens if isinstance(tokens, list) else words) + 1) ** power)


def _columns(entries: list[Entry]) -> dict[str, Floats]:
    columns = {}
    for key, value in entries[0].items():
        if type(value) in (int, float):
            values: list[Any] = [entry.get(key) for entry in entries]
            if all(type(one) in (int, float) and abs(one) < MAX_SCORE for one in values):
                columns[key] = np.array(values, float)
    return columns
