"""Finds where a text has something that sounds or looks like a glossary's entries."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from lmspn.text.language import rarity_for
from lmspn.text.rarity import Rarity
from lmspn.text.words import UNSPACED, Words, is_unspaced, pieces_of
from rescoring.glossary.entries import Glossary
from rescoring.glossary.odds import RARE, PassageOdds
from rescoring.glossary.sounds import Sounds, sounds_of_phrase, syllable_of
from rescoring.search.near_words import WordList

_SPAN_WORDS = 4
_SPAN_CHARACTERS = 12  # in an unspaced script
_SPAN_LETTERS = 60
_COMMON = 10.0  # as a rarity. Nothing is respelt as a commoner entry
_NEIGHBOURS = 3
_MANY = 5000  # targets
_LEAST_IN_PROMPT = -7.0  # nats
_APOSTROPHES = ("'", "\u2019")
_CLITIC_BEFORE = re.compile(r"^(?:[cdjlmnst]|qu|[dn]ell|all)'(?=\w{3})")
_CLITIC_AFTER = re.compile(r"'(?:s|ll|d|ve|re)$")


class Span(NamedTuple):
    keys: Words
    start: int  # in the text
    end: int


class Targets:
    """What may be written: a glossary's entries, and the rare words of its phrases."""

    def __init__(self, glossary: Glossary, rarity: Rarity) -> None:
        self.spellings: dict[Words, str] = {}
        for keys, text in glossary.entries.items():
            if rarity.of_phrase(keys) > _COMMON:
                self.spellings[keys] = text
            for key, start, end in pieces_of(text) if len(keys) > 1 else ():
                if rarity[key] > RARE and not (UNSPACED.match(key) or (key,) in glossary.banned):
                    self.spellings.setdefault((key,), text[start:end])
        self._by_sound: dict[str, list[Words]] = defaultdict(list)
        self._by_syllables: dict[Words, Words] = {}
        for keys in self.spellings:
            if UNSPACED.search("".join(keys)):
                self._by_syllables.setdefault(tuple(map(syllable_of, keys)), keys)
            elif len((sounds := sounds_of_phrase(keys)).letters) > 2:
                self._by_sound[sounds.broad].append(keys)
        self._sounds, self._rarity = WordList(self._by_sound), rarity
        # Among very many entries, each is too unlikely to win from far away.
        self._scope = min(_MANY / (len(self.spellings) + 1), 1) ** 0.25

    def near(self, spans: Iterable[Words]) -> dict[Words, list[Words]]:
        """The few nearest targets of each span that has any. A rarer span reaches farther."""
        found, heard, reaches = {}, {}, defaultdict[str, int](int)
        for span in spans:
            if UNSPACED.search("".join(span)):
                if target := self._by_syllables.get(tuple(map(syllable_of, span))):
                    found[span] = [target]
            elif 1 < len((sounds := sounds_of_phrase(span)).letters) <= _SPAN_LETTERS:
                doubt = min(max(max(map(self._rarity.__getitem__, span)) - 8, 0), 9)
                heard[span] = sounds, 0.7 + 0.09 * doubt
                reach = int((0.15 + 0.04 * doubt) * self._scope * (len(sounds.broad) + 1))
                reaches[sounds.broad] = max(reach, reaches[sounds.broad])
        near = self._sounds.within(reaches)
        for span, (sounds, most) in heard.items():
            targets = sorted(
                (distance, target)
                for key in near[sounds.broad]
                for target in self._by_sound[key]
                if (distance := _distance(sounds, target))
                < most + 0.4 * (span[0] == target[0] or span[-1] == target[-1])
            )
            if targets:
                found[span] = [target for _, target in targets[:_NEIGHBOURS]]
        return found


targets_of = lru_cache(maxsize=4)(Targets)


def _distance(sounds: Sounds, target: Words) -> float:
    return sum(map(Levenshtein.normalized_distance, sounds, sounds_of_phrase(target)))


def spans_of(text: str) -> Iterator[Span]:
    """Each run of a few words with no punctuation inside, with and without its `'s` or `l'`."""
    runs: list[Span] = []  # that end at the latest word
    for key, start, end in pieces_of(text):
        if runs and text[runs[0].end : start] not in ("", " ", "-"):
            runs = []
        most = _SPAN_CHARACTERS if UNSPACED.match(key) else _SPAN_WORDS
        before = [*runs[1 - most :], Span((), start, start)]
        runs = [Span((*run.keys, key), run.start, end) for run in before]
        yield from runs
        if clitic := _CLITIC_AFTER.search(key):
            stem, size = key[: clitic.start()], len(clitic[0])
            yield from (Span((*run.keys, stem), run.start, end - size) for run in before)
        elif clitic := _CLITIC_BEFORE.search(key):
            runs.append(Span((key[clitic.end() :],), start + clitic.end(), end))
            yield runs[-1]


def keeps_clitics(text: str, span: Span, target: Words) -> bool:
    """Whether writing the target there neither loses an `'s` or `l'` nor doubles one."""
    before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
    if (before in _APOSTROPHES and "'" in target[0]) or (
        after in _APOSTROPHES and _CLITIC_AFTER.search(target[-1])
    ):
        return False
    if _CLITIC_BEFORE.search(span.keys[0]) and "'" not in target[0]:
        return False
    return not _CLITIC_AFTER.search(span.keys[-1]) or target[-1][-1] == span.keys[-1][-1] == "s"


def as_written(spelling: str, text: str, start: int, end: int) -> str:
    """An entry, to stand in place of text[start:end]."""
    if not spelling[-1].isalnum():  # "Yahoo!" and "Inc." need no second mark
        spelling = spelling.removesuffix(text[end : end + 1])
    if text.count(" ", start, end) == len(spelling) - 1 and is_unspaced(spelling):
        return " ".join(spelling)  # as the recogniser spaces its characters
    return spelling


def nearest(glossary: Glossary, text: str, count: int = 10) -> list[str]:
    """The entries likeliest to have been said where `text` was heard, likeliest first."""
    words = [piece.key for piece in pieces_of(text)]
    passage_odds = PassageOdds(glossary, rarity_for(words), words)
    targets = targets_of(glossary, passage_odds.rarity)
    best: dict[Words, float] = defaultdict(lambda: _LEAST_IN_PROMPT)
    for span, near in targets.near({span.keys for span in spans_of(text)}).items():
        for target in near:
            best[target] = max(
                best[target], 0.0 if span == target else passage_odds.odds(span, target)
            )
    ranked = sorted((-odds, keys) for keys, odds in best.items() if odds > _LEAST_IN_PROMPT)
    return [targets.spellings[keys] for _, keys in ranked[:count]]
