"""The words that corrections may respell and write, and the price of each letter edit."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.lm import LanguageModel
from lmspn.text.words import Words, plain
from rescoring.corrections.edits import Example
from rescoring.corrections.phrases import Phrases
from rescoring.search.near_words import WordList, reach

RARE = -12.0  # ln of a word's unigram probability
OFFERS = 3

_LEXICON_WORDS = 150_000
_REMEMBERED = 20_000
_MAX_LETTERS = 30
_MAX_SPELT_OUT = 5  # letters of an abbreviation


def _pieces(word: str) -> list[str]:
    runs = groupby(word, lambda c: c == "'" or unicodedata.category(c)[0] in "LMN")
    return ["".join(run) for is_letter, run in runs if is_letter]


def _slips(word: str, wanted: str) -> Iterator[str]:
    """Each letter edit, as `old>new`. Doubling or halving any letter is one kind."""
    if len(word) > 1 and wanted == " ".join(word):
        yield ">spelt out"
        return
    for edit in Levenshtein.editops(word, wanted):
        tag, at, to = edit.tag, edit.src_pos, edit.dest_pos
        old, new = "" if tag == "insert" else word[at], "" if tag == "delete" else wanted[to]
        text, place = (word, at) if old else (wanted, to)
        neighbours = text[max(place - 1, 0) : place] + text[place + 1 : place + 2]
        yield ">doubled" if tag != "replace" and text[place] in neighbours else f"{old}>{new}"


@dataclass(frozen=True)
class Letters:
    """Among a dev set's rare words: how many have each letter, and how often each edit was due.

    The empty letter, which every word has, is where letters are inserted.
    """

    counts: dict[str, float]

    @classmethod
    def count(
        cls, examples: Iterable[Example], is_rare: Callable[[str], bool], phrases: Phrases
    ) -> "Letters":
        # (a word, what it should be), with a reference that it was heard for
        pairs: dict[tuple[str, str], Words] = {}
        for words, _, errors, reference, _ in examples:
            wanted = {begin: " ".join(target) for begin, end, target in errors if end == begin + 1}
            pairs |= {(w, wanted.get(n, w)): reference for n, w in enumerate(words) if is_rare(w)}
        found = defaultdict(list)
        for (word, right), reference in pairs.items():
            slips = list(_slips(word, right))
            for key in {"", *word, *(slips if len(slips) <= reach(len(word)) else ())}:
                found[key].append(reference)
        # One reference's letters would be an anagram of its words, or in some scripts the words.
        return cls(
            {
                key: len(references)
                for key, references in sorted(found.items())
                if len(set(references)) > 1
                and not any(phrases.is_private((letter,)) for letter in key.split(">"))
            }
        )

    def logprob(self, word: str, wanted: str) -> float:
        count = self.counts.get
        return sum(
            math.log((count(slip, 0) + 0.1) / (count(slip.rpartition(">")[0], 0) + 20))
            for slip in _slips(word, wanted)
        )


class Lexicon:
    """A model's commonest words, plain, with the ln of their unigram probabilities."""

    def __init__(self, model: LanguageModel | None) -> None:
        self._model = model
        self._near: dict[str, list[str]] = {}

    @cached_property
    def logprobs(self) -> dict[str, float]:
        words = sorted(self._model.words()) if self._model else []
        logprobs = self._model.logprobs_without_history(words) if self._model and words else None
        logprobs = np.full(len(words), RARE) if logprobs is None else logprobs
        order = np.argsort(-logprobs, kind="stable")[:_LEXICON_WORDS][::-1].tolist()
        values = logprobs.tolist()
        # Where two words have one plain form, the commoner comes last, and counts.
        return {
            word: values[n]
            for n in order
            for word in ((words[n].lower(),) if words[n].isalpha() else plain([words[n]]))
            if word[0] != "<"
        }

    def near(self, words: set[str]) -> dict[str, list[str]]:
        """The closest and commonest neighbours. Answers are kept, up to a limit."""
        known = self._near
        found = {word: known[word] for word in words if word in known}
        found |= self._words.near(words - found.keys())
        self._near = known | found if len(known) < _REMEMBERED else found
        return found

    @cached_property
    def _words(self) -> WordList:
        return WordList(self.logprobs)

    def is_rare(self, word: str) -> bool:
        is_word = 1 < len(word) <= _MAX_LETTERS and any(map(str.isalpha, word)) and word[0] != "<"
        return is_word and self.logprobs.get(word, -math.inf) < RARE

    def readings(self, word: str) -> Iterator[Words]:
        """The same word, cut at its marks or spelt out."""
        if (pieces := _pieces(word)) and all(piece in self.logprobs for piece in pieces):
            yield tuple(pieces)
        if 2 < len(word) <= _MAX_SPELT_OUT and all(letter in self.logprobs for letter in word):
            yield tuple(word)

    def splits(self, word: str) -> Iterator[Words]:
        """Into two common words."""
        for parts in ((word[:at], word[at:]) for at in range(1, len(word))):
            if all(self.logprobs.get(part, -math.inf) >= RARE for part in parts):
                yield parts

    def best(
        self, word: str, targets: Iterable[Words], letters: Letters, favoured: Collection[str]
    ) -> list[tuple[float, Words]]:
        """The most promising respellings, each after the ln probability of its letter edits."""

        def prior(target: Words) -> float:
            logprob = min(self.logprobs.get(part, 2 * RARE) for part in target)
            return 0.5 * (max(logprob, 0.75 * RARE) if " ".join(target) in favoured else logprob)

        offers = [(letters.logprob(word, " ".join(t)), t) for t in sorted(set(targets) - {(word,)})]
        return sorted(offers, key=lambda offer: -offer[0] - prior(offer[1]))[:OFFERS]
