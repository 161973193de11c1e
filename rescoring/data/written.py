"""Carries changes from a service's spoken form, "march third", to its written one, "March 3rd"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from lmspn.text.words import keys_of, split_marks
from rescoring.data.timing import stretches


@dataclass(frozen=True)
class WrittenForms:
    pairs: Sequence[tuple[list[str], list[str]]]  # each hypothesis, as spoken and as written

    def of(self, words: list[str]) -> list[str]:
        """The written form of the nearest hypothesis, with what these words have changed in it."""
        spoken, written = min(self.pairs, key=lambda pair: Levenshtein.distance(pair[0], words))
        # Where each spoken word starts among the new words, unless a change spans that place.
        places: dict[int, int] = {}
        for is_same, was, now in stretches(spoken, words):
            for step in range(was.stop - was.start if is_same else 1):
                places[was.start + step] = now.start + step
        places[len(spoken)] = len(words)
        result: list[str] = []
        first_said = first_shown = first_new = 0
        for said_stop, shown_stop in _blocks(spoken, written):
            if (new_stop := places.get(said_stop)) is None:
                continue
            shown, new = written[first_shown:shown_stop], words[first_new:new_stop]
            if new != spoken[first_said:said_stop]:
                marks = split_marks(shown[-1])[2] if shown else ""
                shown = [*new[:-1], new[-1].removesuffix(marks) + marks] if new else []
            result += shown
            first_said, first_shown, first_new = said_stop, shown_stop, new_stop
        return result or words


def _blocks(spoken: list[str], written: list[str]) -> Iterator[tuple[int, int]]:
    """The ends, in both, of the least stretches that say the same."""
    for is_same, was, now in stretches(list(map(keys_of, spoken)), list(map(keys_of, written))):
        if is_same:
            yield from zip(
                range(was.start + 1, was.stop), range(now.start + 1, now.stop), strict=True
            )
        yield was.stop, now.stop
