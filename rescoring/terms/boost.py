"""Counts the listed names and phrases that a hypothesis holds."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from lmspn.lm import LanguageModel, Scorer
from lmspn.mixture import Mixture
from lmspn.text.sentences import END
from lmspn.text.words import bare
from rescoring.data.ranking import Ranking
from rescoring.terms.model import StateTerm

BOOST_NATS = 3.0
MAX_PHRASES = 1_000_000
MAX_PHRASE_WORDS = 100

_TWO_FIELDS = re.compile(r"[^\t,;|][\t,;|] ?[^\s,;|]|[ :]-?\d*\.\d+\s*$|:\s*\d+\s*$")

Phrases = PathLike | Iterable[str]

log = logging.getLogger(__name__)


@lru_cache(maxsize=1 << 18)
def keys_of(label: str) -> tuple[str, ...]:
    """`Anne-Marie,` matches `anne marie`."""
    return tuple(filter(None, (bare(part).casefold() for part in bare(label).split("-"))))


class PhraseCounter(LanguageModel):
    """Scores 1 for each phrase that ends at a word. A state is the longest phrase begun."""

    def __init__(self, phrases: Phrases) -> None:
        is_file = isinstance(phrases, str | os.PathLike)
        place = f"{phrases}" if is_file else "boost"
        lines = read_lines(phrases) if is_file else enumerate(phrases, 1)  # type: ignore[arg-type]
        self.phrases: set[tuple[str, ...]] = set()
        self._words: set[str] = set()
        has_warned = False
        for number, line in lines:
            keys = tuple(key for word in line.split() for key in keys_of(word))
            if len(keys) > MAX_PHRASE_WORDS or len(self.phrases) >= MAX_PHRASES:
                raise LmspnError(
                    f"{place}:{number}: give one phrase a line, of at most {MAX_PHRASE_WORDS} "
                    f"words, and at most {MAX_PHRASES:,} lines."
                )
            if not has_warned and (has_warned := bool(_TWO_FIELDS.search(line))):
                log.warning(
                    "%s:%d: %r is read as one phrase. Give one a line, with no weight beside it",
                    *(place, number, line[:60]),
                )
            self.phrases |= {keys} if keys else set()
            self._words.update(line.split())
        if not self.phrases:
            raise LmspnError(f"{place}: there is nothing to boost. Give one phrase a line.")
        self.beginnings = {p[:end] for p in self.phrases for end in range(len(p))}
        self.context = max(map(len, self.phrases)) - 1

    def step(self, begun: tuple[str, ...], key: str) -> tuple[tuple[str, ...], int]:
        """(the next state, the phrases that end here)."""
        endings = [(*begun[start:], key) for start in range(len(begun) + 1)]
        state = next((ending for ending in endings if ending in self.beginnings), ())
        return state, sum(ending in self.phrases for ending in endings)

    def knows(self, word: str) -> bool:
        return True

    def words(self) -> set[str]:
        return self._words

    def scorer(self, words: Sequence[str]) -> Scorer:
        return _PhraseScorer(self, words)


class _PhraseScorer(Scorer):
    def __init__(self, counter: PhraseCounter, words: Sequence[str]) -> None:
        self._counter, self._words = counter, words
        self._states: list[tuple[str, ...]] = [()]
        self._numbers = {self._states[0]: 0}

    def start(self) -> int:
        return 0

    def advance(self, states: Ints, words: Ints) -> Ints:
        return self._steps(states, words)[0]

    def logprob(self, states: Ints, words: Ints) -> Floats:
        return self._steps(states, words)[1].astype(float)

    def _steps(self, states: Ints, words: Ints) -> Ints:
        size = len(self._words)
        pairs, place = np.unique(states.astype(np.int64) * size + words, return_inverse=True)
        steps = [self._step(*divmod(pair, size)) for pair in pairs.tolist()]
        return np.array(steps, np.int32).reshape(-1, 2)[place].T

    def _step(self, state: int, word: int) -> tuple[int, int]:
        begun, count = self._counter.step(self._states[state], self._words[word])
        if begun not in self._numbers:
            self._numbers[begun] = len(self._states)
            self._states.append(begun)
        return self._numbers[begun], count


class Boost(StateTerm):
    def __init__(self, phrases: Phrases) -> None:
        self.counter = PhraseCounter(phrases)
        super().__init__(Mixture.of(self.counter), _spell)

    def default_weight(self, ranking: Ranking) -> float:
        return ranking.in_nats(BOOST_NATS)


def _spell(label: str) -> tuple[str, ...]:
    return (END,) if label == END else keys_of(label)
