"""A container's clock, tracks and channels."""

import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from rescoring.decoders.audio_files import holds_audio
from tests.helpers import write

av = pytest.importorskip("av")
from rescoring.decoders.sound import segments  # noqa: E402
from rescoring.decoders.tracks import sound_of  # noqa: E402

RATE = 16000


def voice(seed, seconds=3):
    """Bursts of noise, a syllable long."""
    draw = np.random.default_rng(seed)
    loudness = np.repeat(draw.choice([0, 0.05, 0.2], 5 * seconds), RATE // 5)
    return loudness * draw.standard_normal(len(loudness))


def container(name, *tracks, default=None):
    """Each track maps a starting second to its channels."""
    with av.open(name, "w", "matroska") as file:
        layouts = [("mono", "stereo")[len(next(iter(t.values()))) - 1] for t in tracks]
        streams = [file.add_stream("pcm_s16le", rate=RATE, layout=layout) for layout in layouts]
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default
        for stream, layout, track in zip(streams, layouts, tracks, strict=True):
            for second, channels in track.items():
                samples = (np.stack(channels, 1) * 32767).astype("<i2").reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(samples, "s16", layout)
                frame.rate, frame.time_base = RATE, Fraction(1, RATE)
                frame.pts = round(second * RATE)
                file.mux(stream.encode(frame))
    return name


def heard(path):
    return list(segments(sound_of(path), RATE))


def is_like(segment, samples):
    return abs(np.corrcoef(segment.samples, samples)[0, 1]) > 0.9


def test_times_follow_the_timestamps():
    early, late = {0: [np.zeros(RATE)]}, {5: [voice(0)], 8.5: [voice(1)], 20: [voice(2)]}
    spans = [(s.start, len(s.samples) / RATE) for s in heard(container("a.mkv", early, late))]
    assert spans == [(5, 6.5), (20, 3)]


def test_the_default_track_is_used_unless_it_is_silent(caplog):
    one, two, silent = {0: [voice(0)]}, {0: [voice(1)]}, {0: [np.zeros(RATE)]}
    assert is_like(*heard(container("a.mkv", silent, two, default=0)), voice(1))
    assert not caplog.text
    assert is_like(*heard(container("b.mkv", one, two, default=1)), voice(1))
    assert "only audio track 2 is decoded, not track 1" in caplog.text


def test_two_speakers_channels_are_kept_apart():
    left, right = heard(container("a.mkv", {0: [voice(0), voice(1)]}))
    assert (left.channel, right.channel) == ("1", "2")
    assert is_like(left, voice(0)) and is_like(right, voice(1))


@pytest.mark.parametrize("gain", [1, -1, 0.02, 0])
def test_one_sound_in_two_channels_is_heard_once(gain):
    [segment] = heard(container("a.mkv", {0: [voice(0), gain * voice(0)]}))
    assert is_like(segment, voice(0)) and segment.samples.std() > 0.4 * voice(0).std()


def test_two_microphones_in_one_room_are_one_recording():
    near, far = voice(0), 0.3 * np.roll(voice(0), 40)
    channels = [near + 0.3 * np.roll(voice(1), 40), voice(1) + far]
    assert len(heard(container("a.mkv", {0: channels}))) == 1


def test_the_content_decides_what_is_audio():
    assert holds_audio(container("clip.unheard-of", {0: [voice(0)]}))
    assert not holds_audio(write("noise.bin", bytes(range(256)) * 50))
    assert not holds_audio(write("code.ts", "let a = 1;\n"))


def test_a_tag_that_is_not_utf8_does_no_harm():
    chunks = [
        b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16),
        b"LIST" + struct.pack("<I", 16) + b"INFOINAM" + struct.pack("<I", 4) + b"\xe9t\xe9\0",
        b"data" + struct.pack("<I", 2 * RATE) + bytes(2 * RATE),
    ]
    body = b"WAVE" + b"".join(chunks)
    Path("a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    assert sound_of("a.wav").seconds == 1
