"""Offers a glossary's entries for words that sound the same, and suggests them for near ones."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from types import MappingProxyType
from typing import NamedTuple

from lmspn.text.rarity import Rarity
from lmspn.text.words import UNSPACED, Words, keys_of_all
from rescoring.data.edits import Edit
from rescoring.data.recordings import passage_of
from rescoring.engine.settings import Plugin
from rescoring.glossary.boost import BOOST_NATS, Boost, PhraseCounter
from rescoring.glossary.entries import Glossaries, Glossary
from rescoring.glossary.languages import rarities_for
from rescoring.glossary.odds import PassageOdds
from rescoring.glossary.safety import Safety
from rescoring.glossary.sounds import edits
from rescoring.glossary.spans import Span, as_written, spans_of, targets_of
from rescoring.search.list_lattice import Link, ListLattice, joined

_HYPOTHESES = 10  # of a list, that are respelt
_CONTEXT = 6  # words on either side, that may complete a listed phrase
# In nats.
_LEAST_ODDS = -2.0  # a model's context, or a dev set, may still make such a change
_RECASING = 1.0
_TIE = 0.01
# A model seldom knows an entry, and the odds have already charged for its rarity. So under
# automatic weights the odds count several times, and so many nats of the model's score are let off.
_SURENESS, _UNFAIR = 2.0, 5.0


class _Respelling(NamedTuple):
    span: Span
    target: Words
    spelling: str
    odds: float
    is_safe: bool = True  # on the text alone


class GlossaryPlugin(Plugin):
    """The boost feature rewards an entry too, so that much is taken off the `glossary_odds`."""

    default_nats = MappingProxyType({"glossary_spellings": 0.0, "glossary_odds": 1.0})
    sources = MappingProxyType({"glossary": tuple(default_nats)})

    def __init__(self, glossaries: Glossaries, is_untuned: bool) -> None:
        self._glossaries, self._boost = glossaries, Boost(glossaries, is_untuned)

    def features(self) -> dict[str, Boost]:
        return {"boost": self._boost}

    def propose(self, lattices: Sequence[ListLattice], recordings: Sequence[int] | None) -> None:
        lattices = [x for x in lattices if any(x.weights[name] for name in self.default_nats)]
        lists = [lattice.nbest for lattice in lattices]
        groups: dict[tuple[Glossary, Rarity], dict[str, list[int]]] = defaultdict(dict)
        for n, (nbest, rarity) in enumerate(zip(lists, rarities_for(lists), strict=True)):
            if glossary := self._glossaries.of(nbest.id, nbest.place.recording):
                groups[glossary, rarity].setdefault(passage_of(nbest), []).append(n)
        for (glossary, rarity), by_passage in groups.items():
            spans = {
                text: list(spans_of(text))
                for numbers in by_passage.values()
                for n in numbers
                for _, text in _texts(lattices[n])
            }
            near = targets_of(glossary, rarity).near(
                {s.keys for of_text in spans.values() for s in of_text}
            )
            spans = {
                text: [s for s in of_text if s.keys in near] for text, of_text in spans.items()
            }
            for numbers in by_passage.values():
                is_own = lists[numbers[0]].id in self._glossaries.by_id
                heard = keys_of_all(word for n in numbers for word in lists[n].first_pass())
                passage_odds = PassageOdds(glossary, rarity, heard, is_own)
                respeller = _Respeller(passage_odds, near, self._boost.counter(glossary, rarity))
                for n in numbers:
                    respeller.offer(lattices[n], spans)


class _Respeller:
    """Of one passage."""

    def __init__(
        self, passage_odds: PassageOdds, near: dict[Words, list[Words]], counter: PhraseCounter
    ) -> None:
        self._passage_odds, self._near = passage_odds, near
        self._glossary, self._rarity = passage_odds.glossary, passage_odds.rarity
        self._matches = counter.total
        self._spellings = targets_of(self._glossary, self._rarity).spellings
        self._odds: dict[tuple[Words, Words], float] = {}

    def offer(self, lattice: ListLattice, spans: dict[str, list[Span]]) -> None:
        """`spans` has those of each text that are near to a target."""
        counts = {row: Counter(span.keys for span in spans[text]) for row, text in _texts(lattice)}
        scores, weights = lattice.listed_totals(), lattice.weights
        trust = 0.0 if weights.fit is None else weights["new_lm"] * weights.lm_scale / weights.unit
        for row, text in _texts(lattice):
            found, likely = [], []
            for respelling in _whole(list(self._respellings(text, spans[text]))):
                target, odds = respelling.target, _SURENESS * respelling.odds + _UNFAIR * trust
                # Where another hypothesis has the entry and would win by it, that one is believed.
                rivals = [n for n, of_row in counts.items() if of_row[target] > counts[row][target]]
                if respelling.odds > 0:
                    likely.append(respelling)
                if not (respelling.is_safe or (rivals and target in self._glossary.entries)):
                    continue
                gap = max(scores[row] - max(scores[rivals], default=-math.inf), 0)
                if (lead := BOOST_NATS * (self._matches(target) or 1) - gap) > 0:
                    odds = min(odds, lead - _TIE)
                found.append(respelling._replace(odds=odds))
            if row == 0:
                lattice.suggested += _suggestions(text, likely)
            path = lattice.paths[row]
            for first, end, words, made in _in_labels(path, text, found):
                span = joined(path[first:end])
                left = [w for link in path[max(first - _CONTEXT, 0) : first] for w in link.words]
                right = [w for link in path[end : end + _CONTEXT] for w in link.words]
                old, new = (
                    self._matches(keys_of_all([*left, *w, *right])) for w in (span.heard, words)
                )
                odds = sum(respelling.odds for respelling in made) - BOOST_NATS * (new - old)
                lattice.offer(span, words, "glossary", (len(made), odds))

    def _respellings(self, text: str, spans: list[Span]) -> Iterator[_Respelling]:
        safety = Safety(self._glossary, self._rarity, text)
        for span in spans:
            if safety.lacks_capitals(span):
                odds = _RECASING * len(span.keys) ** 2
                yield _Respelling(span, span.keys, self._spellings[span.keys], odds)
            for target in self._near[span.keys]:
                if (pair := (span.keys, target)) not in self._odds:
                    self._odds[pair] = self._passage_odds.odds(*pair)
                odds, spelling = self._odds[pair], self._spellings[target]
                is_new = span.keys != target and odds > _LEAST_ODDS
                if is_new and safety.allows(span, target):
                    yield _Respelling(span, target, spelling, odds, safety.is_safe(span, target))


def _suggestions(text: str, found: list[_Respelling]) -> list[Edit]:
    """The likeliest that do not overlap. Those that are then made are dropped later."""
    edits, taken = [], set[int]()
    for (_, start, end), _, spelling, *_ in sorted(found, key=lambda x: -x.odds):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            edits.append(Edit(start, text[start:end], as_written(spelling, text, start, end)))
    return sorted(edits)


def _texts(lattice: ListLattice) -> list[tuple[int, str]]:
    return [(n, " ".join(lattice.nbest.hypotheses[n])) for n in list(lattice.paths)[:_HYPOTHESES]]


def _whole(found: list[_Respelling]) -> Iterator[_Respelling]:
    """Without "zempic" for "Ozempic" where "oh zempic" is likely too, and nearer."""
    by_edge = defaultdict(list)
    for respelling in found:
        for edge in respelling.span[1:] if respelling.odds > 0 else ():
            by_edge[edge, respelling.target].append(respelling.span.keys)
    for respelling in found:
        (keys, start, end), target = respelling[:2]
        others = [*by_edge[start, target], *by_edge[end, target]]
        if not any(len(x) > len(keys) and edits(x, target) < edits(keys, target) for x in others):
            yield respelling


def _in_labels(
    path: list[Link], text: str, found: list[_Respelling]
) -> Iterator[tuple[int, int, Words, list[_Respelling]]]:
    """From changes of characters: (first, end, the labels for path[first:end], what they hold)."""
    starts = [0, *accumulate(len(link.words[0]) + 1 if link.words else 0 for link in path)]
    # One label may be a whole unspaced clause, whose changes can only be offered together.
    groups: dict[tuple[int, int, int | None], list[_Respelling]] = defaultdict(list)
    taken: set[int] = set()
    for number, respelling in enumerate(sorted(found, key=lambda x: -x.odds)):
        _, start, end = respelling.span
        first, last = (bisect_right(starts, place) - 1 for place in (start, end - 1))
        if first < last or not UNSPACED.search(path[first].words[0]):
            groups[first, last, number].append(respelling)
        elif respelling.odds > 0 and taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            groups[first, last, None].append(respelling)
    for (first, last, _), group in groups.items():
        pieces, place = [], starts[first]
        for (_, start, end), _, spelling, *_ in sorted(group, key=lambda x: x.span.start):
            pieces += [text[place:start], as_written(spelling, text, start, end)]
            place = end
        words = "".join([*pieces, text[place : starts[last + 1] - 1]]).split()
        yield first, last + 1, tuple(words), group
