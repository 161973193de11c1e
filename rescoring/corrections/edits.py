"""A recogniser's habitual errors, counted as phrase edits from lists and their references."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from lmspn.text.sentences import BEGIN, END
from lmspn.text.words import Words, plain
from rescoring.corrections.phrases import Phrases
from rescoring.data.timing import stretches

_MAX_WORDS = 6  # on either side of an edit
_LEAST_ODDS = -4.0  # ln; an edit below this is not offered
_OFFERS = 3
_CONTEXT_PRIOR = 1.0  # sightings that the edit's rate without context is worth

# The count of a phrase, then of each target that it should have been.
Counts = tuple[float, dict[str, float]]
Error = tuple[int, int, Words]  # words[begin:end] should be the target


class Example(NamedTuple):
    """One distinct hypothesis of a dev list."""

    words: Words
    share: float  # of its list
    errors: list[Error]
    reference: Words
    texts: list[str]  # of its list, as `padded` gives them


def examples_of(hypotheses: Sequence[Sequence[str]], reference: Words) -> list[Example]:
    counts, texts = Counter(map(plain, hypotheses)), padded(hypotheses)
    return [
        Example(words, count / len(hypotheses), list(_errors(words, reference)), reference, texts)
        for words, count in counts.items()
    ]


def padded(hypotheses: Sequence[Sequence[str]]) -> list[str]:
    return [f" {' '.join(plain(words))} " for words in hypotheses]


def certainty(phrase: str, texts: Sequence[str]) -> float:
    """The share of a list's padded hypotheses that have the phrase."""
    return sum(f" {phrase} " in text for text in texts) / len(texts)


def _errors(words: Words, reference: Words) -> Iterator[Error]:
    for is_same, was, now in stretches(words, reference):
        begin, end, target = was.start, was.stop, reference[now]
        if is_same:
            continue
        if begin < end:
            yield from _apart(words, begin, end, target)
            continue
        # An insertion needs a word to hang on.
        if begin:
            yield begin - 1, end, (words[begin - 1], *target)
        if end < len(words):
            yield begin, end + 1, (*target, words[end])


def _apart(words: Words, begin: int, end: int, target: Words) -> Iterator[Error]:
    """A run of errors, cut wherever the letters of both sides agree on a word boundary."""
    sides = words[begin:end], target
    source, wanted = (" ".join(side).replace("-", " ") + " " for side in sides)
    starts, wanted_starts = (
        {at: n for n, at in enumerate(accumulate((len(word) + 1 for word in side), initial=0))}
        for side in sides
    )
    cuts = {0: 0}
    for block in Levenshtein.editops(source, wanted).as_matching_blocks():
        if block.size <= 2:
            continue
        for n in range(block.size + 1):
            if block.a + n in starts and block.b + n in wanted_starts:
                cuts.setdefault(starts[block.a + n], wanted_starts[block.b + n])
    cuts[end - begin] = len(target)
    for (first, low), (last, high) in pairwise(cuts.items()):
        if words[begin + first : begin + last] != target[low:high]:
            yield begin + first, begin + last, target[low:high]


def _storable(example: Example, phrases: Phrases) -> Iterator[Error]:
    """Its errors. Where the words heard are private, they are mended in parts that are not."""
    for begin, end, target in example.errors:
        if max(end - begin, len(target)) <= _MAX_WORDS:
            for at in range(begin + 1, end + 1):
                if at == end or phrases.is_private(example.words[begin : at + 1]):
                    yield begin, at, target
                    begin, target = at, ()


@dataclass(frozen=True)
class Edits:
    """Each table is keyed by a phrase: alone, after one word, and before one word."""

    alone: dict[str, Counts] = field(default_factory=dict)
    after: dict[str, Counts] = field(default_factory=dict)
    before: dict[str, Counts] = field(default_factory=dict)
    # Phrases to be changed only where the list disagrees on them, as it did when they were wrong.
    disputed: frozenset[str] = frozenset()

    @classmethod
    def count(cls, examples: Sequence[Example], phrases: Phrases) -> "Edits":
        """Only phrases that were heard for two references are kept, and nothing private."""
        wrong: list[dict[str, dict[str, float]]] = [
            defaultdict(lambda: defaultdict(float)) for _ in range(3)
        ]
        undisputed = set()
        for example in examples:
            words = example.words
            for begin, end, target in _storable(example, phrases):
                keys = _keys(words, begin, end)
                left, right = keys[1].split()[0] if begin else BEGIN, keys[2].split()[-1]
                mended = target, (left, *target), (*target, right)
                for table, key, shown in zip(wrong, keys, mended, strict=True):
                    if not phrases.is_private(shown):
                        table[key][" ".join(target)] += example.share
                if certainty(keys[0], example.texts) == 1:
                    undisputed.add(keys[0])
        seen: list[dict[str, float]] = [defaultdict(float) for _ in range(3)]
        heard_for: dict[str, Words] = {}
        shared, beginnings = set(), {*wrong[0], *_beginnings(wrong[0])}
        for words, share, _, reference, _ in examples:
            for begin in range(len(words)):
                for end in range(begin + 1, len(words) + 1):
                    if (phrase := " ".join(words[begin:end])) not in beginnings:
                        break
                    if phrase in wrong[0]:
                        for counts, key in zip(seen, _keys(words, begin, end), strict=True):
                            counts[key] += share
                            if heard_for.setdefault(key, reference) != reference:
                                shared.add(key)
        kept = sorted(key for key in shared if not phrases.is_private(tuple(key.split())))
        alone, after, before = (
            {
                key: (
                    round(counts[key], 2),
                    {t: round(n, 2) for t, n in sorted(mends[key].items())},
                )
                for key in kept
                if key in counts
            }
            for counts, mends in zip(seen, wrong, strict=True)
        )
        return cls(alone, after, before, frozenset(alone.keys() - undisputed))

    @cached_property
    def beginnings(self) -> set[str]:
        """The phrases that a longer one begins with."""
        return _beginnings(self.alone)

    def offers(self, left: str, phrase: str, right: str) -> list[tuple[float, Words]]:
        """The likeliest targets for a phrase between two words, each after its ln odds."""
        if phrase not in self.alone:
            return []
        total, targets = self.alone[phrase]
        after, before = in_context(left, phrase, right)
        sides = self.after.get(after), self.before.get(before)
        contexts = [side for side in sides if side]
        offers = []
        for target in {
            *self._likely[phrase],
            *(t for _, in_context_targets in contexts for t in in_context_targets),
        }:
            rate = (targets.get(target, 0) + 1e-3) / (total + 1)
            odds = alone = _ln_odds(rate)
            for count, seen in contexts:
                within = (seen.get(target, 0) + _CONTEXT_PRIOR * rate) / (count + _CONTEXT_PRIOR)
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
    left, right = words[begin - 1] if begin else END, words[end] if end < len(words) else END
    return phrase, *in_context(left, phrase, right)


def in_context(left: str, phrase: str, right: str) -> tuple[str, str]:
    """Of a compound, only the nearest part counts, as that recurs more often."""
    left, right = left.rpartition("-")[2] or left, right.partition("-")[0] or right
    return f"{left} {phrase}", f"{phrase} {right}"


def _beginnings(phrases: Iterable[str]) -> set[str]:
    split = (phrase.split() for phrase in phrases)
    return {" ".join(words[:end]) for words in split for end in range(1, len(words))}


def _ln_odds(rate: float) -> float:
    rate = min(max(rate, 1e-6), 1 - 1e-3)
    return math.log(rate / (1 - rate))
