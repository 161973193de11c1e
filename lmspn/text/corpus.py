"""A text as a memory-mapped array of ids, so that its size is not bounded by memory."""

import hashlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from lmspn.arrays import flatten, ranges, starts_of
from lmspn.errors import LmspnError
from lmspn.text.sentences import END, Text, name_of, read_sentences
from lmspn.text.vocabulary import Vocabulary

MAX_TOKENS = 2_000_000_000
_CHUNK = 1 << 20
_BLOCK = 1 << 14  # words, which then stay in a CPU's cache

Ids = NDArray[np.int32]


def chunks(ids: Ids) -> Iterator[Ids]:
    return (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))


def count_ids(ids: Ids, size: int) -> NDArray[np.int64]:
    return sum(
        (np.bincount(part, minlength=size) for part in chunks(ids)), np.zeros(size, np.int64)
    )


def _spill(parts: Iterable[Ids]) -> Ids:
    with tempfile.TemporaryFile(buffering=0) as file:
        for part in parts:
            rest = part.data.cast("B")
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError as error:
                raise LmspnError(
                    f"{tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a larger folder."
                ) from None
        return np.memmap(file, np.int32, "r+") if file.tell() else np.empty(0, np.int32)


def _word_blocks(text: Text) -> Iterator[list[str]]:
    block: list[str] = []
    for words in read_sentences(text):
        block += words
        block.append(END)
        if len(block) > _BLOCK:
            yield block
            block = []
    yield block


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    ids: Ids  # into `words`, with a sentence end after each sentence

    @classmethod
    def read(cls, text: Text, max_tokens: int = MAX_TOKENS) -> "Corpus":
        index: defaultdict[str, int] = defaultdict(count().__next__)

        def parts() -> Iterator[Ids]:
            total = 0
            for block in _word_blocks(text):
                if (total := total + len(block)) > max_tokens:
                    raise LmspnError(
                        f"{name_of(text)}: over this command's limit of {max_tokens:,} tokens. "
                        "Use less text."
                    )
                yield np.fromiter(map(index.__getitem__, block), np.int32, len(block))

        ids = _spill(parts())
        return cls(list(index), ids)

    def counts(self) -> Counter[str]:
        totals = count_ids(self.ids, len(self.words)).tolist()
        return Counter(dict(zip(self.words, totals, strict=True)))

    def fingerprint(self) -> str:
        digest = hashlib.sha256("\n".join(self.words).encode())
        digest.update(self.ids.data)
        return digest.hexdigest()

    def encode(self, vocabulary: Vocabulary) -> Ids:
        """The text in the vocabulary's token ids."""
        tokens, lengths = flatten([vocabulary.encode(word) for word in self.words])
        if vocabulary.tokenizer is None:
            return _spill(map(tokens.take, chunks(self.ids)))
        starts = starts_of(lengths)
        return _spill(tokens[ranges(starts[part], lengths[part])] for part in chunks(self.ids))

    def split(self, tokens: int, passages: int) -> tuple["Corpus", "Corpus"]:
        """(the rest, evenly spaced passages of whole sentences that have about `tokens` tokens).

        The rest has at least the first sentence; the passages are empty only if that is all.
        """
        end = self.words.index(END)
        ends = np.concatenate(
            [np.flatnonzero(part == end) + n * _CHUNK for n, part in enumerate(chunks(self.ids))]
        )
        passages = max(min(passages, len(ends) // 20), 1)
        size = -(-len(ends) * tokens // (len(self.ids) * passages))  # in sentences
        lasts = np.arange(1, passages + 1) * len(ends) // passages - 1
        cuts = ends[np.stack([np.maximum(lasts - size, 0), lasts], 1).ravel()] + 1
        parts = np.split(self.ids, cuts)
        rest, held = (_spill(chain.from_iterable(map(chunks, parts[n::2]))) for n in (0, 1))
        return Corpus(self.words, rest), Corpus(self.words, held)
