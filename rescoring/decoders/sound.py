"""Reads any audio as one channel at one rate, in segments that end in pauses."""

import logging
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from lmspn.errors import LmspnError
from lmspn.files import PathLike, is_pipe

Samples = NDArray[np.float32]

FRAME_SECONDS = 0.01

_SYLLABLE_FRAMES, _STEADY_RATIO = 10, 3
_PAUSE_FRAMES = 30
_SHORTEST_TAIL_SECONDS = 2

log = logging.getLogger(__name__)


class Segment(NamedTuple):
    start: float  # seconds
    samples: Samples


def _frames(container: Any, path: PathLike, warns: bool) -> Iterator[Any]:
    """Skips packets that are no sound, as players do: joined MP3 files have tags in the middle."""
    good = bad = 0
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
            good += bool(packet.size)
        except av.InvalidDataError:
            bad += 1
    if bad > good:
        raise LmspnError(f"{path}: most of its sound is damaged. Copy it again.")
    if bad and warns:
        log.warning("%s: skipped %d damaged packets of %d", path, bad, good + bad)


def _chunks(path: PathLike, rate: int, warns: bool = True) -> Iterator[Samples]:
    try:
        # An open file and no protocols, so that neither a name nor a playlist leads elsewhere.
        with (
            open(path, "rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as container,
        ):
            if not container.streams.audio:
                raise LmspnError(f"{path}: it has no sound. Check the file.")
            frames = _frames(container, path, warns)
            for _, alike in groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
                resampler = av.AudioResampler("flt", rate=rate, frame_size=rate)
                for frame in chain.from_iterable(map(resampler.resample, chain(alike, [None]))):
                    chunk = frame.to_ndarray().reshape(frame.samples, -1).mean(1)
                    if not np.isfinite(chunk).all():
                        raise LmspnError(
                            f"{path}: some samples are NaN or infinite. Export it again."
                        )
                    yield chunk
    except (av.FFmpegError, OSError) as error:
        raise LmspnError(
            f"{path}: unreadable as audio: {error.strerror}. Check the file."
        ) from None


def seconds_of(path: PathLike) -> float:
    """Reads all of a file, and so refuses a bad one. A pipe is left unread, and has 0."""
    return 0.0 if is_pipe(path) else sum(map(len, _chunks(path, 8000, False))) / 8000


def energies(samples: Samples, rate: int) -> Samples:
    """Of each frame."""
    size = round(FRAME_SECONDS * rate)
    return np.square(samples[: len(samples) // size * size]).reshape(-1, size).sum(1)


def is_steady(samples: Samples, rate: int) -> bool:
    """Whether its loudness hardly changes, as in silence, hiss or hum, and never in speech."""
    frames = energies(samples, rate)
    if len(frames) < 2 * _SYLLABLE_FRAMES:
        return True
    stretches = np.convolve(frames, np.ones(_SYLLABLE_FRAMES), "valid")
    return bool(stretches.max() <= _STEADY_RATIO * stretches.min())


def quietest(samples: Samples, rate: int) -> int:
    """The middle of the quietest stretch, and of the latest among equals."""
    size = round(FRAME_SECONDS * rate)
    stretches = np.convolve(energies(samples, rate), np.ones(_PAUSE_FRAMES), "valid")
    return (len(stretches) - 1 - int(stretches[::-1].argmin()) + _PAUSE_FRAMES // 2) * size


def segments(path: PathLike, rate: int, max_seconds: int = 30) -> Iterator[Segment]:
    """Together they hold every sample once. Memory does not grow with the recording."""
    longest, tail = max_seconds * rate, _SHORTEST_TAIL_SECONDS * rate
    pending, length, start = [np.zeros(0, np.float32)], 0, 0
    for chunk in _chunks(path, rate):
        pending.append(chunk)
        length += len(chunk)
        while length > longest:
            samples = np.concatenate(pending)
            cut = longest // 2 + quietest(samples[longest // 2 : longest - tail], rate)
            yield Segment(start / rate, samples[:cut])
            pending, length, start = [samples[cut:]], length - cut, start + cut
    yield Segment(start / rate, np.concatenate(pending))
