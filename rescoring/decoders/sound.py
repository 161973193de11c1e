"""Cuts a sound into segments that end in pauses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rescoring.decoders.tracks import Chunk, Samples, Sound

FRAME_SECONDS = 0.01

_SYLLABLE_FRAMES, _STEADY_RATIO = 10, 3
_PAUSE_FRAMES = 30
_SHORTEST_TAIL_SECONDS = 2
_LONGEST_FILL = 1  # seconds; a longer gap in the sound ends a segment


class Segment(NamedTuple):
    start: float  # seconds
    samples: Samples
    channel: str | None = None  # if they are decoded apart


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


def segments(sound: Sound, rate: int, max_seconds: int = 30) -> Iterator[Segment]:
    """Together they hold every sample of each mix once. Memory does not grow with the recording."""
    for channel, shares in sound.mixes:
        weights = shares.astype(np.float32)
        mixed = (
            Chunk(start, both @ weights if both.shape[1] == len(weights) else both.mean(1))
            for start, both in sound.chunks(rate)
        )
        for start, samples in _cut(mixed, rate, max_seconds):
            yield Segment(start / rate, samples, channel)


def _cut(chunks: Iterator[Chunk], rate: int, max_seconds: int) -> Iterator[tuple[int, Samples]]:
    longest, tail = max_seconds * rate, _SHORTEST_TAIL_SECONDS * rate
    pending, length, start = [np.zeros(0, np.float32)], 0, 0
    for time, chunk in chunks:
        gap = max(round(time * rate) - start - length, 0)
        if gap > _LONGEST_FILL * rate:
            if length:
                yield start, np.concatenate(pending)
            pending, length, start, gap = [], 0, start + length + gap, 0
        pending += [np.zeros(gap, np.float32), chunk]
        length += gap + len(chunk)
        while length > longest:
            samples = np.concatenate(pending)
            cut = longest // 2 + quietest(samples[longest // 2 : longest - tail], rate)
            yield start, samples[:cut]
            pending, length, start = [samples[cut:]], length - cut, start + cut
    yield start, np.concatenate(pending)
