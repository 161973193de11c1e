"""Writes the chosen words as one text, in the first system's case, punctuation and spacing."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from lmspn.text.words import is_mark, keys_of
from rescoring.data.truecasing import HABIT, Case, Truecaser, case_of
from rescoring.rover.keys import has_digit
from rescoring.rover.texts import JOINS, SystemText

_SENTENCE_END = re.compile("[.?!\u3002\uff01\uff1f\u061f\u0964]")


class Style(NamedTuple):
    case: Case
    has_marks: bool
    has_digits: bool
    spells_numbers: bool
    is_unspaced: bool  # in some places, at least

    @classmethod
    def of(cls, texts: Sequence[SystemText], number_words: set[str]) -> "Style":
        counts = Counter(chain.from_iterable(text.labels for text in texts))
        marked = sum(n for label, n in counts.items() if marks(label)[1] != label)
        has_digits = any(map(has_digit, counts))
        return cls(
            case_of(counts.elements()),
            marked > HABIT * counts.total(),
            has_digits,
            not has_digits
            and any(key in number_words for label in counts for key in keys_of(label)),
            any(text.numbers[:, JOINS].any() for text in texts),
        )


@lru_cache(maxsize=1 << 16)
def marks(label: str) -> tuple[str, str, str]:
    """(the marks before a word, the word, those after it). 'em, th-, -5 and .5 keep theirs."""
    inside = [n for n, character in enumerate(label) if not is_mark(character) and character != " "]
    start, end = (inside[0], inside[-1] + 1) if inside else (0, len(label))
    start -= start == 1 and (label[0] in "'-" or (label[0] == "." and label[1].isdigit()))
    end += label.startswith(("'", "\u2019", "-"), end) and not label.startswith("--", end)
    return label[:start], label[start:end], label[end:]


@lru_cache(maxsize=1 << 16)
def ends_sentence(label: str) -> bool:
    return bool(_SENTENCE_END.search(marks(label)[2]))


def usual_forms(texts: Iterable[SystemText]) -> dict[str, str]:
    """Each word's commonest case within a sentence, by its lower case."""
    counts = Counter(
        label
        for text in texts
        for before, label in pairwise(text.labels)
        if not ends_sentence(before)
    )
    forms: Counter[str] = Counter()
    for label, count in counts.items():
        forms[marks(label)[1]] += count
    return {form.lower(): form for form, _ in reversed(forms.most_common())}


class Phrase(NamedTuple):
    """Some labels of a text."""

    labels: Sequence[str]
    start: int
    end: int

    @property
    def opens_sentence(self) -> bool:
        return not self.start or ends_sentence(self.labels[self.start - 1])


class Surroundings(NamedTuple):
    """What surrounds the words of one region."""

    before: str = ""
    after: str = ""
    starts_sentence: bool = False
    is_name: bool = False

    def fits(self, phrase: Phrase) -> bool:
        labels, start, end = phrase
        return (
            marks(labels[start])[0] == self.before
            and marks(labels[end - 1])[2] == self.after
            and (phrase.opens_sentence and not labels[start][0].islower()) == self.starts_sentence
        )


def surroundings_of(phrases: Sequence[Phrase], after: str, starts_sentence: bool) -> Surroundings:
    for phrase in phrases:
        if phrase.end > phrase.start:
            before, word, _ = marks(phrase.labels[phrase.start])
            is_name = len(word) > 1 and word.istitle() and not phrase.opens_sentence
            return Surroundings(before, after, starts_sentence, is_name)
    return Surroundings("", after, starts_sentence)


def between(left: Sequence[Phrase], right: Sequence[Phrase]) -> tuple[str, bool]:
    """(the marks between two chosen words, whether the second starts a sentence).

    Each side has the pieces of the systems that punctuate, in their order. The first that has
    words on both sides decides, and a sentence's end among words that it loses is kept.
    """
    guide = None
    for one, other in zip(left, right, strict=True):
        if one.end > one.start and (other.end > other.start or not guide):
            guide = one, other.start
            if other.end > other.start:
                break
    if not guide:
        return "", False
    (labels, _, end), following = guide
    last = end - 1
    if following > end:
        last = next((n for n in range(last, following) if ends_sentence(labels[n])), last)
        if marks(labels[last])[2] == "," == marks(labels[following - 1])[2]:
            return "", False  # the commas only set the lost words off
    is_last = ends_sentence(labels[last])
    if is_last and last + 1 < len(labels):
        is_last = not labels[last + 1][0].islower()  # as after an abbreviation
    return marks(labels[last])[2], is_last


def restyled(
    phrase: Phrase, source: Style, style: Style, surroundings: Surroundings, truecaser: Truecaser
) -> list[str]:
    """Labels that were written in the `source` style, in another."""
    labels = phrase.labels[phrase.start : phrase.end]
    befores, words, afters = map(list, zip(*map(marks, labels), strict=True))
    if source.case is style.case is Case.MIXED:
        is_opening = phrase.opens_sentence and source.has_marks
        if is_opening and words[0][1:] == words[0][1:].lower():  # its capital may mean nothing
            words[0] = truecaser.guessed(words[0], surroundings.is_name)
    elif source.case is not style.case:
        words = [truecaser.guessed(word, surroundings.is_name) for word in words]
    if surroundings.starts_sentence and words[0].islower():
        words[0] = truecaser.written(words[0], is_capital=True)
    if not style.has_marks:
        return words
    befores[0], afters[-1] = surroundings.before, surroundings.after
    return list(map("".join, zip(befores, words, afters, strict=True)))
