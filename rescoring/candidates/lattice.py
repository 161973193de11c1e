"""A list as a lattice with more paths, and the best of those as a longer list."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lmspn.arrays import Floats, Ints
from lmspn.text.words import NO_WORD, Words, parts_of
from rescoring.candidates.dressing import dressed
from rescoring.candidates.edits import EDGE, MAX_SOURCE_WORDS, Edits
from rescoring.data.graph import Graph
from rescoring.data.ranking import Ranking, Terms
from rescoring.data.results import Change, RescoredLattice, Widened
from rescoring.data.utterance import Lattice, NBest

# Each source of candidates, with its terms. The first counts its uses: with no weight, it is off.
RECOMBINED = "correction_recombined"
SOURCES = {
    "hypothesis": (RECOMBINED,),
    "edit": ("correction_edits", "correction_edit_odds"),
    "spelling": (
        "correction_spellings",
        "correction_letter_odds",
        "correction_distance",  # letter edits for each letter
        "correction_certainty",  # the share of the hypotheses that have the word replaced
        "correction_known",  # a model knows that word
    ),
}
SUPPORT = "correction_support"  # ln of the share of the hypotheses that agree, slot by slot
RISK = "correction_risk"  # the mean edit distance to the list's hypotheses; no arc has it
TERMS = (SUPPORT, RISK, *(term for terms in SOURCES.values() for term in terms))

MAX_HYPOTHESES = 50  # of a list, that the lattice is made from

# For a plain word, offers of ((letter odds, distance, whether it is known), its replacement).
Respellings = Mapping[str, Sequence[tuple[tuple[float, float, float], Words]]]


class _Link(NamedTuple):
    """Some words between two nodes."""

    src: int
    dst: int
    words: Words
    heard: Words  # the hypothesis's words that they stand for
    choices: tuple[int, ...] = ()  # the slots' choices whose scores it carries
    source: str = "hypothesis"
    values: tuple[float, ...] = ()  # of the source's terms


def _slots(hypotheses: Sequence[Words]) -> list[list[Words]]:
    """Each hypothesis in pieces, cut at the words that all share. Odd pieces are those words."""
    first, places = hypotheses[0], []
    for words in hypotheses:
        blocks = Levenshtein.editops(first, words).as_matching_blocks()
        places.append({b.a + n: b.b + n for b in blocks for n in range(b.size)})
    shared = sorted(set(places[0]).intersection(*places))
    pieces = []
    for words, place in zip(hypotheses, places, strict=True):
        cuts = [0, *(place[n] + side for n in shared for side in (0, 1)), len(words)]
        pieces.append([words[begin:end] for begin, end in pairwise(cuts)])
    return [list(slot) for slot in zip(*pieces, strict=True)]


class ListLattice:
    def __init__(self, nbest: NBest, listed: Terms, ranking: Ranking, recombine: bool) -> None:
        """`listed` has the hypotheses' terms that no model can give."""
        self.nbest, self.ranking, texts = nbest, ranking, list(map(tuple, nbest.hypotheses))
        possible = np.flatnonzero(np.isfinite(listed.acoustic + listed.first_lm))[:MAX_HYPOTHESES]
        rows = possible.tolist() or [0]
        self._row_of = {texts[row]: row for row in reversed(rows)}
        slots = _slots([texts[row] for row in rows])
        varied = [n for n, slot in enumerate(slots) if slot.count(slot[0]) < len(slot)]
        shares = [[slots[n].count(words) / len(rows) for words in slots[n]] for n in varied]
        support = np.log(np.reshape(shares, (-1, len(rows)))).sum(0)
        self._listed = listed.plus(**{SUPPORT: np.full(len(texts), support.min())})
        self._listed[SUPPORT][rows] = support
        self.has_new_paths = recombine and len(varied) > 1
        if varied and not recombine:
            middle = slice(varied[0], varied[-1] + 1)
            slots[middle] = [[sum(pieces, ()) for pieces in zip(*slots[middle], strict=True)]]

        self._links: list[_Link] = []
        self._nodes, users = 1, []  # for each choice but the first's: which hypotheses make it
        for slot in filter(any, slots):
            begin, choices = self._nodes - 1, list(dict.fromkeys(slot))
            end = begin + 1 + sum(max(len(words) - 1, 0) for words in choices)
            for words in choices:
                own: tuple[int, ...] = ()
                if words != slot[0]:
                    users.append([other == words for other in slot])
                    own = (len(users) - 1,)
                inner = range(self._nodes, self._nodes + max(len(words) - 1, 0))
                self._nodes += len(inner)
                for n, (src, dst) in enumerate(pairwise([begin, *inner, end])):
                    word = words[n : n + 1]
                    self._links.append(_Link(src, dst, word, word, () if n else own))
            self._nodes += 1
        # Each choice's share of the listed scores, by least squares, counted from the first's.
        self._matrix = np.array(list(self._listed.values())).T  # [hypotheses, terms]
        known = np.nan_to_num(self._matrix[rows], neginf=0)
        self._first, self._choices = known[0], np.zeros((0, len(self._listed)))
        if users:
            self._choices = np.linalg.lstsq(np.array(users, float).T, known - known[0], None)[0]

    def add_candidates(self, edits: Edits | None, respellings: Respellings) -> None:
        leaving: list[list[_Link]] = [[] for _ in range(self._nodes)]
        left, right = [EDGE] * self._nodes, [EDGE] * self._nodes  # the likeliest neighbours
        for link in self._links:
            leaving[link.src].append(link)
        for link in sorted(self._links, key=lambda link: -link.dst)[::-1]:  # the first's last
            left[link.dst] = parts_of(link.words[0])[1] if link.words else left[link.src]
        for node in reversed(range(self._nodes - 1)):
            link = leaving[node][0]
            right[node] = parts_of(link.words[0])[1] if link.words else right[link.dst]
        capitals = " ".join(self.nbest.hypotheses[0]).isupper()

        def add(span: _Link, target: Words, source: str, values: tuple[float, ...]) -> None:
            if (words := dressed(target, span.heard, capitals)) is not None:
                self._links.append(span._replace(words=words, source=source, values=values))
                self.has_new_paths = True

        def spans(span: _Link, phrase: str, edits: Edits) -> Iterator[tuple[_Link, str]]:
            if phrase in edits.beginnings:
                yield span, phrase
                if len(span.heard) < MAX_SOURCE_WORDS:
                    yield from longer(span, phrase, edits)

        def longer(span: _Link, phrase: str, edits: Edits) -> Iterator[tuple[_Link, str]]:
            for link in leaving[span.dst]:
                heard, choices = span.heard + link.words, span.choices + link.choices
                joined = _Link(span.src, link.dst, heard, heard, choices)
                if link.words:
                    yield from spans(joined, f"{phrase} {parts_of(link.words[0])[1]}", edits)
                else:
                    yield from longer(joined, phrase, edits)

        for link in [link for link in self._links if link.words]:
            word = parts_of(link.words[0])[1]
            for span, phrase in spans(link, word, edits) if edits else ():
                for odds, target in edits.offers(left[span.src], phrase, right[span.dst]):  # type: ignore[union-attr]
                    add(span, target, "edit", (1.0, odds))
            for (odds, distance, is_known), target in respellings.get(word, ()):
                hypotheses = self.nbest.hypotheses
                certainty = sum(link.words[0] in words for words in hypotheses) / len(hypotheses)
                add(link, target, "spelling", (1.0, odds, distance, certainty, is_known))

    def lattice(self) -> RescoredLattice:
        """A link's first arc has its scores."""
        links = [*self._links, _Link(self._nodes - 1, self._nodes, (), ())]
        index, arcs, nodes = {NO_WORD: 0}, [], self._nodes + 1
        for number, link in enumerate(links):
            inner = range(nodes, nodes := nodes + max(len(link.words) - 1, 0))
            for n, pair in enumerate(pairwise([link.src, *inner, link.dst])):
                label = index.setdefault(link.words[n] if link.words else NO_WORD, len(index))
                arcs.append((*pair, label, -1 if n else number))
        src, dst, label_of, link_of = np.array(arcs, np.int32).T
        found = Graph(nodes, src.copy(), dst.copy()).sorted(0, self._nodes)
        assert found is not None
        graph, _, order = found
        self._link_of = link_of[order]
        self._names = list(dict.fromkeys([*self._listed, *TERMS]))
        self._values = np.zeros((len(links) + 1, len(self._names)))  # the last row stays 0
        places = {source: self._names.index(terms[0]) for source, terms in SOURCES.items()}
        for row, link in zip(self._values, links, strict=False):
            for choice in link.choices:
                row[: len(self._first)] += self._choices[choice]
            if link.values:
                row[places[link.source] : places[link.source] + len(link.values)] = link.values
        self._values[len(links) - 1, : len(self._first)] = self._first
        terms = Terms(zip(self._names, self._values[self._link_of].T, strict=True))
        nbest = self.nbest
        lattice = Lattice(
            nbest.id,
            nbest.source,
            graph,
            list(index),
            label_of[order],
            terms.acoustic,
            terms.first_lm,
        )
        result = RescoredLattice.of(lattice, self.ranking)
        result.terms.update(terms)
        return result

    def widened(self, paths: Sequence[Ints]) -> Widened:
        """The list, and after it those of these paths (of the lattice's arcs) that are new."""
        nbest, count = self.nbest, len(self._listed)
        names = list(dict.fromkeys([*self._listed, *TERMS]))
        hypotheses, traces = list(nbest.hypotheses), []
        rows: list[Floats] = [np.pad(self._matrix, ((0, 0), (0, len(names) - count)))]
        for path in paths:
            numbers = self._link_of[path]
            links = [self._links[number] for number in numbers[:-1].tolist() if number >= 0]
            row = self._row_of.get(tuple(word for link in links for word in link.heard))
            if row is not None and not any(link.values for link in links):
                continue
            values = self._values[numbers].sum(0)
            if row is None:
                values[names.index(RECOMBINED)] = 1
            else:  # a listed hypothesis keeps its own scores
                values[:count] = self._matrix[row]
            rows.append(values[None])
            hypotheses.append([word for link in links for word in link.words])
            traces.append(links)
        terms = Terms(zip(names, np.concatenate(rows).T, strict=True))
        voters = Counter(map(tuple, nbest.hypotheses[:MAX_HYPOTHESES]))
        distances = cdist(hypotheses, list(voters), scorer=Levenshtein.distance)
        terms[RISK] = distances @ np.array(list(voters.values())) / voters.total()
        changes = partial(_changes, nbest.hypotheses, traces)
        return Widened(
            nbest.id,
            nbest.source,
            hypotheses,
            terms["acoustic"],
            terms["first_lm"],
            place=nbest.place,
            timed=nbest.timed,
            markup=nbest.markup,
            terms=terms,
            ranking=self.ranking,
            changes_of=changes,
        )


def _changes(listed: list[list[str]], traces: list[list[_Link]], row: int) -> list[Change]:
    """From the first hypothesis to the words heard, and from those to the row's words."""
    if row < len(listed):
        links = [_Link(0, 0, (word,), (word,)) for word in listed[row]]
    else:
        links = traces[row - len(listed)]
    if [word for link in links for word in link.words] == listed[0]:  # they undo each other
        return []
    heard: list[str] = []
    changes, start, places = [], 0, []
    for link in links:
        if link.values:
            changes.append(Change(start, " ".join(link.heard), " ".join(link.words), link.source))
        heard += link.heard
        places += [start + min(n, len(link.words)) for n in range(len(link.heard))]
        start += len(link.words)
    for tag, begin, end, low, high in Levenshtein.opcodes(listed[0], heard).as_list():
        if tag != "equal":
            before, after = " ".join(listed[0][begin:end]), " ".join(heard[low:high])
            changes.append(Change([*places, start][low], before, after, "hypothesis"))
    return sorted(changes, key=lambda change: (change.start, change.source != "hypothesis"))
