"""KenLM behind the language-model interface. Its log10 scores stop here."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count, cycle, filterfalse, repeat, starmap
from typing import Any

import kenlm
import numpy as np

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints, starts_of
from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import UNSEEN_LOG_SHARE, LanguageModel, Scorer, score_sentences
from lmspn.ngram.arpa import LOG10_ZERO
from lmspn.ngram.kenlm_file import open_kenlm
from lmspn.ngram.scratch import scratch_folder
from lmspn.overwriting import descriptor_of
from lmspn.sampling import draw
from lmspn.text.sentences import BEGIN, END, UNKNOWN

# Past this many, the scorer's sharing of queries among a list's hypotheses repays its tables.
_FEW_SENTENCES = 1000

log = logging.getLogger(__name__)


class NgramModel(LanguageModel):
    """It pickles as its file's name, or as the file's content if that is `temporary` or a pipe."""

    def __init__(self, path: PathLike, temporary: bool = False) -> None:
        lasts = not temporary and os.path.isfile(path) and descriptor_of(path) is None
        self._name = path
        self._model, self._spellings, self._content = open_kenlm(path, not lasts)
        self._file = (os.path.abspath(path), os.path.getsize(path)) if lasts else None
        self.context = self._model.order - 1
        self._no_history, after_unknown = kenlm.State(), kenlm.State()
        self._model.NullContextWrite(self._no_history)
        unknown = self._model.BaseScore(self._no_history, UNKNOWN, after_unknown)
        # KenLM keeps a word in its state only if some n-gram goes on from it.
        self._trained_on_unknown = bool(after_unknown != self._no_history)
        self.has_unknown = bool(unknown > LOG10_ZERO)  # KenLM gives a missing one -100
        self._unknown_lift = 0.0
        if not self.has_unknown:
            floor = self._rarest_logprob()
            self._unknown_lift = floor - unknown * math.log(10) if math.isfinite(unknown) else 0.0
            log.warning(
                "%s has no <unk>, which is taken to be as likely as its rarest word (log10 %.2f)",
                path,
                floor / math.log(10),
            )

    def __reduce__(self) -> tuple[Any, ...]:
        if self._content is None:
            return _reopened, self._file
        return _of_content, (self._content[:],)

    def knows(self, word: str) -> bool:
        return self._trained_on_unknown if word == UNKNOWN else word in self._model

    def words(self) -> list[str]:
        return self._words

    def scorer(self, words: Sequence[str]) -> Scorer:
        return _NgramScorer(self._model, words, self._log_shares(words))

    def for_native_search(self, spellings: list[tuple[str, ...]]) -> tuple[Floats, Any]:
        """(what each sequence of words adds to KenLM's score, the KenLM objects to step with)."""
        shares = self._log_shares(list(chain.from_iterable(spellings)))
        self._model.BeginSentenceWrite(begin := kenlm.State())
        firsts = starts_of(np.array(list(map(len, spellings))))
        return np.add.reduceat(shares, firsts), (self._model.BaseScore, kenlm.State, begin)

    def sample(self, history: Sequence[str], random: np.random.Generator) -> str:
        return draw(self, self._words, history, random)

    def _logprobs(
        self, sentences: Sequence[Sequence[str]], readers: Sequence[LanguageModel] | None = None
    ) -> Floats:
        if len(sentences) > _FEW_SENTENCES:
            return score_sentences(self, sentences)
        # Two states take turns as KenLM's input and output. `map` keeps the loop in C.
        begin, even, odd = kenlm.State(), kenlm.State(), kenlm.State()
        self._model.BeginSentenceWrite(begin)
        words: list[str] = []
        before = [odd, even] * ((sum(map(len, sentences)) + len(sentences) + 1) // 2)
        for sentence in sentences:
            before[len(words)] = begin
            words += sentence
            words.append(END)
        return self._score(before, words, cycle((even, odd)))

    def logprobs_without_history(self, words: Sequence[str]) -> Floats:
        return self._score(repeat(self._no_history), words, repeat(kenlm.State()))

    def _rarest_logprob(self) -> float:
        """Kneser-Ney gives <unk> a little less than this."""
        logprobs = self.logprobs_without_history(self._words if self._spellings else [])
        possible = logprobs[logprobs > (LOG10_ZERO + 1) * math.log(10)]
        return float(possible.min()) if len(possible) else math.log(1e-7)

    def _score(self, before: Iterable[Any], words: Sequence[str], after: Iterable[Any]) -> Floats:
        log10 = np.fromiter(
            map(self._model.BaseScore, before, words, after), np.float64, len(words)
        )
        return log10 * math.log(10) + self._log_shares(words)

    def _log_shares(self, words: Sequence[str]) -> Floats:
        """What each word adds to KenLM's score, in which all unknown words are one."""
        unknown = filterfalse(self._model.__contains__, set(words))
        shares = dict.fromkeys(unknown, self._unknown_lift + UNSEEN_LOG_SHARE)
        if not shares:
            return np.zeros(len(words))
        shares[UNKNOWN] = self._unknown_lift
        return np.fromiter(map(shares.get, words, repeat(0.0)), np.float64, len(words))

    @cached_property
    def _words(self) -> list[str]:
        if not self._spellings:
            raise LmspnError(f"{self._name}: this binary lacks its list of words. Give the ARPA.")
        unlisted = {"", BEGIN} if self.has_unknown else {"", BEGIN, UNKNOWN}
        words = self._spellings.decode(errors="replace").split("\0")
        return list(filterfalse(unlisted.__contains__, words))


def _reopened(path: PathLike, size: int) -> NgramModel:
    if (model := NgramModel(path))._file != (path, size):
        raise LmspnError(f"{path} has changed since the model was pickled. Load it anew.")
    return model


def _of_content(content: bytes) -> NgramModel:
    with scratch_folder() as folder:
        (folder / "model").write_bytes(content)
        return NgramModel(folder / "model", temporary=True)


class _NgramScorer(Scorer):
    """KenLM takes one query a call, so each distinct (state, word) is asked once and kept."""

    def __init__(self, model: Any, words: Sequence[str], log_shares: Floats) -> None:
        self._model, self._words, self._log_shares = model, words, log_shares
        begin = kenlm.State()
        model.BeginSentenceWrite(begin)
        self._states, self._handles = [begin], {begin: 0}
        self._queries = RowTable(2)
        self._log10 = np.empty(0, np.float32)
        self._next = np.empty(0, np.int32)

    def start(self) -> int:
        return 0

    def advance(self, states: Ints, words: Ints) -> Ints:
        queries = self._ask(states, words)
        return self._next[queries]

    def logprob(self, states: Ints, words: Ints) -> Floats:
        queries = self._ask(states, words)
        return self._log10[queries].astype(np.float64) * math.log(10) + self._log_shares[words]

    def _ask(self, states: Ints, words: Ints) -> Ints:
        answered = len(self._queries)
        queries = self._queries.add(states, words)
        total = len(self._queries)
        if total > len(self._next):
            self._log10 = np.resize(self._log10, 2 * total)
            self._next = np.resize(self._next, 2 * total)
        if total > answered:
            self._answer(answered, total)
        return queries

    def _answer(self, first: int, end: int) -> None:
        # `map` keeps these loops out of the interpreter. Query q leads to self._states[q + 1].
        states, words = self._queries.columns(np.arange(first, end)).tolist()
        before = map(self._states.__getitem__, states)
        after = list(starmap(kenlm.State, repeat((), end - first)))
        scores = map(self._model.BaseScore, before, map(self._words.__getitem__, words), after)
        self._log10[first:end] = np.fromiter(scores, np.float32)
        handles = map(self._handles.setdefault, after, count(first + 1))
        self._next[first:end] = np.fromiter(handles, np.int32)
        self._states += after
