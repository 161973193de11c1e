"""The KN5 that an SPN will be mixed with, so that training can teach it what KN5 lacks."""

import logging
import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lmspn.arrays import batched
from lmspn.errors import LmspnError
from lmspn.lm import score_sentences
from lmspn.ngram.estimate import estimate
from lmspn.ngram.scratch import scratch_folder
from lmspn.text.corpus import Ids
from lmspn.text.vocabulary import END_ID, Vocabulary

MAX_TOKENS = 20_000_000

_FOLDS = 8
_MEMORY = 1 << 30  # bytes, for each estimate
_BATCH_TOKENS = 50_000

log = logging.getLogger(__name__)

Sentences = list[list[str]]


class Partner(NamedTuple):
    """ln P of each token of the two texts."""

    train: Tensor
    valid: Tensor


def mixed(logprob: Tensor, partner: Tensor) -> Tensor:
    return torch.logaddexp(logprob, partner) - math.log(2)


def partner_for(train: Ids, valid: Ids, vocabulary: Vocabulary) -> Partner:
    """KN5 knows its own text by heart, so each part of it is scored by a model of the rest."""
    if vocabulary.tokenizer:
        raise LmspnError("--for-mixture needs a model of words, not of pieces.")
    if len(train) > MAX_TOKENS:
        raise LmspnError(f"--for-mixture takes at most {MAX_TOKENS:,} words. Use less text.")
    sentences = _sentences(train, vocabulary)
    if len(sentences) < _FOLDS:
        raise LmspnError(f"--for-mixture needs at least {_FOLDS} sentences to train on.")
    log.info(f"estimating {_FOLDS + 1} KN5s; the perplexities that follow are of the mixture")
    cuts = [fold * len(sentences) // _FOLDS for fold in range(_FOLDS + 1)]
    parts = (_scored(sentences[:a] + sentences[b:], sentences[a:b]) for a, b in pairwise(cuts))
    return Partner(
        torch.cat(list(chain.from_iterable(parts))),
        torch.cat(list(_scored(sentences, _sentences(valid, vocabulary)))),
    )


def _sentences(tokens: Ids, vocabulary: Vocabulary) -> Sentences:
    parts = np.split(np.asarray(tokens), np.flatnonzero(tokens == END_ID)[:-1] + 1)
    return [[vocabulary.tokens[token] for token in part[:-1].tolist()] for part in parts]


def _scored(text: Sentences, held_out: Sentences) -> Iterator[Tensor]:
    from lmspn.ngram.model import NgramModel  # other training needs no kenlm

    with scratch_folder() as folder:
        with open(folder / "kn5.bin", "wb") as file:
            estimate(text, file, 5, binary=True, prune=[0], memory=_MEMORY)
        model = NgramModel(folder / "kn5.bin", temporary=True)
    for batch in batched(held_out, len, _BATCH_TOKENS):
        yield torch.from_numpy(score_sentences(model, batch)).float()
