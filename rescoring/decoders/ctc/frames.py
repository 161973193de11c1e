"""A CTC model's output, checked and cut down to each frame's few likely columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lmspn.arrays import Floats, Ints, starts_of
from lmspn.errors import LmspnError
from rescoring._native import likely_columns

MAX_FRAMES = 5_000_000  # 27 hours at 50 a second

_BEAM = 10.0  # nats below a frame's best column
_MOST_COLUMNS = 12
_ADDED_TOKENS = 2  # that a tokenizer may have beyond the network's columns
_CHUNK = 1 << 22  # numbers, so that a mapped file is never in memory whole


class Frames(NamedTuple):
    width: int
    counts: Ints  # of each frame's columns
    columns: Ints  # the likeliest first
    probabilities: Floats
    best: Ints  # each frame's likeliest column
    doubt: float  # -ln P of those

    @classmethod
    def of(cls, logits: Any, labels: int, beam: float = _BEAM) -> "Frames":
        """From [frames, tokens] of logits, log probabilities or probabilities."""
        matrix = _matrix(logits, labels)
        step = _CHUNK // matrix.shape[1] + 1
        are_probabilities = _add_up_to_one(matrix[:1].astype(np.float32))  # padding comes last
        parts = [
            _likely(matrix[start : start + step], are_probabilities, beam)
            for start in range(0, len(matrix) or 1, step)
        ]
        counts, columns, probabilities = map(np.concatenate, zip(*parts, strict=True))
        firsts = starts_of(counts)
        doubt = -float(np.log(probabilities[firsts]).sum())
        return cls(matrix.shape[1], counts, columns, probabilities, columns[firsts], doubt)


def wins_of(all_frames: Sequence[Frames]) -> Ints:
    """In how many frames each column is the likeliest."""
    if len(widths := {frames.width for frames in all_frames}) > 1:
        raise LmspnError(
            f"the arrays have {min(widths)} and {max(widths)} columns. Give one model's."
        )
    return np.bincount(np.concatenate([f.best for f in all_frames]), minlength=widths.pop())


def _add_up_to_one(rows: Floats) -> bool:
    return bool(len(rows) and rows.min() >= 0 and np.abs(rows.sum(1) - 1).max() < 0.05)


def _matrix(logits: Any, labels: int) -> np.ndarray:
    if hasattr(logits, "detach"):  # torch's, perhaps on a GPU or in bf16
        logits = logits.detach().float().cpu()
    matrix = np.asarray(logits)
    matrix = matrix[0] if matrix.ndim == 3 and len(matrix) == 1 else matrix
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.shape[1]:
        raise LmspnError(
            f"an array of {matrix.dtype} {list(matrix.shape)} is no CTC output. Give numbers, as "
            "[frames, tokens]."
        )
    frames, width = matrix.shape
    fits = labels - _ADDED_TOKENS <= width <= labels + 1
    if frames - labels in (0, 1) and (
        not fits or _is_normalised(matrix.T) > _is_normalised(matrix)
    ):
        raise LmspnError(
            f"the array is [{frames}, {width}], and there are {labels} labels, so it seems "
            "transposed. Give [frames, tokens]."
        )
    if frames > MAX_FRAMES:
        raise LmspnError(f"an array may have at most {MAX_FRAMES:,} frames. Cut it.")
    return matrix


def _is_normalised(rows: np.ndarray) -> bool:
    return _add_up_to_one(rows) or _add_up_to_one(np.exp(np.minimum(rows.astype(float), 1)))


def _likely(rows: np.ndarray, are_probabilities: bool, beam: float) -> tuple[Ints, Ints, Floats]:
    logits = np.asarray(rows, np.float32)
    if len(logits) and logits[-1].max() == logits[-1].min():  # padding has one value throughout
        logits = logits[logits.max(1) != logits.min(1)]
    if are_probabilities:
        logits = np.log(np.maximum(logits, 1e-30))
    try:
        return likely_columns(logits, beam, _MOST_COLUMNS)
    except ValueError:
        raise LmspnError(
            "some scores are NaN or infinite. Run the model again, in 32 bits."
        ) from None
