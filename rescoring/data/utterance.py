"""What a recogniser offers for one utterance. Scores are natural logs; higher is better."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats, Ints, starts_of
from lmspn.errors import LmspnError
from lmspn.text.words import NO_WORD, as_labels, spoken
from rescoring._native import best_paths
from rescoring.data.graph import Graph
from rescoring.data.votes import Votes

MAX_INPUT_ARCS = 5_000_000
MAX_SCORE = 1e30  # sums of such scores stay finite
JOINER = "\u2060"  # begins a lattice's word that follows the last with no space


def joined(words: list[str]) -> list[str]:
    text = "\0".join(words)
    return text.replace(f"\0{JOINER}", "").lstrip(JOINER).split("\0") if JOINER in text else words


class FirstPass(Enum):
    """What the input holds beside its `acoustic` scores."""

    LM = "a pure LM score"
    GRAPH = "a Kaldi graph cost"
    NO_LM = "no LM score"
    TOTAL = "one total score"
    CTC = "a CTC model's posteriors, and a lexicon's word frequencies"
    VOTES = "the votes of several recognisers"

    @property
    def has_lm(self) -> bool:
        return self in (FirstPass.LM, FirstPass.GRAPH, FirstPass.CTC)

    @property
    def is_total(self) -> bool:
        """Whether it holds all that a recogniser knows, and so needs no whole LM."""
        return self in (FirstPass.TOTAL, FirstPass.VOTES)

    @property
    def is_likelihood(self) -> bool:
        """A log-likelihood falls with each word. Other scores are indifferent to length."""
        return self is not FirstPass.VOTES


@dataclass(frozen=True)
class Source:
    first_pass: FirstPass
    lm_scale: float | None = None  # the file's own, if it records one
    word_penalty: float | None = None
    keep_order: bool = False  # the first hypothesis is the choice, whatever the scores
    holds_ids: bool = False  # words are Kaldi's integers, read with no symbol table
    format: str = ""  # as --format names it
    is_transcript: bool = False  # one text, or audio: its user wants text back, not a list
    is_live: bool = False  # it came down a pipe, whose writer may be waiting for the answer
    term_weights: tuple[tuple[str, float], ...] = ()  # that suit its scores, until others are given
    lexicon_share: float = 0.0  # for CTC: of each word's probability, beside the models'

    @property
    def first_pass_scale(self) -> float:
        """The file's, or else the usual one for its kind of score."""
        if self.lm_scale is not None:
            return self.lm_scale
        return 0.3 if self.first_pass is FirstPass.TOTAL else 10.0

    @property
    def flags(self) -> dict[str, float]:
        """Its own weights, in the units of the flags."""
        return {"lm_scale": self.first_pass_scale, "word_penalty": self.word_penalty or 0.0}


class Speaker(NamedTuple):
    name: str
    since: float = 0.0  # seconds into the recording


@dataclass(frozen=True)
class Place:
    """Where an utterance or a reference lies, as far as its file tells."""

    recording: str | None = None
    channel: str | None = None
    start: float | None = None  # seconds into the recording, as are all times
    end: float | None = None
    audio: str | None = None  # the sound file, as the input names it
    speakers: tuple[Speaker, ...] = ()  # in the order of their turns

    def speaker_at(self, time: float) -> str:
        """Empty if it is not known."""
        turn = bisect_right(self.speakers, time, key=attrgetter("since"))
        return self.speakers[max(turn - 1, 0)].name if self.speakers else ""


class TimedWord(NamedTuple):
    word: str
    begin: float
    end: float
    confidence: float | None = None


class Pooled(NamedTuple):
    """What the speech around an utterance shows."""

    is_like_dev_set: bool = True
    fit_evidence: Floats | None = None  # of the other utterances, for automatic weights


class Original(NamedTuple):
    """The first pass, where something has already rewritten it."""

    words: list[str]
    source: str  # of those changes


@dataclass(frozen=True)
class NBest:
    id: str
    source: Source
    hypotheses: list[list[str]]  # the first is the first pass's choice
    acoustic: Floats
    lm: Floats
    # Other numbers that every hypothesis carries in the input, by their keys in lower case.
    columns: Mapping[str, Floats] = field(default_factory=dict)
    place: Place = field(default=Place(), kw_only=True)
    timed: Sequence[TimedWord] = field(default=(), kw_only=True)  # the first hypothesis's words
    markup: object = field(default=None, kw_only=True)  # what a writer needs to keep its looks
    original: Original | None = field(default=None, kw_only=True)
    pooled: Pooled = field(default=Pooled(), kw_only=True)

    @classmethod
    def of(
        cls, id: str, source: Source, rows: Iterable[tuple[Sequence[str], float, float]]
    ) -> "NBest":
        """From (words, acoustic, lm) rows."""
        texts, acoustic, lm = zip(*rows, strict=True)
        hypotheses = list(map(as_labels, texts))
        return cls(id, source, hypotheses, np.array(acoustic, float), np.array(lm, float))

    def as_ranked(self) -> "NBest":
        """Of a recogniser that may rank by score over length: its first stays its choice."""
        if not self.acoustic.argmax():
            return self
        return replace(self, source=replace(self.source, keep_order=True))

    def first_pass(self) -> list[str]:
        return self.hypotheses[0]

    def leading(self, count: int) -> "NBest":
        """Its first hypotheses."""
        rows = slice(count)
        return NBest(
            self.id, self.source, self.hypotheses[rows], self.acoustic[rows], self.lm[rows]
        )

    @property
    def has_scores(self) -> bool:
        """Readers give 0, -1, -2, ... to a list that has none. One hypothesis needs none."""
        scores = self.acoustic.tolist()
        are_ranks = scores == list(range(0, -len(scores), -1))
        are_equal = scores.count(scores[0]) == len(scores)
        return len(scores) == 1 or not (are_ranks or are_equal) or bool(self.lm.any())

    @cached_property
    def first_pass_scores(self) -> Floats:
        """By the input's own weights, in nats of a posterior. An impossible one is merely huge."""
        scale, scores = self.source.first_pass_scale, self.acoustic
        if self.source.first_pass is not FirstPass.TOTAL:
            words = np.array(list(map(len, self.hypotheses)))
            lm = np.maximum(self.lm, -MAX_SCORE) - (self.source.word_penalty or 0.0) * words
            scores = (scores + scale * lm) / max(scale, 1.0)
        return np.maximum(scores, -MAX_SCORE)

    @property
    def size(self) -> int:
        return sum(map(len, self.hypotheses)) + len(self.hypotheses)


@dataclass(frozen=True)
class Alignments:
    """Kaldi's transition ids: arc a has frames[starts[a] : starts[a] + lengths[a]]."""

    frames: Ints
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, frames: Ints, lengths: Ints) -> "Alignments":
        return cls(frames, starts_of(lengths), lengths)

    def take(self, arcs: Ints) -> "Alignments":
        return Alignments(self.frames, self.starts[arcs], self.lengths[arcs])


@dataclass(frozen=True)
class Lattice:
    """A sorted graph. The arcs into its last node are sentence ends, and have no word."""

    id: str
    source: Source
    graph: Graph
    labels: list[str]
    label: Ints  # each arc's index into `labels`
    acoustic: Floats
    lm: Floats
    times: Floats | None = None  # of each node, in seconds
    alignments: Alignments | None = None
    has_path: bool = True  # if not, one wordless arc stands in for the lattice
    place: Place = field(default=Place(), kw_only=True)
    votes: Votes | None = field(default=None, kw_only=True)
    markup: object = field(default=None, kw_only=True)  # as a list's
    word_times: tuple[Floats, Floats] | None = field(default=None, kw_only=True)  # without pauses
    greedy: list[str] | None = field(default=None, kw_only=True)  # a CTC model's own first pass
    pooled: Pooled = field(default=Pooled(), kw_only=True)

    @classmethod
    def of(
        cls,
        id: str,
        source: Source,
        graph: Graph,
        start: int,
        labels: list[str],
        label: Ints,
        acoustic: Floats,
        lm: Floats,
        times: Floats | None = None,
        alignments: Alignments | None = None,
    ) -> "Lattice":
        """Sort a graph whose last node is its end, without dead ends or arcs of probability 0."""
        possible = np.flatnonzero(
            ~(np.isneginf(acoustic) | np.isneginf(lm)) | np.isnan(acoustic) | np.isnan(lm)
        )
        if not (np.abs(np.stack([acoustic, lm])[:, possible]) < MAX_SCORE).all():
            raise LmspnError("a score is NaN or infinite. Decode this utterance again.")
        result = Graph(graph.nodes, graph.src[possible], graph.dst[possible]).sorted(
            start, graph.nodes - 1
        )
        if result is None:
            raise LmspnError("the lattice has a cycle. Only acyclic lattices can be rescored.")
        graph, nodes, arcs = result
        if not len(arcs):
            return cls.empty(id, source)
        arcs = possible[arcs]
        times = None if times is None else times[nodes]
        alignments = alignments and alignments.take(arcs)
        return cls(
            id, source, graph, labels, label[arcs], acoustic[arcs], lm[arcs], times, alignments
        )

    @classmethod
    def empty(cls, id: str, source: Source) -> "Lattice":
        zero, scores = np.zeros(1, np.int32), np.zeros(1)
        graph = Graph(2, zero, zero + 1)
        return cls(id, source, graph, [NO_WORD], zero, scores, scores, has_path=False)

    @property
    def size(self) -> int:
        return len(self.label)

    @property
    def confidences(self) -> Floats | None:
        """Of each arc, if the input has its own."""
        return self.votes.agreement if self.votes else None

    @cached_property
    def words(self) -> list[str]:
        """The distinct words, after an empty string that stands for no word."""
        return list(dict.fromkeys(["", *(spoken(label) or "" for label in self.labels)]))

    @cached_property
    def word(self) -> Ints:
        """Each arc's index into `words`."""
        index = {word: number for number, word in enumerate(self.words)}
        return np.array([index[spoken(label) or ""] for label in self.labels], np.int32)[self.label]

    @property
    def first_pass_scores(self) -> Floats:
        """Each arc's, by the input's own weights: one baseline, whatever ours are."""
        lm = self.lm - (self.source.word_penalty or 0.0) * (self.word != 0)
        return self.acoustic + self.source.first_pass_scale * lm

    @cached_property
    def first_path(self) -> Ints:
        return best_paths(self.graph, self.first_pass_scores, self.word, 1)[0]

    def first_pass(self) -> list[str]:
        return self.words_on(self.first_path) if self.greedy is None else self.greedy

    def first_list(self) -> NBest:
        """The first pass, as a list of one."""
        path = self.first_path
        row = self.first_pass(), self.acoustic[path].sum(), self.lm[path].sum()
        return replace(NBest.of(self.id, self.source, [row]), pooled=self.pooled)

    def spans(self, arcs: Ints) -> tuple[Floats, Floats]:
        """When each of some arcs begins and ends; 0 if that is not known."""
        if self.word_times:
            return self.word_times[0][arcs], self.word_times[1][arcs]
        times = np.zeros(self.graph.nodes) if self.times is None else self.times
        return times[self.graph.src[arcs]], times[self.graph.dst[arcs]]

    def words_on(self, arcs: Ints) -> list[str]:
        if self.votes:  # it stands for a transcript, whose tags and spellings stay
            arcs = arcs[self.label[arcs] != 0]
            return self.votes.joined([self.labels[n] for n in self.label[arcs].tolist()], arcs)
        return joined([self.words[word] for word in self.word[arcs].tolist() if word])


Utterance = NBest | Lattice
