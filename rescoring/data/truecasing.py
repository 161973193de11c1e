"""Truecasing: new words take the letter case, and the marks, of the text that they go into."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from lmspn.text.words import Words, parts_of, plain, split_marks

HABIT = 0.003  # a text has capitals, or punctuation, if this share of its labels does


class Case(Enum):
    LOWER = auto()
    UPPER = auto()
    MIXED = auto()


def case_of(labels: Iterable[str]) -> Case:
    """A lone capital, as in "I", says nothing."""
    counts = {label: n for label, n in Counter(labels).items() if label.lower() != label.upper()}
    most = (1 - HABIT) * sum(counts.values())
    if sum(n for label, n in counts.items() if label.islower()) > most:
        return Case.LOWER
    letters = sum(n * sum(map(str.isalpha, label)) for label, n in counts.items())
    is_upper = sum(n for label, n in counts.items() if label.isupper()) > most
    return Case.UPPER if is_upper and letters > 1 else Case.MIXED


@dataclass(frozen=True)
class Truecaser:
    """For one text. `forms` has each word's usual case there, by its lower case."""

    case: Case
    forms: Mapping[str, str] = field(default_factory=dict)

    def written(self, word: str, is_capital: bool = False) -> str:
        if self.case is Case.MIXED:
            return word[:1].upper() + word[1:] if is_capital else word
        return word.lower() if self.case is Case.LOWER else word.upper()

    def guessed(self, word: str, is_name: bool) -> str:
        """For a word whose own case says nothing."""
        return self.forms.get(word.lower()) or self.written(word.lower(), is_name)

    def replacing(self, labels: Sequence[str], target: Words) -> Words | None:
        """Lower-case words in the case and punctuation of the labels that they replace.

        None if that would lose more than a comma. Words that stay at either end are left alone.
        """
        source, head, tail = plain(labels), 0, 0
        most = min(len(labels), len(target))
        while head < most and source[head] == target[head]:
            head += 1
        while head + tail < most and source[-1 - tail] == target[-1 - tail]:
            tail += 1
        old = labels[head : len(labels) - tail]
        new = self._cased_as(old, target[head : len(target) - tail])
        first, *inner, last = [mark for label in old for mark in parts_of(label)[::2]] or ["", ""]
        lost = inner if new else [*inner, last]
        if set(lost) - {"", ","} or (first and not new):
            return None
        if new:
            new[0] = first + new[0]
            new[-1] += last
        return (*labels[:head], *new, *labels[len(labels) - tail :])

    def _cased_as(self, old: Sequence[str], words: Words) -> list[str]:
        if case_of(old) is Case.UPPER:
            return [word.upper() for word in words]
        capitals = [split_marks(label)[1][:1].isupper() for label in old]
        is_title = len(old) > 1 and all(capitals)
        return list(map(self.written, words, capitals + [is_title] * len(words)))
