"""Reads a container's sound on the container's own clock, and finds where its speech is."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import IO, Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.files import PathLike, is_pipe

Samples = NDArray[np.float32]

_GAP = 0.05  # seconds; less is the rounding of timestamps
_SURVEY_RATE, _SURVEY_FRAME = 8000, 160  # samples a second, and in a frame
_SILENT = 1e-3  # of full scale, for the peak
_APART = 100  # times the other's energy, which one sound in two microphones never has both ways
_OWN_SHARE = 0.02  # of a channel's energy
# Before its release 19, PyAV refuses a file for a tag that is not UTF-8.
_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}

log = logging.getLogger(__name__)


class Chunk(NamedTuple):
    start: float  # seconds
    samples: Samples  # [time] or [time, channels]


@dataclass(frozen=True)
class Sound:
    """One track of a file."""

    path: PathLike
    copy: IO[bytes] | None  # of a pipe, which cannot be read twice
    track: int = 0
    seconds: float = 0.0
    # Each is decoded by itself: its name if there are several, and each channel's share in it.
    mixes: tuple[tuple[str | None, Floats], ...] = ()

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with ExitStack() as stack:
                file = self.copy or stack.enter_context(open(self.path, "rb"))
                file.seek(0)
                yield stack.enter_context(_container_of(file))
        except (av.FFmpegError, OSError) as error:
            raise LmspnError(
                f"{self.path}: unreadable as audio: {error.strerror}. Check the file."
            ) from None

    def tracks(self) -> list[int]:
        """The default one first."""
        with self._opened() as container:
            is_default = [
                bool(s.disposition & s.disposition.default) for s in container.streams.audio
            ]
        return sorted(range(len(is_default)), key=lambda track: not is_default[track])

    def chunks(self, rate: int, warns: bool = False) -> Iterator[Chunk]:
        with self._opened() as container:
            frames = _in_runs(
                self._frames(container, warns), (container.start_time or 0) / av.time_base
            )
            for start, run in groupby(frames, lambda pair: pair[0]):
                resampler = av.AudioResampler("flt", rate=rate, frame_size=rate)
                parts = chain((frame for _, frame in run), [None])
                for frame in chain.from_iterable(map(resampler.resample, parts)):
                    samples = frame.to_ndarray().reshape(frame.samples, -1)
                    if not np.isfinite(samples).all():
                        raise LmspnError(
                            f"{self.path}: some samples are NaN or infinite. Export it again."
                        )
                    yield Chunk(start, samples)
                    start += len(samples) / rate

    def _frames(self, container: Any, warns: bool) -> Iterator[Any]:
        """Skips packets that are no sound, as players do: joined MP3s have tags in the middle."""
        good = bad = 0
        for packet in container.demux(audio=self.track):
            try:
                yield from packet.decode()
                good += bool(packet.size)
            except av.InvalidDataError:
                bad += 1
        if bad > good:
            raise LmspnError(f"{self.path}: most of its sound is damaged. Copy it again.")
        if bad and warns:
            log.warning("%s: skipped %d damaged packets of %d", self.path, bad, good + bad)


def _container_of(file: IO[bytes]) -> Any:
    """An open file and no protocols, so that neither a name nor a playlist leads elsewhere."""
    return av.open(file, "r", options={"protocol_whitelist": "none"}, **_TAGS)


def has_sound(path: PathLike) -> bool:
    try:
        return next(Sound(path, None).chunks(_SURVEY_RATE), None) is not None
    except (LmspnError, IndexError):  # the latter if it has no track
        return False


def _in_runs(frames: Iterator[Any], origin: float) -> Iterator[tuple[float, Any]]:
    """Each frame, after the start of its run of like frames with no gap.

    Where the timestamps go back, as in joined files, the clock goes on.
    """
    start = now = 0.0
    kind = None
    for frame in frames:
        stamp = now if frame.time is None else frame.time - origin
        if stamp > now + _GAP:
            start = now = stamp
        if kind != (kind := (frame.format.name, frame.layout.name, frame.rate)):
            start = now
        yield start, frame
        now += frame.samples / frame.rate


def sound_of(path: PathLike) -> Sound:
    """Reads all of a file, and so refuses a bad one."""
    copy = None
    if is_pipe(path):
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with open(path, "rb") as pipe:
            shutil.copyfileobj(pipe, copy)
    if not (tracks := Sound(path, copy).tracks()):
        raise LmspnError(f"{path}: it has no sound. Check the file.")
    surveys = [_surveyed(Sound(path, copy, track)) for track in tracks]
    chosen, *others = [sound for sound, is_audible in surveys if is_audible] or [surveys[0][0]]
    if others:
        log.warning(
            "%s: only audio track %d is decoded, not track %s. To decode another, extract it",
            path,
            chosen.track + 1,
            " or ".join(str(sound.track + 1) for sound in others),
        )
    return chosen


def _surveyed(sound: Sound) -> tuple[Sound, bool]:
    """(with its length and its mixes, whether anything can be heard in it)."""
    length, peaks, products, leads = 0, np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0))
    for _, samples in sound.chunks(_SURVEY_RATE, warns=True):
        length, count = length + len(samples), samples.shape[1]
        if count > len(peaks):
            more = (0, count - len(peaks))
            peaks, products, leads = (np.pad(sums, more) for sums in (peaks, products, leads))
        whole = samples[: len(samples) // _SURVEY_FRAME * _SURVEY_FRAME]
        energy = np.square(whole).reshape(-1, _SURVEY_FRAME, count).sum(1)[:, :, None]
        peaks[:count] = np.maximum(peaks[:count], np.abs(samples).max(0))
        products[:count, :count] += samples.T @ samples
        leads[:count, :count] += (energy * (energy > _APART * energy.swapaxes(1, 2))).sum(0)
    audible = np.flatnonzero(peaks > _SILENT)
    mixes = _mixes(audible, products, leads)
    seconds = length / _SURVEY_RATE * len(mixes)
    return replace(sound, seconds=seconds, mixes=mixes), len(audible) > 0


def _mixes(audible: Any, products: Floats, leads: Floats) -> tuple[tuple[str | None, Floats], ...]:
    """`leads[a, b]` is the energy of channel a at the times when b is far quieter."""
    energies, alone = products.diagonal(), np.eye(len(products))
    has_own_speech = (leads > _OWN_SHARE * energies[:, None]) | alone.astype(bool)
    if len(audible) > 1 and has_own_speech[np.ix_(audible, audible)].all():
        return tuple((str(channel + 1), alone[channel]) for channel in audible)
    if products.sum() < energies.sum() / 2:  # they cancel, so they hold one sound
        return ((None, alone[energies.argmax()]),)
    return ((None, np.ones(len(products)) / max(len(products), 1)),)
