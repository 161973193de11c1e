"""What tuning learns from a dev set's references, and the search that applies it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Floats, batched
from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.text.words import Words, plain
from rescoring.candidates.edits import Edits, Example
from rescoring.candidates.lattice import SOURCES, ListLattice, Respellings
from rescoring.candidates.respelling import Letters, Lexicon, WordList
from rescoring.data.ranking import Terms
from rescoring.data.results import Widened
from rescoring.data.utterance import NBest
from rescoring.engine.scoring import Scoring
from rescoring.terms.boost import Boost
from rescoring.terms.term import Batch, Term

NEW_PATHS = 10  # of each lattice, that every term then scores

_ORDER = 3
_SEARCH_BATCH = 20_000  # arcs
_BEAM = 12.0  # in nats of the LM's score


class Traced(Term):
    """A term that only widening a list gives."""

    needs_list = True

    def of_lists(self, batch: Batch) -> Floats:
        return np.zeros(len(batch.hypotheses))


@dataclass(frozen=True)
class Corrector:
    references: list[str]  # plain
    share: float  # of their n-gram model, in the mixture
    edits: Edits
    letters: Letters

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

    def widen(
        self,
        lists: Sequence[NBest],
        recordings: Sequence[int] | None,
        scoring: Scoring,
        lexicon: Lexicon,
    ) -> list[Widened]:
        """`scoring` has the terms of the search, and those that only lists can give."""
        batch, ranking = Batch(lists), scoring.ranking_of(lists[0].source)
        is_on = {source: bool(ranking.weight(terms[0])) for source, terms in SOURCES.items()}
        listed = Terms(acoustic=batch.acoustic, first_lm=batch.first_lm)
        for name, term in scoring.terms.items():
            if term.needs_list and not isinstance(term, Traced):
                listed[name] = term.of_lists(batch)
        respellings: Sequence[Respellings] = [{}] * len(lists)
        if is_on["spelling"]:
            boost = scoring.terms.get("boost")
            names = boost.counter.words() if isinstance(boost, Boost) else ()
            respellings = self._respellings(lists, recordings, lexicon, plain(list(names)))
        lattices, row = [], 0
        for nbest, respell in zip(lists, respellings, strict=True):
            own = listed.take(slice(row, row := row + len(nbest.hypotheses)))
            lattices.append(ListLattice(nbest, own, is_on["hypothesis"]))
            lattices[-1].add_candidates(self.edits if is_on["edit"] else None, respell)
        tasks = (
            (number, lattice.lattice(scoring.ranking_of(lists[number].source)))
            for number, lattice in enumerate(lattices)
            if lattice.has_new_paths
        )
        paths, beam = {}, _BEAM * ranking.lm_scale / ranking.unit or None
        for some in batched(tasks, lambda task: task[1].input.size, _SEARCH_BATCH):
            results = scoring.arcs([result for _, result in some], beam)
            for (number, _), r in zip(some, results, strict=True):
                paths[number] = [r.origin[path] for path in r.paths(r.totals, NEW_PATHS)]
        return [lattice.widened(paths.get(n, [])) for n, lattice in enumerate(lattices)]

    def _respellings(
        self,
        lists: Sequence[NBest],
        recordings: Sequence[int] | None,
        lexicon: Lexicon,
        boosted: Collection[str],
    ) -> list[Respellings]:
        """For each list, the offers for its rare words."""

        def rare(hypotheses: list[list[str]]) -> set[str]:
            return set(filter(lexicon.is_rare, plain(list(set().union(*hypotheses)))))

        groups: dict[int, list[NBest]] = {}
        for nbest, recording in zip(lists, recordings or [0] * len(lists), strict=True):
            groups.setdefault(recording, []).append(nbest)
        asked = {n: rare([h for x in group for h in x.hypotheses]) for n, group in groups.items()}
        words, favoured = set().union(*asked.values()), {*boosted, *self.model.words()}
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
