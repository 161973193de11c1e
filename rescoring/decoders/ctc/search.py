"""Turns frames into lattices, with weights that follow the CTC model's own doubt."""

from collections.abc import Sequence
from typing import NamedTuple

from lmspn.text.language import language_of
from lmspn.text.words import NO_WORD, UNSPACED, keys_of_all
from rescoring._native import ctc_lattice
from rescoring.data.graph import Graph
from rescoring.data.utterance import FirstPass, Lattice, Place, Source
from rescoring.decoders.ctc.frames import Frames
from rescoring.decoders.ctc.labels import Labels
from rescoring.decoders.ctc.lexicon import Lexicons, listed

# Log probabilities in the lexicon.
_SENTENCE_END = -3.0
_UNLISTED = -6.0  # of a word outside it, before its spelling
_IN_GLOSSARY = -12.0  # enough to be found; the boost feature does the rest

_LEAST_SCALE = 1e-6  # other weights are held as multiples of it
_PRIOR_WORDS, _PRIOR_DOUBT = 10, 0.3  # so that a short utterance sways little


class Rule(NamedTuple):
    """The LM's scale grows with the CTC model's doubt, in nats a word."""

    least_scale: float
    slope: float
    most_scale: float
    bonus: float  # of a word, times the scale
    lexicon_share: float = 1.0  # of each word's probability, beside the models'
    in_search: float = 1.0  # a factor on the scale, so that unigrams leave the models a choice

    def scale(self, doubt: float) -> float:
        return round(20 * min(self.least_scale + self.slope * doubt, self.most_scale)) / 20 or 0.05


class Beams(NamedTuple):
    search: float = 10.0  # nats
    lattice: float = 8.0
    states: int = 40


# With no model, and with one. `recipes/defaults/ctc.py` chooses these.
RULES = {"lexicon": Rule(0.0, 0.7, 1.0, 0), "model": Rule(0.1, 0.9, 1.2, 0, 0.1, 0.5)}
BEAMS = Beams()


class Fixed(NamedTuple):
    """Weights that a user gave, in place of the automatic ones."""

    scale: float | None = None
    bonus: float | None = None  # in nats, as is the last
    lexicon_share: float | None = None
    boost: float | None = None


class Heard(NamedTuple):
    id: str
    frames: Frames
    place: Place = Place()
    frame_shift: float | None = None  # seconds
    glossary: frozenset[str] = frozenset()  # folded words


_AUTOMATIC = Fixed()


class Search:
    """Of utterances that share their weights and their language."""

    def __init__(
        self,
        pool: Sequence[Heard],
        labels: Labels,
        lexicons: Lexicons,
        language: str | None,
        fixed: Fixed = _AUTOMATIC,
    ) -> None:
        self._pool, self._labels = pool, labels
        self._greedy = [labels.greedy(heard.frames.best) for heard in pool]
        words = [word for text in self._greedy for word in text]
        self.language = language or lexicons.language or language_of(keys_of_all(words))
        self._lexicon = lexicons.of(self.language)
        self._rule = rule = RULES["model" if lexicons.has_model else "lexicon"]
        length = len(words) + len(UNSPACED.findall("".join(words))) / 2
        doubt = sum(heard.frames.doubt for heard in pool) + _PRIOR_WORDS * _PRIOR_DOUBT
        self.doubt = doubt / (length + _PRIOR_WORDS)
        scale = rule.scale(self.doubt) if fixed.scale is None else max(fixed.scale, _LEAST_SCALE)
        bonus = rule.bonus if self._lexicon or lexicons.has_model else 0.0
        share = rule.lexicon_share if fixed.lexicon_share is None else fixed.lexicon_share
        # The audio decides about a glossary's entries, so the text is not respelt.
        terms = {"glossary_odds": 0.0}
        if fixed.boost is not None:
            terms["boost"] = fixed.boost * max(scale, 1.0) / scale
        self.source = Source(
            FirstPass.CTC,
            scale,
            -(bonus if fixed.bonus is None else fixed.bonus / scale),
            format="ctc",
            is_transcript=True,
            term_weights=tuple(terms.items()),
            lexicon_share=share if self._lexicon else 0.0,
        )

    @property
    def has_lexicon(self) -> bool:
        return self._lexicon is not None

    def lattice(self, number: int, beams: Beams | None = None, merges: bool = True) -> Lattice:
        """Other threads may run meanwhile."""
        (id, frames, place, shift, glossary), source = self._pool[number], self.source
        scale = self._rule.in_search * source.first_pass_scale
        unlisted = _UNLISTED if self._lexicon else 0.0
        labels, src, dst, label, acoustic, lm, *times = ctc_lattice(
            *frames[1:4],
            self._labels.tokens,
            self._lexicon or listed(frozenset(), 0.0),
            listed(glossary, _IN_GLOSSARY),
            (scale, -scale * (source.word_penalty or 0.0), unlisted, _SENTENCE_END),
            beams or BEAMS,
            merges,
        )
        nodes, begins, ends = ((place.start or 0.0) + x * (shift or 0.0) for x in times)
        return Lattice(
            id,
            source,
            Graph(len(nodes), src, dst),
            [NO_WORD, *labels[1:]],
            label,
            acoustic,
            lm,
            nodes if shift else None,
            place=place,
            word_times=(begins, ends) if shift else None,
            greedy=self._greedy[number],
        )
