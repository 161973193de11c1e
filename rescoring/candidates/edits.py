"""A recogniser's habitual errors, counted as phrase edits from lists and their references."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from lmspn.text.words import Words, plain

MAX_SOURCE_WORDS = 6
MAX_TARGET_WORDS = 6
EDGE = "</s>"  # the neighbour of a sentence's first and last words

_LEAST_ODDS = -4.0  # ln; an edit below this is not offered
_OFFERS = 3
_CONTEXT_PRIOR = 1.0  # sightings that the edit's rate without context is worth

# The count of a phrase, then of each target that it should have been.
Counts = tuple[float, dict[str, float]]


class Example(NamedTuple):
    """One distinct hypothesis of a dev list."""

    words: Words
    share: float  # of its list
    errors: list[tuple[int, int, Words]]  # words[begin:end] should be the target


def examples_of(hypotheses: Sequence[Sequence[str]], reference: Words) -> list[Example]:
    counts = Counter(map(plain, hypotheses))
    return [
        Example(words, count / len(hypotheses), list(_errors(words, reference)))
        for words, count in counts.items()
    ]


def _errors(words: Words, reference: Words) -> Iterator[tuple[int, int, Words]]:
    for is_equal, run in groupby(Levenshtein.opcodes(words, reference), lambda b: b.tag == "equal"):
        blocks = list(run)
        begin, end = blocks[0].src_start, blocks[-1].src_end
        target = reference[blocks[0].dest_start : blocks[-1].dest_end]
        if is_equal:
            continue
        if begin < end:
            yield from _apart(words, begin, end, target)
            continue
        # An insertion needs a word to hang on.
        if begin:
            yield begin - 1, end, (words[begin - 1], *target)
        if end < len(words):
            yield begin, end + 1, (*target, words[end])


def _apart(words: Words, begin: int, end: int, target: Words) -> Iterator[tuple[int, int, Words]]:
    """A run of errors, cut wherever the letters of both sides agree on a word boundary."""
    source, wanted = " ".join(words[begin:end]), " ".join(target)
    cuts = [
        (source.count(" ", 0, place) + 1, wanted.count(" ", 0, place - block.a + block.b) + 1)
        for block in Levenshtein.editops(source, wanted).as_matching_blocks()
        for place in range(block.a, block.a + block.size)
        if source[place] == " " and block.size > 3
    ]
    for (first, low), (last, high) in zip(
        [(0, 0), *cuts], [*cuts, (end - begin, len(target))], strict=True
    ):
        if words[begin + first : begin + last] != target[low:high]:
            yield begin + first, begin + last, target[low:high]


@dataclass(frozen=True)
class Edits:
    """Each table is keyed by a phrase: alone, after one word, and before one word."""

    alone: dict[str, Counts]
    after: dict[str, Counts]
    before: dict[str, Counts]

    @classmethod
    def count(cls, examples: Iterable[Example]) -> "Edits":
        examples = list(examples)
        wrong: list[dict[str, dict[str, float]]] = [
            defaultdict(lambda: defaultdict(float)) for _ in range(3)
        ]
        for words, share, errors in examples:
            for begin, end, target in errors:
                if end - begin <= MAX_SOURCE_WORDS and len(target) <= MAX_TARGET_WORDS:
                    for table, key in zip(wrong, _keys(words, begin, end), strict=True):
                        table[key][" ".join(target)] += share
        beginnings = _beginnings(wrong[0])
        seen: list[dict[str, float]] = [defaultdict(float) for _ in range(3)]
        for words, share, _ in examples:
            for begin in range(len(words)):
                for end in range(begin + 1, len(words) + 1):
                    if (phrase := " ".join(words[begin:end])) not in beginnings:
                        break
                    if phrase in wrong[0]:
                        for counts, key in zip(seen, _keys(words, begin, end), strict=True):
                            counts[key] += share
        return cls(
            *(
                {
                    key: (round(n, 2), {t: round(c, 2) for t, c in targets.get(key, {}).items()})
                    for key, n in counts.items()
                }
                for counts, targets in zip(seen, wrong, strict=True)
            )
        )

    @cached_property
    def beginnings(self) -> set[str]:
        return _beginnings(self.alone)

    def offers(self, left: str, phrase: str, right: str) -> list[tuple[float, Words]]:
        """The likeliest targets for a phrase between two words, each after its ln odds."""
        if phrase not in self.alone:
            return []
        total, targets = self.alone[phrase]
        sides = [self.after.get(f"{left} {phrase}"), self.before.get(f"{phrase} {right}")]
        contexts = [side for side in sides if side]
        offers = []
        for target in {*self._likely[phrase], *(t for _, own in contexts for t in own)}:
            rate = (targets.get(target, 0) + 1e-3) / (total + 1)
            odds = alone = _ln_odds(rate)
            for count, own in contexts:
                within = (own.get(target, 0) + _CONTEXT_PRIOR * rate) / (count + _CONTEXT_PRIOR)
                odds += (_ln_odds(within) - alone) / len(contexts) ** 0.5
            if odds > _LEAST_ODDS:
                offers.append((odds, tuple(target.split())))
        return sorted(offers, reverse=True)[:_OFFERS]

    @cached_property
    def _likely(self) -> dict[str, list[str]]:
        """Other targets are offered only beside a word with which they were seen."""
        least = math.exp(_LEAST_ODDS)
        return {
            phrase: [target for target, count in targets.items() if count > least * total]
            for phrase, (total, targets) in self.alone.items()
        }


def _keys(words: Words, begin: int, end: int) -> tuple[str, str, str]:
    phrase = " ".join(words[begin:end])
    left, right = words[begin - 1] if begin else EDGE, words[end] if end < len(words) else EDGE
    return phrase, f"{left} {phrase}", f"{phrase} {right}"


def _beginnings(phrases: Iterable[str]) -> set[str]:
    split = (phrase.split() for phrase in phrases)
    return {" ".join(words[:end]) for words in split for end in range(1, len(words) + 1)}


def _ln_odds(rate: float) -> float:
    rate = min(max(rate, 1e-6), 1 - 1e-3)
    return math.log(rate / (1 - rate))
