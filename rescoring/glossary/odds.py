"""The odds that a glossary's entry was said where the recogniser wrote something like it."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Indel, Levenshtein, Prefix

from lmspn.text.rarity import Rarity
from lmspn.text.words import UNSPACED, Words
from rescoring.glossary.entries import Glossary
from rescoring.glossary.sounds import edits, sounds_of_phrase

# As rarities.
RARE = 12.0
KNOWN = 14.2  # a commoner word, as "Tulsa", does not give way to a similar one, as "Tulsi"
_LEEWAY = 1.1  # off that if they sound just the same, and again if the glossary is for few words
_SINGULAR = 17.0  # a commoner word is not taken for its listed plural
_EVERYDAY_RUN = 16.0  # of several words, as "a man", which occur together more than by chance

_FEW_ENTRIES = 20  # fewer make an entry no likelier
_UNSPACED_DOUBT = 11.5  # nats: about the rarity of two everyday characters side by side
_BRIEF = 300  # words
_DIGITS = re.compile(r"\d+")
_INFLECTION = re.compile("i?e?[sd]|ing|e?rs?|l?y|i?a?ns?")

# Nats for each unit of evidence: a logistic regression on half the recordings of rare-words, talks,
# Earnings-21, PriMock57 and LibriSpeech's dev-other, with their own glossaries and with unrelated
# names. Four weights were then moved a little on the whole of those sets. The everyday run's is
# doubled, as they hold few names such as "Aman".
WEIGHTS = {
    "prior": -3.5,
    "ln entries": -0.49,
    "rare words listed": 2.53,
    "brevity": 0.23,
    "rarity heard": 0.21,
    "rarest word heard": 0.08,
    "everyday run": -0.78,
    "rarity of entry": 0.54,
    "rarity of words already right": 0.49,
    "entry heard elsewhere": 0.72,
    "heard again": -0.44,
    "heard is listed": -1.53,
    "letters": -4.77,
    "letters lost": -0.29,
    "sounds": -6.97,
    "same sounds": -2.29,
    "broad sounds": -5.87,
    "metaphone": -2.48,
    "length": -0.26,
    "several words": -1.85,
}


class PassageOdds:
    """What a passage's words tell about its glossary. `is_own` if it was made for them alone."""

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
            doubt = _UNSPACED_DOUBT if self.rarity.language else math.inf
            return self.rarity.of_phrase(heard) - doubt - 0.6 * self._shared["ln entries"]
        found = self._evidence(heard, entry)
        return sum(WEIGHTS[name] * value for name, value in found.items()) if found else -math.inf

    def _evidence(self, heard: Words, entry: Words) -> dict[str, float] | None:
        from jellyfish import metaphone

        rarity, listed, anchor = self.rarity, self.glossary.words, 0.0
        for edge, rest in ((0, slice(1, None)), (-1, slice(-1))):
            while heard and entry and heard[edge] == entry[edge]:
                anchor, heard, entry = anchor + rarity[heard[edge]], heard[rest], entry[rest]
        if not (heard and entry) or self._is_right(heard, entry, bool(anchor)):
            return None
        old, new = sounds_of_phrase(heard), sounds_of_phrase(entry)
        keys = metaphone(old.letters), metaphone(new.letters)
        unusual, rarest = rarity.of_phrase(heard), max(heard, key=rarity.__getitem__)
        # Errors repeat too. Only in a long glossary is a frequent phrase like an entry by chance.
        often = len(self.glossary.entries) // _FEW_ENTRIES + 1
        return self._shared | {
            "rarity heard": min(unusual, 30),
            "rarest word heard": rarity[rarest],
            "everyday run": max(_EVERYDAY_RUN - unusual, 0) * (len(heard) > 1 and not anchor),
            "rarity of entry": min(max(map(rarity.__getitem__, entry)), 14),
            "rarity of words already right": min(anchor, 12),
            "entry heard elsewhere": math.log1p(min(self.heard[word] for word in entry)),
            "heard again": math.log(min(often, *(self.heard[word] for word in heard)) or 1),
            "heard is listed": rarest in listed,
            "letters": Indel.normalized_distance(old.letters, new.letters),
            "letters lost": len(old.letters) - len(new.letters),
            "sounds": Levenshtein.normalized_distance(old.spoken, new.spoken),
            "same sounds": old.spoken == new.spoken,
            "broad sounds": Levenshtein.normalized_distance(old.broad, new.broad),
            "metaphone": Levenshtein.normalized_distance(*keys),
            "length": min(len(new.broad), 12),
            "several words": len(heard) > 1,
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
            is_brief = self._shared["brevity"] > 0
            least = KNOWN - _LEEWAY * (is_brief + (old.spoken == new.spoken))
            if new.letters == old.letters + "s" and not is_brief:
                least = _SINGULAR
            if self.rarity[heard[0]] < least:
                return True
        stem = Prefix.similarity(old.letters, new.letters)
        if old.letters == new.letters or stem < 3:
            return False
        if self.rarity.language != "en":  # only the ending differs, so it is the entry, inflected
            return stem >= max(len(old.letters) - 3, len(new.letters) - 2)
        is_stem = len(heard) == len(entry) and stem >= len(new.letters) - 1
        return is_stem and bool(_INFLECTION.fullmatch(old.letters, stem))
