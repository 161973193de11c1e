"""What one system says of one recording, as whole texts with their times and shares of its vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.sentences import is_unknown_marker
from lmspn.text.words import UNSPACED, keys_of, spoken_words
from rescoring._native import best_paths
from rescoring.data.timing import atoms, carry
from rescoring.data.utterance import Lattice, TimedWord, Utterance

MAX_HYPOTHESES = 5  # of a list or lattice; later ones have too little of its vote to matter
_FIRST_SHARE = 0.5  # of a system's vote goes to its own choice, and the rest by its scores

# A label's numbers. NaN is unknown.
SHARE, CONFIDENCE, BEGIN, END, SLACK, JOINS = range(6)


@dataclass(frozen=True)
class SystemText:
    """A label has the marks around it, and is one character in a script without spaces."""

    labels: list[str]
    numbers: Floats  # [label, SHARE...]; times may be off by SLACK, and JOINS is 1 with no space


def texts_of(segments: Sequence[Utterance]) -> list[SystemText]:
    """The first choices of all segments, then their second choices, and so on."""
    ranked = list(map(_ranked, segments))
    if len(ranked) == 1:
        return ranked[0]
    depth = max(map(len, ranked), default=0)
    for of_segment in ranked:  # a short list stands by its first choice
        unshared = of_segment[0].numbers.copy()
        unshared[:, SHARE] = 0
        of_segment += [SystemText(of_segment[0].labels, unshared)] * (depth - len(of_segment))
    return [
        SystemText(
            list(chain.from_iterable(text.labels for text in texts)),
            np.concatenate([text.numbers for text in texts]),
        )
        for texts in zip(*ranked, strict=True)
    ]


def _ranked(utterance: Utterance) -> list[SystemText]:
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
        return [_text(utterance, utterance.first_pass(), 1.0, utterance.timed)]
    else:
        scores, timed = utterance.acoustic + scale * utterance.lm, utterance.timed
        rows = [0, *(1 + np.argsort(-scores[1:], kind="stable")[: MAX_HYPOTHESES - 1])]
        hypotheses, scores = [utterance.hypotheses[row] for row in rows], scores[rows]
    scores = np.nan_to_num(scores / max(scale, 1))
    shares = np.exp(scores - scores.max())
    shares *= (1 - _FIRST_SHARE) / shares.sum()
    shares[0] += _FIRST_SHARE
    return [_text(utterance, *both, timed) for both in zip(hypotheses, shares, strict=True)]


def _text(
    utterance: Utterance, words: list[str], share: float, timed: Sequence[TimedWord]
) -> SystemText:
    labels, joins = labels_of(words)
    numbers = np.full((len(labels), 6), np.nan)
    numbers[:, SHARE], numbers[:, JOINS] = share, joins
    start, end = utterance.place.start, utterance.place.end
    if timed and labels:
        if [word.word for word in timed] != labels:
            timed = carry(timed, labels)
        numbers[:, [BEGIN, END, CONFIDENCE]] = np.array([word[1:] for word in timed], float)
        numbers[:, SLACK] = 0
    elif start is not None and end is not None:
        edges = np.linspace(start, end, len(labels) + 1)
        numbers[:, BEGIN], numbers[:, END], numbers[:, SLACK] = edges[:-1], edges[1:], end - start
    return SystemText(labels, numbers)


def labels_of(words: Sequence[str]) -> tuple[list[str], list[bool]]:
    """(labels, which follow with no space). Fillers and `<unk>` are no vote for a word."""
    labels: list[str] = []
    joins: list[bool] = []
    opening = ""
    for word in " ".join(spoken_words(words)).split():
        if word.isascii() and word.isalnum() and not opening:
            labels.append(word)
            joins.append(False)
        elif is_unknown_marker(word):
            continue
        elif keys_of(word):
            first, *rest = atoms(word) if UNSPACED.search(word) else (word,)
            labels += [opening + first, *rest]
            joins += [False] + [True] * len(rest)
            opening = ""
        elif labels:  # a mark that stands alone
            labels[-1] += f" {word}"
        else:
            opening += f"{word} "
    return labels, joins
