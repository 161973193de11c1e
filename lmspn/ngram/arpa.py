"""Writes an estimate in the ARPA format."""

from typing import IO

import numpy as np

from lmspn.arrays import Floats
from lmspn.ngram.estimate import Level

_LINES_AT_ONCE = 1 << 16
# Numbers are joined from two ready-made halves, which is ten times as fast as formatting each.
_HEADS = np.array([b"-%d.%03d" % divmod(n, 1000) for n in range(99_001)], dtype=object)
_TAILS = np.array([b"%04d" % n for n in range(10_000)], dtype=object)


def write_arpa(file: IO[bytes], words: list[str], levels: list[Level]) -> None:
    file.write(b"\\data\\\n")
    file.writelines(b"ngram %d=%d\n" % (n, len(level.word)) for n, level in enumerate(levels, 1))
    first_words = np.array([b"\t" + word.encode() for word in words], dtype=object)
    later_words = np.array([b" " + word.encode() for word in words], dtype=object)
    for length, level in enumerate(levels, 1):
        file.write(b"\n\\%d-grams:\n" % length)
        for start in range(0, len(level.word), _LINES_AT_ONCE):
            lines = np.arange(start, min(start + _LINES_AT_ONCE, len(level.word)))
            cells = np.full((len(lines), length + 6), b"", dtype=object)
            cells[:, 0], cells[:, 1] = _halves(level.log10_probability[lines])
            ngrams = lines
            for place in reversed(range(length)):
                spelt = later_words if place else first_words
                cells[:, 2 + place] = spelt[levels[place].word[ngrams]]
                ngrams = levels[place].prefix[ngrams]
            if level.log10_backoff is not None:
                backs_off = level.log10_backoff[lines] < 0
                cells[backs_off, -4] = b"\t"
                cells[backs_off, -3], cells[backs_off, -2] = _halves(
                    level.log10_backoff[lines[backs_off]]
                )
            cells[:, -1] = b"\n"
            file.write(b"".join(cells.ravel().tolist()))
    file.write(b"\n\\end\\\n")


def _halves(logs: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Logs of probabilities, -99 to 0, to seven decimals."""
    heads, tails = np.divmod(np.rint(np.clip(-logs, 0, 99) * 1e7).astype(np.int64), 10_000)
    return _HEADS[heads], _TAILS[tails]
