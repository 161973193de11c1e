"""The odds that a glossary's entry was said where the recogniser wrote something like it."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Indel, Levenshtein, Prefix

from lmspn.text.words import UNSPACED, Words
from rescoring.candidates.glossary import Glossary
from rescoring.candidates.rarity import UNLISTED, Rarity
from rescoring.candidates.sounds import edits, sounds_of_phrase

# As rarities.
RARE = 12.0
_KNOWN = 14.2  # a commoner word, as "Tulsa", gives way only to one that sounds just the same
_EVERYDAY = 10.5  # and a still commoner one never does
_EVERYDAY_RUN = 16.0  # of several words, as "a man", which occur together more than by chance

_FEW_ENTRIES = 10  # fewer make an entry no likelier
_BRIEF = 300  # words
_DIGITS = re.compile(r"\d+")
_INFLECTION = re.compile("e?s|e?d|ing|e?rs?|ly|i?a?ns?")

# Nats for each unit of evidence: a logistic regression, on half of each set of recordings that
# docs/methods.md names. The everyday run's weight is set by hand.
WEIGHTS = {
    "prior": -4.4,
    "rarity heard": 0.3,
    "everyday run": -0.7,
    "rarity of entry": 0.5,
    "rarity of words already right": 0.57,
    "ln entries": -0.61,
    "entry heard elsewhere": 0.68,
    "heard again": -0.64,
    "heard is listed": -0.93,
    "rare words listed": 0.87,
    "brevity": 0.51,
    "letters": -6.5,
    "broad sounds": -7.1,
    "metaphone": -2.4,
    "length": -0.22,
    "letters lost": -0.34,
    "several words": -2.2,
    "only joined": -1.5,
}


class Setting:
    """What a recording's words tell about its glossary. `is_own` if it was made for them alone."""

    def __init__(
        self, glossary: Glossary, rarity: Rarity, words: Sequence[str], is_own: bool = False
    ) -> None:
        self.glossary, self.rarity, self.heard = glossary, rarity, Counter(words)
        rare = [word for word in self.heard if rarity[word] > RARE]
        listed = sum(word in glossary.words for word in rare)
        self._shared = {
            "prior": 1.0,
            "ln entries": math.log(max(len(glossary.entries), _FEW_ENTRIES)),
            "rare words listed": (listed + 1) / (len(rare) + 2),
            "brevity": math.log(_BRIEF / min(max(len(words), 5), _BRIEF)) * bool(is_own and listed),
        }

    def odds(self, heard: Words, entry: Words) -> float:
        """In nats; -inf for a change that is never made."""
        if heard in self.glossary.entries:
            return -math.inf
        if UNSPACED.search("".join(entry)):  # their syllables are the same
            return self.rarity.of_phrase(heard) - 11.5 - 0.6 * self._shared["ln entries"]
        found = self.evidence(heard, entry)
        return sum(WEIGHTS[name] * value for name, value in found.items()) if found else -math.inf

    def evidence(self, heard: Words, entry: Words) -> dict[str, float] | None:
        from jellyfish import metaphone

        rarity, listed, anchor = self.rarity, self.glossary.words, 0.0
        for edge, rest in ((0, slice(1, None)), (-1, slice(-1))):
            while heard and entry and heard[edge] == entry[edge]:
                anchor, heard, entry = anchor + rarity[heard[edge]], heard[rest], entry[rest]
        if not (heard and entry) or self._is_right(heard, entry, bool(anchor)):
            return None
        old, new = sounds_of_phrase(heard), sounds_of_phrase(entry)
        keys = metaphone(old.letters), metaphone(new.letters)
        unusual, rarest = rarity.of_phrase(heard), max(map(rarity.__getitem__, entry))
        return self._shared | {
            "rarity heard": min(unusual, 30),
            "everyday run": max(_EVERYDAY_RUN - unusual, 0) * (len(heard) > 1 and not anchor),
            "rarity of entry": min(rarest, 14),
            "rarity of words already right": min(anchor, 12),
            "entry heard elsewhere": math.log1p(min(self.heard[word] for word in entry)),
            "heard again": math.log(min(self.heard[word] for word in heard) or 1),
            "heard is listed": max(heard, key=rarity.__getitem__) in listed,
            "letters": Indel.normalized_distance(old.letters, new.letters),
            "broad sounds": Levenshtein.normalized_distance(old.broad, new.broad),
            "metaphone": Levenshtein.normalized_distance(*keys),
            "length": min(len(new.broad), 12),
            "letters lost": len(old.letters) - len(new.letters),
            "several words": len(heard) > 1,
            "only joined": old.letters == new.letters and rarest >= UNLISTED,
        }

    def _is_right(self, heard: Words, entry: Words, is_anchored: bool) -> bool:
        """Whether to leave these words alone, however near the entry is."""
        old, new = sounds_of_phrase(heard), sounds_of_phrase(entry)
        if _DIGITS.findall(old.letters) != _DIGITS.findall(new.letters):
            return True
        if len(heard) > 1:  # a word at the edge that brings them no nearer would be swallowed
            if min(edits(heard[1:], entry), edits(heard[:-1], entry)) <= edits(heard, entry):
                return True
        elif heard[0] in self.glossary.words:
            return True
        elif len(entry) == 1 and not is_anchored:
            least = _EVERYDAY if old.spoken == new.spoken else _KNOWN
            if self.rarity[heard[0]] < least:
                return True
        stem = Prefix.similarity(old.letters, new.letters)
        if len(heard) != len(entry) or old.letters == new.letters or stem < 3:
            return False
        if self.rarity.language == "en":  # the entry, inflected
            return stem >= len(new.letters) - 1 and bool(_INFLECTION.fullmatch(old.letters, stem))
        return stem >= max(len(old.letters) - 3, len(new.letters) - 2)
