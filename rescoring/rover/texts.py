"""What one system says of one recording, as whole texts with their times and shares of its vote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.words import UNSPACED, keys_of, spoken_words
from rescoring._native import best_paths
from rescoring.data.timing import atoms, carry
from rescoring.data.utterance import Lattice, TimedWord, Utterance

MAX_HYPOTHESES = 5  # of a list or lattice; later ones have too little of its vote to matter
_FIRST_SHARE = 0.5  # of a system's vote goes to its own choice, and the rest by its scores

# A label's numbers. NaN is unknown.
SHARE, CONFIDENCE, BEGIN, END, SLACK, JOINS, SEGMENT = range(7)


_HESITATION = re.compile(r"u+[hm]+|erm?|a+h+|h+m+|m+h+m+|mmm+|eh")  # in English


class Aside(NamedTuple):
    """What is written but never voted on: a tag such as `[inaudible]`, or a hesitation."""

    place: int  # of the label that follows it
    segment: int
    text: str


@dataclass(frozen=True)
class SystemText:
    """A label has the marks around it, and is one character in a script without spaces."""

    labels: list[str]
    numbers: Floats  # [label, SHARE...]; times may be off by SLACK, and JOINS is 1 with no space
    asides: Sequence[Aside] = ()


def texts_of(segments: Sequence[Utterance], is_english: bool) -> list[SystemText]:
    """The first choices of all segments, then their second choices, and so on."""
    ranked = [_ranked(segment, is_english) for segment in segments]
    if len(ranked) == 1:
        return ranked[0]
    depth = max(map(len, ranked), default=0)
    for of_segment in ranked:  # a short list stands by its first choice
        unshared = of_segment[0].numbers.copy()
        unshared[:, SHARE] = 0
        of_segment += [SystemText(of_segment[0].labels, unshared)] * (depth - len(of_segment))
    return list(map(_joined, zip(*ranked, strict=True)))


def _joined(texts: Sequence[SystemText]) -> SystemText:
    labels: list[str] = []
    asides: list[Aside] = []
    for segment, text in enumerate(texts):
        asides += [Aside(len(labels) + aside.place, segment, aside.text) for aside in text.asides]
        labels += text.labels
    numbers = np.concatenate([text.numbers for text in texts])
    numbers[:, SEGMENT] = np.repeat(range(len(texts)), [len(text.labels) for text in texts])
    return SystemText(labels, numbers, asides)


def _ranked(utterance: Utterance, is_english: bool) -> list[SystemText]:
    scale = utterance.source.first_pass_scale
    timed: Sequence[TimedWord] = ()
    if isinstance(utterance, Lattice):
        graph, times = utterance.graph, utterance.times
        paths = best_paths(graph, utterance.first_pass_scores, utterance.word, MAX_HYPOTHESES)
        hypotheses = list(map(utterance.words_on, paths))
        scores = np.array([utterance.first_pass_scores[path].sum() for path in paths])
        if times is not None:
            arcs = paths[0][utterance.word[paths[0]] != 0]
            begins, ends = times[graph.src[arcs]].tolist(), times[graph.dst[arcs]].tolist()
            timed = list(map(TimedWord, hypotheses[0], begins, ends))
    elif len(utterance.hypotheses) == 1:
        return [_text(utterance, utterance.first_pass(), 1.0, utterance.timed, is_english)]
    else:
        scores, timed = utterance.acoustic + scale * utterance.lm, utterance.timed
        rows = [0, *(1 + np.argsort(-scores[1:], kind="stable")[: MAX_HYPOTHESES - 1])]
        hypotheses, scores = [utterance.hypotheses[row] for row in rows], scores[rows]
    scores = np.nan_to_num(scores / max(scale, 1))
    shares = np.exp(scores - scores.max())
    shares *= (1 - _FIRST_SHARE) / shares.sum()
    shares[0] += _FIRST_SHARE
    return [
        _text(utterance, *both, timed, is_english) for both in zip(hypotheses, shares, strict=True)
    ]


def _text(
    utterance: Utterance,
    words: list[str],
    share: float,
    timed: Sequence[TimedWord],
    is_english: bool,
) -> SystemText:
    labels, joins, asides = labels_of(words, is_english)
    numbers = np.full((len(labels), 7), np.nan)
    numbers[:, SHARE], numbers[:, JOINS], numbers[:, SEGMENT] = share, joins, 0
    start, end = utterance.place.start, utterance.place.end
    if timed and labels:
        if [word.word for word in timed] != labels:
            timed = carry(timed, labels)
        numbers[:, [BEGIN, END, CONFIDENCE]] = np.array([word[1:] for word in timed], float)
        numbers[:, SLACK] = 0
    elif start is not None and end is not None:
        edges = np.linspace(start, end, len(labels) + 1)
        numbers[:, BEGIN], numbers[:, END], numbers[:, SLACK] = edges[:-1], edges[1:], end - start
    return SystemText(labels, numbers, asides)


def labels_of(words: Sequence[str], is_english: bool) -> tuple[list[str], list[bool], list[Aside]]:
    """(labels, which follow with no space, the rest). Together they are all the words."""
    labels: list[str] = []
    joins: list[bool] = []
    asides: list[Aside] = []
    for word, said in zip(words, spoken_words(words), strict=True):
        keys = keys_of(said)
        is_hesitation = len(keys) == 1 and _HESITATION.fullmatch(keys[0]) and not word.isupper()
        if keys and not (is_english and is_hesitation):
            parts = atoms(word) if UNSPACED.search(word) else (word,)
            labels += parts
            joins += [False] + [True] * (len(parts) - 1)
        elif said and not any(map(str.isalnum, word)) and labels and not _ends_in(asides, labels):
            labels[-1] += f" {word}"  # a mark that stands alone
        else:
            asides.append(Aside(len(labels), 0, word))
    return labels, joins, asides


def _ends_in(asides: list[Aside], labels: list[str]) -> bool:
    return bool(asides) and asides[-1].place == len(labels)
