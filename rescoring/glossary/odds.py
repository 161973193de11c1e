"""The odds that a glossary's entry was said where the recogniser wrote something like it."""

import math
from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Indel, Levenshtein

from lmspn.text.rarity import Rarity
from lmspn.text.words import UNSPACED, Words
from rescoring.glossary.entries import Glossary
from rescoring.glossary.homophones import sound_the_same
from rescoring.glossary.meaning import changes_meaning, differing
from rescoring.glossary.sounds import edits, sounds_of_phrase

# As rarities.
RARE = 12.0
KNOWN = 14.2  # a commoner word, as "Tulsa", is at most suggested to be an entry, as "Tulsi"
_COMMON = 11.0  # and a still commoner one not even that
_SINGULAR = 17.0  # a commoner word is not taken for its listed plural
EVERYDAY_RUN = 16.0  # of several words, as "a man", which occur together more than by chance

_FEW_ENTRIES = 20  # fewer make an entry no likelier
_UNSPACED_DOUBT = 11.5  # nats: about the rarity of two everyday characters side by side
_HOPELESS = -8.0  # nats, too few even for a prompt
_BRIEF = 300  # words

# Nats for each unit of evidence: a logistic regression, from `recipes/defaults/glossary.py`.
WEIGHTS = {
    "prior": 1.76,
    "ln entries": -1.46,
    "rare words listed": 0.98,
    "brevity": -0.07,
    "rarity heard": 0.2,
    "rarest word heard": 0.04,
    "well known": -0.1,
    "everyday run": -0.35,
    "rarity of entry": 0.42,
    "rarity of words already right": 0.54,
    "entry heard elsewhere": 1.5,
    "heard again": 0.18,
    "heard is listed": -1.25,
    "letters": -5.24,
    "letters lost": -0.18,
    "sounds": -4.31,
    "same sounds": -1.16,
    "homophone": 0.68,
    "broad sounds": -4.01,
    "metaphone": -1.98,
    "length": -0.15,
    "several words": -1.61,
}


def _weighed(evidence: dict[str, float]) -> float:
    return sum(WEIGHTS[name] * value for name, value in evidence.items())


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
        found = self.evidence(heard, entry, _HOPELESS)
        return _weighed(found) if found else -math.inf

    def evidence(
        self, whole: Words, target: Words, least: float = -math.inf
    ) -> dict[str, float] | None:
        from jellyfish import metaphone

        rarity, listed, (heard, entry) = self.rarity, self.glossary.words, differing(whole, target)
        anchor = sum(rarity[word] for word in (Counter(whole) - Counter(heard)).elements())
        if not (heard and entry) or self._is_right(heard, entry, bool(anchor)):
            return None
        old, new = sounds_of_phrase(heard), sounds_of_phrase(entry)
        keys = metaphone(old.letters), metaphone(new.letters)
        unusual, rarest = rarity.of_phrase(heard), max(heard, key=rarity.__getitem__)
        # Errors repeat too. Only in a long glossary is a frequent phrase like an entry by chance.
        often = len(self.glossary.entries) // _FEW_ENTRIES + 1
        found = self._shared | {
            "rarity heard": min(unusual, 30),
            "rarest word heard": rarity[rarest],
            "well known": max(KNOWN - unusual, 0) * (len(whole) == 1),
            "everyday run": max(EVERYDAY_RUN - unusual, 0) * (len(heard) > 1 and not anchor),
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
        if _weighed(found) < least:  # pronouncing is slow
            return None
        return found | {"homophone": sound_the_same(heard, entry, rarity)}

    def _is_right(self, heard: Words, entry: Words, is_anchored: bool) -> bool:
        """Whether to leave these words alone, however near the entry is."""
        old, new = sounds_of_phrase(heard), sounds_of_phrase(entry)
        if changes_meaning(heard, entry, self.rarity.language):
            return True
        if len(heard) > 1:  # a word at the edge that brings them no nearer would be swallowed
            return min(edits(heard[1:], entry), edits(heard[:-1], entry)) <= edits(heard, entry)
        if (
            heard[0] in self.glossary.words
            or (heard[0].removesuffix("s"),) in self.glossary.entries
        ):
            return True
        if len(entry) > 1 or is_anchored:
            return False
        is_singular = new.letters == old.letters + "s" and not self._shared["brevity"]
        return self.rarity[heard[0]] < (_SINGULAR if is_singular else _COMMON)
