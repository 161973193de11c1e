"""A list as a lattice with more paths, and the best of those as a longer list."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lmspn.arrays import Floats, Ints
from lmspn.text.sentences import END
from lmspn.text.words import NO_WORD, Words, parts_of
from rescoring.data.graph import Graph
from rescoring.data.results import Change, RescoredLattice, Widened
from rescoring.data.scores import Scores, WeightVector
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
    "glossary": ("glossary_spellings", "glossary_odds"),
}
SUPPORT = "correction_support"  # ln of the share of the hypotheses that agree, slot by slot
# No arc has these two: the word edits to the list's hypotheses, on average, and to its first.
RISK, CHANGED = "correction_risk", "correction_changed"
TERMS = (SUPPORT, RISK, CHANGED, RECOMBINED, *SOURCES["edit"], *SOURCES["spelling"])

MAX_HYPOTHESES = 50  # of a list, that the lattice is made from


class Link(NamedTuple):
    """Some words between two nodes."""

    src: int
    dst: int
    words: Words
    heard: Words  # the hypothesis's words that they stand for
    choices: tuple[int, ...] = ()  # the slots' choices whose scores it carries
    source: str = "hypothesis"
    values: tuple[float, ...] = ()  # of the source's terms


def joined(links: Sequence[Link]) -> Link:
    heard = tuple(word for link in links for word in link.heard)
    choices = tuple(choice for link in links for choice in link.choices)
    return Link(links[0].src, links[-1].dst, heard, heard, choices)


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
    def __init__(
        self, nbest: NBest, listed: Scores, ranking: WeightVector, columns: Sequence[str]
    ) -> None:
        """`listed` has the hypotheses' terms that no model can give; offers fill the `columns`."""
        recombine = bool(ranking.weight(RECOMBINED))
        self.nbest, self.ranking, texts = nbest, ranking, list(map(tuple, nbest.hypotheses))
        possible = np.flatnonzero(np.isfinite(listed["acoustic"] + listed["first_lm"]))[
            :MAX_HYPOTHESES
        ]
        rows = possible.tolist() or [0]
        self._row_of = {texts[row]: row for row in reversed(rows)}
        slots = _slots([texts[row] for row in rows])
        varied = [n for n, slot in enumerate(slots) if slot.count(slot[0]) < len(slot)]
        self._listed = listed
        if SUPPORT in columns:
            shares = [[slots[n].count(words) / len(rows) for words in slots[n]] for n in varied]
            support = np.log(np.reshape(shares, (-1, len(rows)))).sum(0)
            self._listed = listed.plus(**{SUPPORT: np.full(len(texts), support.min())})
            self._listed[SUPPORT][rows] = support
        self._names = list(dict.fromkeys([*self._listed, *columns]))
        self.has_new_paths = recombine and len(varied) > 1
        if varied and not recombine:
            middle = slice(varied[0], varied[-1] + 1)
            slots[middle] = [[sum(pieces, ()) for pieces in zip(*slots[middle], strict=True)]]

        self._links: list[Link] = []
        self._offers: dict[Link, tuple[float, ...]] = {}
        self.paths: dict[int, list[Link]] = {row: [] for row in rows}  # of the hypotheses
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
                links = [
                    Link(src, dst, words[n : n + 1], words[n : n + 1], () if n else own)
                    for n, (src, dst) in enumerate(pairwise([begin, *inner, end]))
                ]
                self._links += links
                for row, other in zip(rows, slot, strict=True):
                    self.paths[row] += links if other == words else ()
            self._nodes += 1
        # Each choice's share of the listed scores, by least squares, counted from the first's.
        self._matrix = np.array(list(self._listed.values())).T  # [hypotheses, terms]
        known = np.nan_to_num(self._matrix[rows], neginf=0)
        self._first, self._choices = known[0], np.zeros((0, len(self._listed)))
        if users:
            self._choices = np.linalg.lstsq(np.array(users, float).T, known - known[0], None)[0]

    def listed_scores(self) -> Floats:
        """Of the hypotheses, before any model has scored, in nats."""
        terms = self._listed
        terms = Scores.of(terms["acoustic"], terms["first_lm"], np.zeros(len(self._matrix)))
        return self.ranking.total(terms.plus(**self._listed)) / self.ranking.unit

    def spans(self, goes_on: Callable[[str], bool]) -> Iterator[tuple[Link, str]]:
        """Each word of any path, and each run that it begins, with the plain words as a phrase.

        A run grows by another word while `goes_on` holds for its phrase.
        """

        def grown(span: Link, phrase: str) -> Iterator[tuple[Link, str]]:
            for link in self._leaving[span.dst]:
                longer = joined([span, link])
                if link.words:
                    yield from begun(longer, f"{phrase} {parts_of(link.words[0])[1]}")
                else:
                    yield from grown(longer, phrase)

        def begun(span: Link, phrase: str) -> Iterator[tuple[Link, str]]:
            yield span, phrase
            if goes_on(phrase):
                yield from grown(span, phrase)

        for link in self._links:
            if link.words:
                yield from begun(link, parts_of(link.words[0])[1])

    def neighbours(self, span: Link) -> tuple[str, str]:
        """The likeliest plain words before and after it; END at an edge."""
        return self._neighbours[0][span.src], self._neighbours[1][span.dst]

    def offer(self, span: Link, words: Words, source: str, values: tuple[float, ...]) -> None:
        """`values` are those of the source's terms. An offer made twice counts once."""
        self._offers.setdefault(span._replace(words=words, source=source), values)
        self.has_new_paths = True

    @cached_property
    def _leaving(self) -> list[list[Link]]:
        leaving: list[list[Link]] = [[] for _ in range(self._nodes)]
        for link in self._links:
            leaving[link.src].append(link)
        return leaving

    @cached_property
    def _neighbours(self) -> tuple[list[str], list[str]]:
        left, right = [END] * self._nodes, [END] * self._nodes
        for link in sorted(self._links, key=lambda link: -link.dst)[::-1]:  # the first's last
            left[link.dst] = parts_of(link.words[0])[1] if link.words else left[link.src]
        for node in reversed(range(self._nodes - 1)):
            link = self._leaving[node][0]
            right[node] = parts_of(link.words[0])[1] if link.words else right[link.dst]
        return left, right

    def lattice(self) -> RescoredLattice:
        """A link's first arc has its scores."""
        offers = (link._replace(values=values) for link, values in self._offers.items())
        self._searched = links = [*self._links, *offers, Link(self._nodes - 1, self._nodes, (), ())]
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
        self._values = np.zeros((len(links) + 1, len(self._names)))  # the last row stays 0
        for row, link in zip(self._values, links, strict=False):
            for choice in link.choices:
                row[: len(self._first)] += self._choices[choice]
            if link.values:
                place = self._names.index(SOURCES[link.source][0])
                row[place : place + len(link.values)] = link.values
        self._values[len(links) - 1, : len(self._first)] = self._first
        terms = Scores(zip(self._names, self._values[self._link_of].T, strict=True))
        nbest = self.nbest
        lattice = Lattice(
            nbest.id,
            nbest.source,
            graph,
            list(index),
            label_of[order],
            terms["acoustic"],
            terms["first_lm"],
            place=nbest.place,
        )
        result = RescoredLattice.of(lattice, self.ranking)
        result.terms.update(terms)
        return result

    def widened(self, paths: Sequence[Ints]) -> Widened:
        """The list, and after it those of these paths (of the lattice's arcs) that are new."""
        nbest, count, names = self.nbest, len(self._listed), self._names
        hypotheses, traces = list(nbest.hypotheses), []
        rows: list[Floats] = [np.pad(self._matrix, ((0, 0), (0, len(names) - count)))]
        for path in paths:
            numbers = self._link_of[path]
            links = [self._searched[number] for number in numbers[:-1].tolist() if number >= 0]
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
        terms = Scores(zip(names, np.concatenate(rows).T, strict=True))
        if RISK in names:
            voters = Counter(map(tuple, nbest.hypotheses[:MAX_HYPOTHESES]))
            distances = cdist(hypotheses, list(voters), scorer=Levenshtein.distance)
            terms[RISK] = distances @ np.array(list(voters.values())) / voters.total()
            terms[CHANGED] = distances[:, 0].astype(float)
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


def _changes(listed: list[list[str]], traces: list[list[Link]], row: int) -> list[Change]:
    """From the first hypothesis to the words heard, and from those to the row's words."""
    if row < len(listed):
        links = [Link(0, 0, (word,), (word,)) for word in listed[row]]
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
