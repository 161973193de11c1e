"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), in bounded memory.

The sorting, counting and writing are in native/ngram.
"""

import logging
import os
import tempfile
import time
from collections.abc import Sequence
from typing import IO

from lmspn._ngram import KneserNey, SpillError, TextReader
from lmspn.errors import LmspnError
from lmspn.ngram.scratch import no_room
from lmspn.text.sentences import BEGIN, END, UNKNOWN, Text, lines_of, name_of, split_sentence

MAX_TOKENS = 4_000_000_000  # counts have 32 bits

# Half of the memory is for n-grams. The other half is for Python and the vocabulary.
_PYTHON_BYTES = 80 << 20
_BYTES_A_WORD = 300
_MAX_RUN_BYTES = 128 << 20
_TOKENS_BETWEEN_CHECKS = 1 << 18
_SECONDS_BETWEEN_REPORTS = 10

log = logging.getLogger(__name__)


class _Progress:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, stage: str, share: float | None = None) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_REPORTS:
            self._last = time.monotonic()
            log.info("%s", stage if share is None else f"{stage}: {share:.0%}")


def estimate(
    text: Text,
    file: IO[bytes],
    order: int,
    *,
    binary: bool = False,
    prune: Sequence[int] = (0,),
    memory: int = 2 << 30,
) -> None:
    """Write the model of a text, one sentence a line, as ARPA or in KenLM's binary format.

    An n-gram that occurs no more than `prune[n - 1]` times is left out. The thresholds never
    fall, and the last serves for longer n-grams too.
    """
    thresholds = [min(prune[min(n, len(prune) - 1)], MAX_TOKENS) for n in range(order)]
    progress = _Progress()
    run_bytes = min(memory // 8, _MAX_RUN_BYTES)
    store_bytes = memory // 2 - 2 * run_bytes
    try:
        with tempfile.TemporaryDirectory(prefix="lmspn-") as folder:
            counts = KneserNey(order, os.fsencode(f"{folder}/spill"), store_bytes, run_bytes)
            words = _read(text, counts, progress)
            _check_vocabulary(len(words), memory)
            begin, end, unknown = map(words.index, (BEGIN, END, UNKNOWN))
            levels = counts.count(len(words), [begin, end, unknown], thresholds, progress)
            discounts = [_discounts(n, *level) for n, level in enumerate(levels, 1)]
            write = counts.write_binary if binary else counts.write_arpa
            write(file.write, words, unknown, discounts, progress)
            log.info(f"a {order}-gram model with {sum(size for size, _ in levels):,} n-grams")
    except SpillError as error:
        raise no_room(error) from None


def _read(text: Text, counts: KneserNey, progress: _Progress) -> list[str]:
    """Hand the text to `counts`, and list its words by id."""
    index = {BEGIN: 0}

    def spell(spelling: str) -> list[int]:
        words = split_sentence(spelling) if spelling else [END]
        return [index.setdefault(word, len(index)) for word in words]

    tokens = reported = 0
    for added in map(TextReader(counts, spell).add, lines_of(text)):
        if (tokens := tokens + added) > MAX_TOKENS:
            raise LmspnError(f"the text has over {MAX_TOKENS:,} tokens, the limit. Use less of it.")
        if tokens - reported > _TOKENS_BETWEEN_CHECKS:
            progress(f"reading: {(reported := tokens):,} tokens")
    if not tokens:
        raise LmspnError(f"{name_of(text)}: the text is empty. Give one sentence a line.")
    index.setdefault(UNKNOWN, len(index))
    return list(index)


def _check_vocabulary(size: int, memory: int) -> None:
    if (needed := 2 * (_PYTHON_BYTES + _BYTES_A_WORD * size)) > memory:
        log.warning(
            f"{size:,} distinct words cannot spill, so the run may pass --memory. It is sure to "
            f"keep to {(needed >> 20) + 1}M"
        )


def _discounts(length: int, size: int, n: Sequence[int]) -> Sequence[float]:
    """What is taken from counts of 1, 2, and 3 or more, where n[k] n-grams have count k."""
    discounts = [0.0]
    if all(n[1:4]):
        ratio = n[1] / (n[1] + 2 * n[2])
        discounts = [k - (k + 1) * ratio * n[k + 1] / n[k] for k in (1, 2, 3)]
    if min(discounts) <= 0:
        discounts = [0.5, 1.0, 1.5]
        log.debug(f"too little text to estimate the {length}-gram discounts")
    log.debug("%d-grams: %d, D1=%.6g D2=%.6g D3+=%.6g", length, size, *discounts)
    return discounts
