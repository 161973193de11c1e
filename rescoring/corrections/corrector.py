"""What tuning learns from a dev set's references, and the offers that come of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture
from lmspn.text.language import rarity_for
from lmspn.text.rarity import UNLISTED, Rarity
from lmspn.text.words import Words, fold, keys_of_all, plain
from rescoring.corrections.edits import Edits, Example, certainty, padded
from rescoring.corrections.features import FEATURES, SOURCES
from rescoring.corrections.lexicon import Letters, Lexicon
from rescoring.corrections.phrases import Ngrams, Phrases, kneser_ney, ngram_model
from rescoring.data.truecasing import Case, Truecaser, case_of
from rescoring.data.utterance import NBest, Utterance
from rescoring.engine.settings import Plugin
from rescoring.features.feature import Feature
from rescoring.search.list_lattice import Link, ListLattice
from rescoring.search.near_words import WordList

_TABLES = ("alone", "after", "before")
# Rarities: a word between these may well be a name, which no model expects.
_COMMON, _SURELY_A_WORD = 10.0, 15.0
_WELL_KNOWN = 12.0  # a word this common counts as if a model knew it


class _Respelling(NamedTuple):
    target: Words
    letter_odds: float
    # Of the word that it replaces:
    is_known: bool  # to a model
    rarity: float


_Respellings = Mapping[str, Sequence[_Respelling]]


@dataclass(frozen=True)
class Corrector(Plugin):
    ngrams: Ngrams  # of the references, plain
    edits: Edits
    letters: Letters
    share: float = 0.5  # of the n-grams' model, in the mixture
    lexicon: Lexicon | None = field(default=None, compare=False)  # not stored

    sources = MappingProxyType(SOURCES)

    @classmethod
    def learn(
        cls, examples: Sequence[Example], references: Iterable[Words], lexicon: Lexicon
    ) -> "Corrector":
        phrases = Phrases(references)
        edits = Edits.count(examples, phrases)
        letters = Letters.count(examples, lexicon.is_rare, phrases)
        learnt = cls(phrases.ngrams(), edits, letters)
        names = (p for p in edits.disputed if _COMMON < learnt._rarity(p) <= _SURELY_A_WORD)
        return replace(learnt, edits=replace(edits, disputed=frozenset(names)))

    def content(self) -> dict[str, Any]:
        return {
            "share": self.share,
            "ngrams": self.ngrams,
            "edits": {name: getattr(self.edits, name) for name in _TABLES},
            "disputed": sorted(self.edits.disputed),
            "letters": self.letters.counts,
        }

    @classmethod
    def of(cls, content: Any) -> "Corrector":
        try:
            kneser_ney(ngrams := _counts(content["ngrams"]))
            alone, after, before = (
                {
                    key: (_number(n), _counts(targets))
                    for key, (n, targets) in content["edits"][name].items()
                }
                for name in _TABLES
            )
            return cls(
                ngrams,
                Edits(alone, after, before, frozenset(content["disputed"])),
                Letters(_counts(content["letters"])),
                min(_number(content["share"]), 1.0),
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise LmspnError(
                "the weights' corrections are damaged. Run lmspn-tune again."
            ) from None

    @cached_property
    def model(self) -> LanguageModel:
        return ngram_model(self.ngrams)

    def beside(self, base: Mixture | None) -> "Corrector":
        """Ready to respell in the words of the user's models, or else in its own."""
        return self if self.lexicon else replace(self, lexicon=Lexicon(base or self.model))

    def features(self) -> Mapping[str, Feature]:
        return FEATURES

    def objection(self, utterance: Utterance) -> str | None:
        return (
            None if isinstance(utterance, NBest) else "these weights correct lists, not lattices."
        )

    def mixed_with(self, base: Mixture | None) -> Mixture | None:
        if not self.share:
            return base
        if base is None:
            return Mixture({"dev_lm": self.model})
        shares = {name: (1 - self.share) * share for name, share in base.shares.items()}
        return Mixture(base.models | {"dev_lm": self.model}, shares | {"dev_lm": self.share})

    @property
    def names(self) -> list[str]:
        """Of all its features."""
        return [*FEATURES, *chain.from_iterable(SOURCES.values())]

    @property
    def words(self) -> set[str]:
        """Those that it stores, folded."""
        return set(keys_of_all(p for p in chain(self.ngrams, self.edits.alone) if " " not in p))

    @cached_property
    def _language(self) -> Rarity:
        counts = Counter({word: round(n) for word, n in self.ngrams.items() if " " not in word})
        return rarity_for(keys_of_all(counts.elements()))

    def _rarity(self, word: str) -> float:
        """Only a list of the language's words vouches for one."""
        is_listed = self._language.language and word[:1].isalpha()
        return self._language[fold(word)] if is_listed else UNLISTED

    def propose(self, lattices: Sequence[ListLattice], recordings: Sequence[int] | None) -> None:
        lists = [lattice.nbest for lattice in lattices]
        edits = self.edits if lattices[0].is_on("edit") else Edits()
        near: list[_Respellings] = [{}] * len(lists)
        if lattices[0].is_on("spelling"):
            near = self._respellings(lists, recordings)
        for lattice, respellings in zip(lattices, near, strict=True):
            is_upper = case_of(lattice.nbest.first_pass()) is Case.UPPER
            truecaser = Truecaser(Case.UPPER if is_upper else Case.MIXED)
            for span, target, source, values in _offers(lattice, edits, respellings):
                if (words := truecaser.replacing(span.heard, target)) is not None:
                    lattice.offer(span, words, source, values)

    def _respellings(
        self, lists: Sequence[NBest], recordings: Sequence[int] | None
    ) -> list[_Respellings]:
        """For each list, the offers for its rare words."""
        lexicon = self.lexicon
        assert lexicon

        def rare(hypotheses: list[list[str]]) -> set[str]:
            return set(filter(lexicon.is_rare, plain(list(set().union(*hypotheses)))))

        groups: dict[int, list[NBest]] = {}
        for nbest, recording in zip(lists, recordings or [0] * len(lists), strict=True):
            groups.setdefault(recording, []).append(nbest)
        asked = {n: rare([h for x in group for h in x.hypotheses]) for n, group in groups.items()}
        words, in_dev = set().union(*asked.values()), set(self.model.words())
        near = [lexicon.near(words), WordList(sorted(filter(lexicon.is_rare, in_dev))).near(words)]
        offers: dict[int, dict[str, list[_Respelling]]] = {number: {} for number in groups}
        for number, group in groups.items():
            heard = rare([nbest.hypotheses[0] for nbest in group]) if recordings else set()
            here, favoured = WordList(sorted(heard)).near(asked[number]), in_dev | heard
            for word in asked[number]:
                readings = list(lexicon.readings(word))
                others = [(other,) for table in (*near, here) for other in table[word]]
                targets = chain(readings, others, lexicon.splits(word))
                is_known = word in lexicon.logprobs or word in in_dev
                rarity = self._rarity(word)
                offers[number][word] = [
                    # How common a word is says nothing of how it is written out.
                    _Respelling(target, odds, is_known, UNLISTED if target in readings else rarity)
                    for odds, target in lexicon.best(word, targets, self.letters, favoured)
                ]
        return [offers[recording] for recording in recordings or [0] * len(lists)]


def _offers(
    lattice: ListLattice, edits: Edits, respellings: _Respellings
) -> Iterator[tuple[Link, Words, str, tuple[float, ...]]]:
    """Words on which the whole list agrees are changed only on other evidence against them."""
    texts = padded(lattice.nbest.hypotheses)
    for span, phrase in lattice.spans(edits.beginnings.__contains__):
        if phrase in edits.alone and (phrase not in edits.disputed or certainty(phrase, texts) < 1):
            left, right = lattice.neighbours(span)
            for odds, target in edits.offers(left, phrase, right):
                yield span, target, "edit", (1.0, odds)
        for target, odds, is_known, rarity in respellings.get(phrase, ()):
            if (share := certainty(phrase, texts)) < 1 or rarity > _SURELY_A_WORD:
                distance = Levenshtein.distance(phrase, " ".join(target)) / len(phrase)
                known = max(is_known, min((UNLISTED - rarity) / (UNLISTED - _WELL_KNOWN), 1.0))
                yield span, target, "spelling", (1.0, odds, distance, share, known)


def _number(value: Any) -> float:
    if not 0 <= float(value) < 1e12:
        raise ValueError
    return float(value)


def _counts(table: Mapping[str, Any]) -> dict[str, float]:
    return {key: _number(value) for key, value in table.items()}
