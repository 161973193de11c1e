"""The training and validation texts, and the vocabulary that they give."""

import logging
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from lmspn.errors import LmspnError
from lmspn.files import PathLike, open_binary
from lmspn.text.corpus import Corpus
from lmspn.text.pieces import Tokenizer
from lmspn.text.sentences import END, Text, name_of
from lmspn.text.vocabulary import Vocabulary

_HELD_OUT_SHARE = 0.05
_MAX_HELD_OUT_TOKENS = 80_000
_PASSAGES = 20  # several, to stand for the whole text; long, to fit a cache on
_MANY_UNKNOWN = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Texts:
    train: Corpus
    valid: Corpus
    counts: Counter[str]  # of the training text, with any part that was held out
    trained: Counter[str]  # and without

    @classmethod
    def read(cls, text: Text, valid_text: Text | None) -> "Texts":
        valid = None if valid_text is None else Corpus.read(valid_text)  # short, so it fails first
        train = Corpus.read(text)
        counts = train.counts()
        if valid is not None:
            return cls(train, valid, counts, counts)
        if counts[END] < 2:
            raise LmspnError(
                f"{name_of(text)}: one line leaves nothing to hold out. "
                "Give one sentence a line, or --valid."
            )
        size = min(int(_HELD_OUT_SHARE * len(train.ids)) + 1, _MAX_HELD_OUT_TOKENS)
        train, valid = train.split(size, _PASSAGES)
        return cls(train, valid, counts, train.counts())

    def report(self, vocabulary: Vocabulary, inherited: Container[str]) -> None:
        """Say how many validation words the model cannot learn. A parent has `inherited`."""
        words = +self.valid.counts()
        del words[END]

        def is_learnt(word: str) -> bool:
            has_token = vocabulary.tokenizer is not None or word in vocabulary.ids
            return has_token and (self.trained[word] > 0 or word in inherited)

        share = sum(n for word, n in words.items() if not is_learnt(word)) / words.total()
        source = "" if self.counts is self.trained else " held out of the training text"
        log.info(f"validating on {words.total():,} words{source}, {share:.2%} of them unknown")
        if share > _MANY_UNKNOWN:
            log.warning(
                f"{share:.0%} of the validation words are unknown, so its perplexity says little. "
                "Check that both texts are spelt alike, and that the vocabulary is not too small."
            )


def vocabulary_of(
    counts: Counter[str], size: int | None, pieces: int | Tokenizer | None
) -> Vocabulary:
    if pieces is None:
        return Vocabulary.of_words(counts, size)
    tokenizer = Tokenizer.train(counts, pieces) if isinstance(pieces, int) else pieces
    return Vocabulary.of_pieces(counts, tokenizer)


def read_tokenizer(path: PathLike) -> Tokenizer:
    with open_binary(path) as file:
        try:
            return Tokenizer(file.read())
        except RuntimeError:
            raise LmspnError(
                f"{path}: not a sentencepiece model. Give a .model file or a number of pieces."
            ) from None
