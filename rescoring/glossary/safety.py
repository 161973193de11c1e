"""Which respellings a text allows, and which of them are safe on the text alone."""

import re

from lmspn.text.rarity import Rarity
from lmspn.text.words import UNSPACED, Words, pieces_of
from rescoring.data.truecasing import Case, case_of
from rescoring.glossary.entries import Glossary
from rescoring.glossary.homophones import is_known, sound_the_same
from rescoring.glossary.meaning import differing, has_weighty_word, is_abbreviation, is_in_a_path
from rescoring.glossary.odds import EVERYDAY_RUN, KNOWN, RARE
from rescoring.glossary.spans import Span, keeps_clitics, targets_of

# As rarities.
_ORDINARY = 13.0  # a commoner word stays, even beside a homophone
_FIRST_NAME = 9.5  # a commoner word may have a capital just for opening a sentence
_WORD_BEFORE = re.compile(r"([\w,] )?(\w+) $")
_WORD_AFTER = re.compile(r" (\w\w)")


class Safety:
    """Of one text."""

    def __init__(self, glossary: Glossary, rarity: Rarity, text: str) -> None:
        self._glossary, self._rarity, self._text = glossary, rarity, text
        self._spellings, self._case = targets_of(glossary, rarity).spellings, case_of(text.split())

    def allows(self, span: Span, target: Words) -> bool:
        """By the words as they are written, and the marks around them."""
        text, spelling = self._text, self._spellings[target]
        if is_in_a_path(text, *span[1:], spelling) or not keeps_clitics(text, span, target):
            return False
        if "".join(span.keys) == "".join(target):
            return True
        written = text[span.start : span.end]
        sides = (
            written.lower() if self._case is Case.UPPER else written,
            spelling if self._glossary.is_cased else spelling.lower(),
        )
        return not any(
            key in keys and is_abbreviation(side[start:end])
            for side, keys in zip(sides, differing(span.keys, target), strict=True)
            for key, start, end in pieces_of(side)
        )

    def is_safe(self, span: Span, target: Words) -> bool:
        heard, rarity = span.keys, self._rarity
        if target not in self._glossary.entries:
            is_unknown = len(heard) == 1 and not is_known(heard[0], rarity)
            if not (is_unknown and self._stands_for_a_name(span, target)):
                return False
        if UNSPACED.search("".join(target)):
            return sound_the_same(heard, target, rarity)
        if any("/" in word for word in target):  # it would join two words that are right
            return False
        old, new = differing(heard, target)
        is_everyday = rarity.of_phrase(heard) < (EVERYDAY_RUN if heard[1:] else _ORDINARY)
        is_everyday &= not any(map(str.isdigit, heard[-1]))
        return not (is_everyday or has_weighty_word(old)) and sound_the_same(old, new, rarity)

    def lacks_capitals(self, span: Span) -> bool:
        """An initial alone counts only on a rare word: "hazel eyes" are not Hazel's."""
        text, (keys, start, end) = self._text, span
        spelling, written = self._spellings.get(keys, ""), text[start:end]
        if spelling == written or spelling.lower() != written.lower() or spelling.islower():
            return False
        if self._case is not Case.MIXED or not self._glossary.is_cased:
            return False
        if "-" in text[start - 1 : start] + text[end : end + 1] or not self.allows(span, keys):
            return False
        if keys not in self._glossary.entries and not self._stands_for_a_name(span, keys):
            return False
        least = RARE if any(map(str.isupper, spelling[1:])) else KNOWN
        return max(map(self._rarity.__getitem__, keys)) > least

    def _stands_for_a_name(self, span: Span, target: Words) -> bool:
        """A part of a listed name does so alone. Beside another name, it is another person's."""
        before = _WORD_BEFORE.search(self._text[max(span.start - 30, 0) : span.start])
        if (
            before
            and before[2].istitle()
            and (before[1] or self._rarity[before[2].lower()] > _FIRST_NAME)
        ):
            return False
        after = _WORD_AFTER.match(self._text, span.end)
        return target[0] in self._glossary.parts_of_names and not (after and after[1].istitle())
