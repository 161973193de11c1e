"""Turns frames into lattices, with weights that follow the CTC model's own doubt."""

from collections.abc import Sequence
from typing import NamedTuple

from lmspn.text.language import language_of
from lmspn.text.rarity import rarity_in
from lmspn.text.words import NO_WORD, UNSPACED, keys_of_all
from rescoring._native import ctc_lattice
from rescoring.data.graph import Graph
from rescoring.data.utterance import Lattice, Place
from rescoring.decoders.ctc.fit import SENTENCE_END
from rescoring.decoders.ctc.frames import Frames
from rescoring.decoders.ctc.labels import Labels
from rescoring.decoders.ctc.lexicon import Lexicons, listed, listed_as
from rescoring.decoders.ctc.weights import AUTOMATIC, RULES, Fixed, source_of

# Log probabilities in the lexicon.
_UNLISTED = -6.0  # of a word outside it, before its spelling
_IN_GLOSSARY = -12.0  # enough to be found; the boost feature does the rest

_PRIOR_WORDS, _PRIOR_DOUBT = 10, 0.3  # so that a short utterance sways little


class Beams(NamedTuple):
    search: float = 10.0  # nats
    lattice: float = 8.0
    states: int = 40


BEAMS = Beams()


class Heard(NamedTuple):
    id: str
    frames: Frames
    place: Place = Place()
    frame_shift: float | None = None  # seconds
    glossary: frozenset[str] = frozenset()  # folded words


class Search:
    """Of utterances that share their weights and their language."""

    def __init__(
        self,
        pool: Sequence[Heard],
        labels: Labels,
        lexicons: Lexicons,
        language: str | None,
        fixed: Fixed = AUTOMATIC,
    ) -> None:
        self._pool, self._labels = pool, labels
        self._greedy = [labels.greedy(heard.frames.best) for heard in pool]
        words = [word for text in self._greedy for word in text]
        self.language = language or lexicons.language or language_of(keys_of_all(words))
        self._lexicon = lexicons.of(self.language)
        self._rule = rule = RULES[lexicons.kind]
        length = len(words) + len(UNSPACED.findall("".join(words))) / 2
        doubt = sum(heard.frames.doubt for heard in pool) + _PRIOR_WORDS * _PRIOR_DOUBT
        self.doubt = doubt / (length + _PRIOR_WORDS)
        self.gain = 0.0
        if lexicons.fit and fixed.scale is None:
            rarity = rarity_in(self.language and listed_as(self.language))
            self.gain = max(lexicons.fit.gain(self._greedy, rarity), 0.0)
        if not self._lexicon:  # which would give every word a probability of 1
            rule = rule._replace(bonus=0.0, lexicon_share=0.0)
        self.source = source_of(rule, self.doubt, self.gain, fixed)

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
            (scale, -scale * (source.word_penalty or 0.0), unlisted, SENTENCE_END),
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
