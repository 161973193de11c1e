"""What tuning learns from a dev set's references, and the search that applies it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from types import MappingProxyType
from typing import Any

from rapidfuzz.distance import Levenshtein

from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture
from lmspn.text.words import Words, plain
from rescoring.candidates.dressing import dressed
from rescoring.candidates.edits import MAX_SOURCE_WORDS, Edits, Example
from rescoring.candidates.lattice import SOURCES, TERMS, Link, ListLattice
from rescoring.candidates.lexicon import Letters, Lexicon
from rescoring.candidates.respelling import WordList
from rescoring.candidates.widening import Proposer
from rescoring.data.utterance import NBest

_ORDER = 3

# For a plain word, offers of ((letter odds, distance, whether it is known), its replacement).
Respellings = Mapping[str, Sequence[tuple[tuple[float, float, float], Words]]]


@dataclass(frozen=True)
class Corrector(Proposer):
    references: list[str]  # plain
    share: float  # of their n-gram model, in the mixture
    edits: Edits
    letters: Letters
    lexicon: Lexicon | None = None  # not stored

    terms = MappingProxyType(dict.fromkeys(TERMS, 0.0))

    @classmethod
    def learn(
        cls, examples: list[Example], references: Iterable[Words], lexicon: Lexicon
    ) -> "Corrector":
        texts = sorted(map(" ".join, references))
        return cls(texts, 0.5, Edits.count(examples), Letters.count(examples, lexicon.is_rare))

    def content(self) -> dict[str, Any]:
        edits = {name: getattr(self.edits, name) for name in ("alone", "after", "before")}
        own = {"share": self.share, "references": self.references}
        return own | {"edits": edits, "letters": self.letters.counts}

    @classmethod
    def of(cls, content: Any) -> "Corrector":
        def count(value: Any) -> float:
            if not 0 <= float(value) < 1e12:
                raise ValueError
            return float(value)

        def counts(table: Mapping[str, Any]) -> dict[str, float]:
            return {key: count(value) for key, value in table.items()}

        try:
            edits = {
                name: {key: (count(total), counts(own)) for key, (total, own) in table.items()}
                for name, table in content["edits"].items()
            }
            references = [str.strip(text) for text in content["references"]]
            share = min(count(content["share"]), 1.0)
            return cls(references, share, Edits(**edits), Letters(counts(content["letters"])))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise LmspnError(
                "the weights' corrections are damaged. Run lmspn-tune again."
            ) from None

    @cached_property
    def model(self) -> LanguageModel:
        from lmspn.ngram.model import from_sentences

        return from_sentences([text.split() for text in self.references], _ORDER)

    def beside(self, base: Mixture | None) -> "Corrector":
        """Ready to respell in the words of the user's models, or else in its own."""
        return self if self.lexicon else replace(self, lexicon=Lexicon(base or self.model))

    def mixed_with(self, base: Mixture | None) -> Mixture:
        if base is None:
            return Mixture({"dev_lm": self.model})
        shares = {name: (1 - self.share) * share for name, share in base.shares.items()}
        return Mixture(base.models | {"dev_lm": self.model}, shares | {"dev_lm": self.share})

    def likeness(self, nbest: NBest) -> float:
        """How like the dev set an utterance is, from 0 to 1."""
        return 1.0

    def propose(self, lattices: Sequence[ListLattice], recordings: Sequence[int] | None) -> None:
        assert self.lexicon
        lists, ranking = [lattice.nbest for lattice in lattices], lattices[0].ranking
        is_on = {source: bool(ranking.weight(terms[0])) for source, terms in SOURCES.items()}
        respellings: Sequence[Respellings] = [{}] * len(lists)
        if is_on["spelling"]:
            respellings = self._respellings(lists, recordings, self.lexicon)
        for lattice, respell in zip(lattices, respellings, strict=True):
            capitals = " ".join(lattice.nbest.hypotheses[0]).isupper()
            for span, target, source, values in self._offers(lattice, is_on["edit"], respell):
                if (words := dressed(target, span.heard, capitals)) is not None:
                    lattice.offer(span, words, source, values)

    def _offers(
        self, lattice: ListLattice, has_edits: bool, respellings: Respellings
    ) -> Iterator[tuple[Link, Words, str, tuple[float, ...]]]:
        def goes_on(phrase: str) -> bool:
            is_short = phrase.count(" ") + 1 < MAX_SOURCE_WORDS
            return has_edits and is_short and phrase in self.edits.beginnings

        hypotheses = lattice.nbest.hypotheses
        for span, phrase in lattice.spans(goes_on):
            if has_edits and phrase in self.edits.beginnings:
                left, right = lattice.neighbours(span)
                for odds, target in self.edits.offers(left, phrase, right):
                    yield span, target, "edit", (1.0, odds)
            for (odds, distance, is_known), target in respellings.get(phrase, ()):
                certainty = sum(span.words[0] in words for words in hypotheses) / len(hypotheses)
                yield span, target, "spelling", (1.0, odds, distance, certainty, is_known)

    def _respellings(
        self,
        lists: Sequence[NBest],
        recordings: Sequence[int] | None,
        lexicon: Lexicon,
    ) -> list[Respellings]:
        """For each list, the offers for its rare words."""

        def rare(hypotheses: list[list[str]]) -> set[str]:
            return set(filter(lexicon.is_rare, plain(list(set().union(*hypotheses)))))

        groups: dict[int, list[NBest]] = {}
        for nbest, recording in zip(lists, recordings or [0] * len(lists), strict=True):
            groups.setdefault(recording, []).append(nbest)
        asked = {n: rare([h for x in group for h in x.hypotheses]) for n, group in groups.items()}
        words, favoured = set().union(*asked.values()), set(self.model.words())
        near = [
            lexicon.near(words),
            WordList(sorted(filter(lexicon.is_rare, favoured))).near(words),
        ]
        offers: dict[int, dict[str, Any]] = {}
        for number, group in groups.items():
            heard = rare([nbest.hypotheses[0] for nbest in group]) if recordings else set()
            here, favoured_here = WordList(sorted(heard)).near(asked[number]), favoured | heard
            offers[number] = {}
            for word in asked[number]:
                targets = [(other,) for table in (*near, here) for other in table[word]]
                best = lexicon.best(
                    word, chain(targets, lexicon.splits(word)), self.letters, favoured_here
                )
                is_known = float(word in lexicon.logprobs or word in favoured)
                offers[number][word] = [
                    ((odds, Levenshtein.distance(word, " ".join(t)) / len(word), is_known), t)
                    for odds, t in best
                ]
        return [offers[recording] for recording in recordings or [0] * len(lists)]
