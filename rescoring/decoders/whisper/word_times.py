"""From the times of Whisper's tokens to those of words."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lmspn.arrays import Bools
from lmspn.text.words import UNSPACED, keys_of
from rescoring.data.utterance import TimedWord
from rescoring.decoders.sound import FRAME_SECONDS, Segment, energies

_PART_OF_A_CHARACTER = "\ufffd"
_PAUSE_FRAMES = 25  # longer than the closure of any consonant
_LOUD_SHARE = 0.3  # of the way from the quiet frames to the loudest, in decibels


def _words(
    tokens: Sequence[int], spell: Callable[[Sequence[int]], str]
) -> Iterator[tuple[str, int, int]]:
    """(text, first token, stop) of each word or unspaced character. Closing marks take no time."""
    word, first, stop, done = "", 0, 0, 0
    for end in range(1, len(tokens) + 1):
        text = spell(tokens[done:end])
        if text.endswith(_PART_OF_A_CHARACTER) and end < len(tokens):
            continue
        if word.strip() and (text[:1].isspace() or UNSPACED.match(text)):
            yield word.strip(), first, stop
            word, first = "", done
        stop = end if keys_of(text) or not keys_of(word) else stop
        word, done = word + text, end
    if word.strip():
        yield word.strip(), first, stop


def _spoken_part(is_loud: Bools, begin: int, end: int) -> tuple[int, int]:
    """Whisper gives the pauses to words. This is the longest sound between two frames."""
    loud = begin + np.flatnonzero(is_loud[begin:end])
    if not len(loud):
        return begin, end
    sound = max(np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE_FRAMES) + 1), key=len)
    first, stop = int(sound[0]), int(sound[-1]) + 1
    return (
        first if first - begin > _PAUSE_FRAMES // 2 else begin,
        stop if end - stop > _PAUSE_FRAMES // 2 else end,
    )


def word_times(
    segment: Segment,
    rate: int,
    tokens: Sequence[int],
    spell: Callable[[Sequence[int]], str],
    starts: Sequence[float],
    probabilities: Sequence[float],
) -> list[TimedWord]:
    """`starts` are seconds into the segment, and have one more for the end of the last token."""
    levels = np.log(np.append(energies(segment.samples, rate), 0) + 1e-9)
    quiet = np.percentile(levels, 10)
    is_loud = levels > quiet + _LOUD_SHARE * (levels.max() - quiet)
    frames = [min(round(start / FRAME_SECONDS), len(levels) - 1) for start in starts]
    timed = []
    for word, first, stop in _words(tokens, spell):
        span = _spoken_part(is_loud, frames[first], frames[stop])
        begin, end = (segment.start + frame * FRAME_SECONDS for frame in span)
        timed.append(TimedWord(word, begin, end, float(np.mean(probabilities[first:stop]))))
    return timed
