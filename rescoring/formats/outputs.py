"""Chooses the output's format, refuses what it cannot hold, and writes results as they come."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import IO

from lmspn import overwriting
from lmspn.errors import LmspnError
from lmspn.files import PathLike, write_atomically
from rescoring.data.notes import Notes
from rescoring.data.recordings import recording_of
from rescoring.data.results import Rescored
from rescoring.data.utterance import FirstPass, Lattice, NBest, Utterance
from rescoring.decoders.audio_files import holds_audio, recordings
from rescoring.formats.chosen import chosen_words, has_times, has_word_times
from rescoring.formats.symbols import SymbolTable
from rescoring.formats.writers import LATTICE_NBEST, WRITERS, Options, Part, Writer, cue_of

__all__ = ["FORMATS", "LATTICE_NBEST", "Output", "chosen_words", "writing"]

FORMATS = tuple(WRITERS)

_UNSAFE_IN_NAMES = re.compile(r'^\.|[/\\:*?"<>|\0-\x1f]')


class _Document:
    """One file's content. Parts wait for the last result, as they are sorted."""

    def __init__(self) -> None:
        self._ready: list[bytes] = []
        self._header, self._numbers = "", count(1)
        self._parts: list[Part] = []

    def add(self, writer: Writer, result: Rescored, options: Options) -> None:
        if (header := writer.header(result)) != self._header:
            self._header = header
            self._ready.append(header.encode())
        if writer.parts:
            self._parts += writer.parts(result, options)
        if writer.chunk:
            chunk = writer.chunk(result, options)
            self._ready.append(chunk.encode() if isinstance(chunk, str) else chunk)

    def write(self, file: IO[bytes], with_parts: bool) -> None:
        file.write(b"".join(self._ready))
        self._ready.clear()
        if with_parts:
            for _, text, is_numbered in sorted(self._parts, key=attrgetter("key")):
                file.write((f"{next(self._numbers)}\n{text}" if is_numbered else text).encode())
            self._parts.clear()


class Output:
    """Made by `writing`. `format` is None until the first utterance, if that has to decide."""

    def __init__(
        self,
        path: PathLike,
        format: str | None,
        options: Options,
        audio: list[PathLike],
        stack: ExitStack,
    ):
        self._path, self._options, self._stack = os.fspath(path), options, stack
        self._notes = Notes()
        self._file: IO[bytes] | None = None
        self._documents = defaultdict[str, _Document](_Document)  # by the name of their file
        self._recordings: dict[str, str] = {}  # by that name in one case
        wants_lists = options.nbest and not options.mbr
        self.format = format or _by_suffix(self._path) or ("nbest" if wants_lists else None)
        self.format = self.format or ("text" if audio else None)
        if self.format:
            self._check_format()
        if self._writer.is_of_one_recording:  # refused now, not after the long work of decoding
            for recording in recordings(audio):
                self._name_for(recording)

    @property
    def _writer(self) -> Writer:
        return WRITERS[self.format or "text"]

    @cached_property
    def _is_a_stream(self) -> bool:
        return self._path == "-" or (os.path.exists(self._path) and not os.path.isfile(self._path))

    @cached_property
    def _is_folder(self) -> bool:
        path = Path(self._path)
        is_new = self._path != "-" and not path.suffix and not path.exists()
        return _names_a_folder(self._path) or (self._writer.is_of_one_recording and is_new)

    def _check_format(self) -> None:
        if self.format not in WRITERS:
            raise LmspnError(f"unknown format {self.format!r}. Give one of {', '.join(WRITERS)}.")
        if self._options.mbr and not self._writer.is_transcript:
            names = ", ".join(name for name, writer in WRITERS.items() if writer.is_transcript)
            raise LmspnError(f"--mbr gives one transcript: use --output-format {names}.")
        if self._is_folder and not self._writer.is_of_one_recording:
            raise LmspnError(
                f"{self._path} is a folder. Give the output a file name, or give "
                "--output-format srt or vtt."
            )

    def _name_for(self, recording: str) -> str:
        """The name of the file that will hold a recording. Refuses it if there can be none."""
        if not self._writer.is_of_one_recording:
            return self._path
        name = self._path
        if self._is_folder:
            stem = _UNSAFE_IN_NAMES.sub(lambda match: f"%{ord(match[0]):02X}", recording)
            name = os.path.join(name, f"{stem}.{self.format}")
        if (other := self._recordings.setdefault(name.casefold(), recording)) == recording:
            return name
        if self._is_folder:
            raise LmspnError(f"{other} and {recording} would share {name}. Rename one.")
        raise LmspnError(
            f"a file of subtitles holds one recording, but the input has {other} and {recording}. "
            f"Give -o FOLDER/ --output-format {self.format}."
        )

    def checked(self, utterances: Iterable[Utterance]) -> Iterator[Utterance]:
        """Refuses what cannot be written as soon as it is read, before it is scored."""
        for utterance in utterances:
            self._check(utterance)
            yield utterance

    def _check(self, utterance: Utterance) -> str:
        if not self.format:
            self.format = self._default(utterance)
            self._check_format()
        if self._writer.parts and not has_word_times(utterance) and _has_words(utterance):
            if not has_times(utterance):
                remedy = "audio or an input with times"
                if utterance.source.first_pass is FirstPass.CTC:
                    remedy = "the seconds in a frame, as --frame-shift 0.02 for wav2vec2"
                raise LmspnError(
                    f"{utterance.id}: the input has no word times, which {self.format} needs. "
                    f"Give {remedy}, or use --output-format text."
                )
            if not (cue_of(utterance) and self._writer.is_of_one_recording):
                self._notes.say("the input has no word times, so words share their segment's")
        if self._writer.parts and isinstance(utterance, Lattice) and utterance.alignments:
            self._notes.warn(
                "Kaldi lattices have no word times of their own: these are arc times, right only "
                "after lattice-align-words and with the model's --frame-shift",
                utterance.id,
            )
        return self._name_for(recording_of(utterance))

    def _default(self, utterance: Utterance) -> str:
        if (cue := cue_of(utterance)) and (self._path == "-" or _names_a_folder(self._path)):
            return cue.kind.name
        is_list = isinstance(utterance, NBest) and not utterance.source.is_transcript
        return "nbest" if is_list and not self._options.mbr else "text"

    def write(self, result: Rescored) -> None:
        name = self._check(result.input)
        document = self._documents[name]
        document.add(self._writer, result, self._options)
        if name == self._path:
            is_awaited = result.input.source.is_live and self._is_a_stream
            document.write(self._opened(), with_parts=is_awaited)
            if is_awaited:
                self._opened().flush()

    def _opened(self) -> IO[bytes]:
        self._file = self._file or self._stack.enter_context(write_atomically(self._path))
        return self._file

    def finish(self) -> None:
        if not self._is_folder:
            self._documents[self._path].write(self._opened(), with_parts=True)
            return
        for name in self._documents:
            overwriting.check_output(name)
        for name, document in self._documents.items():
            with write_atomically(name) as file:
                document.write(file, with_parts=True)


def _by_suffix(path: str) -> str | None:
    suffixes = [s[1:] for s in Path(path.lower()).suffixes if s not in (".gz", ".bz2", ".xz")]
    return next((s for s in suffixes[-1:] if s in WRITERS and WRITERS[s].has_suffix), None)


def _names_a_folder(path: str) -> bool:
    return path != "-" and (path.endswith(("/", os.sep)) or os.path.isdir(path))


def _has_words(utterance: Utterance) -> bool:
    return any(utterance.hypotheses if isinstance(utterance, NBest) else utterance.words)


@contextmanager
def writing(
    path: PathLike = "-",
    format: str | None = None,
    *,
    mbr: bool = False,
    nbest: int | None = None,
    symbols: SymbolTable | None = None,
    inputs: Sequence[PathLike] = (),
) -> Iterator[Output]:
    """Files appear only once they are complete. Subtitles may go to a folder, as RECORDING.srt.

    With no `format`, the path's suffix chooses it, or else the kind of input.
    """
    with ExitStack() as stack:
        audio = list(filter(holds_audio, inputs))
        output = Output(path, format, Options(mbr, nbest, symbols), audio, stack)
        yield output
        output.finish()
