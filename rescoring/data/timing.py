"""Carries the times of one transcript on to another of the same speech."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, islice, pairwise

from rapidfuzz.distance import Levenshtein

from lmspn.text.words import keys_of, pieces_of
from rescoring.data.utterance import TimedWord

_SHORTEST_WORD = 0.02  # seconds


@lru_cache(maxsize=1 << 16)
def atoms(label: str) -> tuple[str, ...]:
    """A label cut wherever a line may break: after hyphens, and between unspaced characters."""
    cuts = [
        start - (unicodedata.category(label[start - 1]) in ("Ps", "Pi"))
        for _, start, _ in pieces_of(label)[1:]
        if not unicodedata.category(label[start]).startswith("M")
    ]
    return tuple(label[start:end] for start, end in pairwise([0, *cuts, len(label)]))


def stretches(old: Sequence[object], new: Sequence[object]) -> Iterator[tuple[bool, slice, slice]]:
    """Both sequences in alternate stretches: (whether it is the same, where in each)."""
    numbers: dict[object, int] = {}
    sides = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    # With a hint, RapidFuzz's time follows the changes instead of the lengths' product.
    steps = Levenshtein.opcodes(*sides, score_hint=64)
    for is_same, group in groupby(steps, lambda step: step.tag == "equal"):
        run = list(group)
        first, last = run[0], run[-1]
        yield is_same, slice(first.src_start, last.src_end), slice(first.dest_start, last.dest_end)


def carry(timed: Sequence[TimedWord], words: Sequence[str]) -> list[TimedWord]:
    """`words` with the times of `timed`, which must not be empty.

    A word that is in both, whatever its case and marks, keeps its times and confidence. Others
    share the time of the words that they replace, by their lengths, and have no confidence.
    """
    old = [
        atom._replace(confidence=word.confidence)
        for word in timed
        for atom in _shared([word], atoms(word.word))
    ]
    new = [atom for word in words for atom in atoms(word)]
    done: list[TimedWord] = []
    for is_same, was, now in stretches([keys_of(a.word) for a in old], list(map(keys_of, new))):
        if is_same:
            done += old[was]
        elif old[was]:
            done += _shared(old[was], new[now])
        else:  # new words take the pause in which they stand, or else a part of a neighbour
            begin = old[was.start - 1].end if was.start else old[0].begin
            end = max(begin, old[was.start].begin) if was.start < len(old) else begin
            if end - begin >= _SHORTEST_WORD or not any(map(keys_of, new[now])):
                done += _shared([TimedWord("", begin, end)], new[now])
            elif done:
                done[-1:] = _shared(done[-1:], [done[-1].word, *new[now]])
            else:
                *done, old[0] = _shared(old[:1], [*new[now], old[0].word])
    rest = iter(done)
    return [_joined(word, list(islice(rest, len(atoms(word))))) for word in words]


def _shared(old: Sequence[TimedWord], words: Sequence[str]) -> list[TimedWord]:
    """Pauses between the old words stay pauses, unless one new word spans them."""
    if len(old) == len(words):
        return [TimedWord(word, was.begin, was.end) for word, was in zip(words, old, strict=True)]
    had = [0, *accumulate(len(was.word) + 1 for was in old)]
    has = [0, *accumulate(len(word) + 1 for word in words)]

    def time(length: int, is_end: bool) -> float:
        place = length * had[-1] / has[-1]
        index = (bisect_left if is_end else bisect_right)(had, place) - 1
        share = (place - had[index]) / (had[index + 1] - had[index])
        return old[index].begin * (1 - share) + old[index].end * share

    return [
        TimedWord(word, time(start, False), time(end, True))
        for word, (start, end) in zip(words, pairwise(has), strict=True)
    ]


def _joined(word: str, parts: list[TimedWord]) -> TimedWord:
    known = [part.confidence for part in parts if part.confidence is not None]
    confidence = min(known) if len(known) == len(parts) else None
    return TimedWord(word, parts[0].begin, max(parts[0].begin, parts[-1].end), confidence)
