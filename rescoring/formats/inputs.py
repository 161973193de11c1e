"""The table of formats, and the stream of utterances from some inputs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from lmspn.errors import LmspnError, skip
from lmspn.files import PathLike
from rescoring.data.utterance import Lattice, NBest, Utterance
from rescoring.decoders.audio_files import holds_audio
from rescoring.decoders.ctc.arrays import holds_arrays
from rescoring.decoders.decoder import Decoder
from rescoring.formats import (
    ctm,
    espnet,
    htk_labels,
    nemo,
    plain,
    prose,
    srilm,
    stm,
    subtitles,
    tables,
    toolkits,
    transcripts,
)
from rescoring.formats.fields import TOTALS, parse_score, transcript
from rescoring.formats.json import lists as json_lists
from rescoring.formats.kaldi import inputs as kaldi
from rescoring.formats.reading import Placed, Reading
from rescoring.formats.slf import reading as slf
from rescoring.formats.symbols import SymbolTable

# The first that fits takes a file or folder, so the least particular come last.
_TABLE = (
    espnet.FORMAT,
    subtitles.VTT,
    subtitles.SRT,
    *json_lists.FORMATS,
    toolkits.WENET,
    toolkits.ICEFALL,
    slf.FORMAT,
    srilm.FORMAT,
    kaldi.NBEST,
    nemo.FORMAT,
    kaldi.ARCHIVE,
    htk_labels.FORMAT,
    ctm.FORMAT,
    stm.FORMAT,
    transcripts.TRN,
    kaldi.SCP,
    tables.WITH_HEADER,
    prose.PLAINLY,
    tables.BARE,
    transcripts.TEXT,
    prose.PERHAPS,
    plain.TWO_SCORES,
    plain.TOTAL,
)
FORMATS = tuple(sorted({"audio", *(format.name for format in _TABLE)}))

Hypotheses = str | Iterable[tuple[str, float]]
Utterances = PathLike | Mapping[str, Hypotheses] | Iterable[Utterance]

_KALDI_FRAME = 0.01  # seconds
_NO_IDS = " For lines with no ids, lmspn-wer has --no-ids."
_RSPECIFIER = re.compile(r"(?:\w+,)*(ark|scp)(?:,\w+)*:(.*)", re.DOTALL)


class NothingReadError(LmspnError):
    """The input is empty, or all of it was skipped."""


def read(
    *inputs: PathLike,
    format: str | None = None,
    words: PathLike | SymbolTable | None = None,
    manifest: PathLike | None = None,
    frame_shift: float | None = None,
    expects_text: bool = False,
    references: bool = False,
    decoder: Decoder | None = None,
) -> Iterator[Utterance]:
    """The lists and lattices in some files, folders or `-`.

    `words` is Kaldi's symbol table, `manifest` NeMo's, and `frame_shift` the seconds in a frame
    of posteriors, or of a Kaldi alignment. With `expects_text`, a file that could be `id words` is
    read as that. With `references`, one that holds both results and references gives the
    references. Audio and posteriors are decoded by `decoder`.
    """
    if format not in (None, *FORMATS):
        raise LmspnError(f"unknown format {format!r}. The formats are {', '.join(FORMATS)}.")
    symbols = words if words is None or isinstance(words, SymbolTable) else SymbolTable(words)
    reading = Reading(
        _TABLE, format, symbols, manifest, frame_shift or _KALDI_FRAME, expects_text, references
    )
    may_be_audio = not (format or expects_text or references)
    arrays = [path for path in inputs if may_be_audio and holds_arrays(path)]
    rest = [path for path in inputs if path not in arrays]
    sounds = [path for path in rest if format == "audio" or (may_be_audio and holds_audio(path))]
    others = (pair for path in rest if path not in sounds for pair in _placed(path, reading))
    seen: set[str] = set()
    for name, utterance in chain(
        others, _decoded(sounds, arrays, decoder or Decoder(), frame_shift)
    ):
        if utterance.id not in seen:
            seen.add(utterance.id)
            yield utterance
            continue
        problem = (
            f"{name}: utterance {utterance.id} appears twice, or its lines are not adjacent. Give "
            f"each id once, its lines together.{_NO_IDS if expects_text else ''}"
        )
        if not utterance.source.is_live:
            raise LmspnError(problem)
        skip(problem)
    if not seen and not (sounds and decoder and decoder.share.step):  # a shard may have no file
        empty = f"{', '.join(map(str, inputs))}: the input is empty."
        raise NothingReadError(
            f"no utterances could be read: {reading.notes.last_skipped or empty}"
        )


def _decoded(
    sounds: list[PathLike], arrays: list[PathLike], decoder: Decoder, frame_shift: float | None
) -> Placed:
    """All at once, as their ids must differ."""
    for utterance, _ in decoder.decode(sounds) if sounds else ():
        yield str(utterance.place.audio), utterance
    for utterance, _ in decoder.decode_arrays(arrays, frame_shift) if arrays else ():
        yield ", ".join(map(str, arrays[:3])), utterance


def utterances_of(
    given: Utterances, expects_text: bool = False, decoder: Decoder | None = None
) -> Iterator[Utterance]:
    """From a path, `{id: text}`, `{id: [(text, score), ...]}`, or what `read` gives."""
    if isinstance(given, str | os.PathLike):
        return read(given, expects_text=expects_text, decoder=decoder)
    if isinstance(given, Mapping):
        return (list_of(str(id), hypotheses) for id, hypotheses in given.items())
    return map(_checked, given if isinstance(given, Iterable) else [given])


def _checked(utterance: object) -> Utterance:
    if not isinstance(utterance, NBest | Lattice):
        raise LmspnError(
            f"{utterance!r:.40} is no utterance. Give {{id: text}}, {{id: [(text, score), ...]}}, "
            "a path, or what rescoring.read gives."
        )
    return utterance


def list_of(id: str, hypotheses: Hypotheses) -> NBest:
    """From one text, or from (text, total score) pairs. No pairs are silence."""
    if isinstance(hypotheses, str):
        return transcript(id, hypotheses.split())
    where = f"utterance {id}: " if id else ""
    try:
        pairs = list(hypotheses)
        if any(isinstance(pair, (str, dict)) for pair in pairs):
            raise TypeError
        rows = [
            (str.split(text), parse_score(score, where + text), 0.0)
            for text, score in pairs or [("", 0.0)]
        ]
    except (TypeError, ValueError):
        raise LmspnError(
            f"{where}give one text, or (text, score) pairs: a string and a number."
        ) from None
    return NBest.of(id, TOTALS, rows)


def _placed(path: PathLike, reading: Reading) -> Placed:
    if not Path(path).exists() and (specifier := _RSPECIFIER.fullmatch(str(path))):
        path = specifier[2].strip()
    if not Path(path).exists() and str(path).endswith("|"):
        raise LmspnError(f"{path}: lmspn runs no commands. Give the file, or pipe into `-`.")
    is_folder = path != "-" and Path(path).is_dir()
    return reading.folder(Path(path)) if is_folder else reading.files([path])
