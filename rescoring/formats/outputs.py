"""Chooses the output's format, refuses what it cannot hold, and writes results as they come."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from lmspn import overwriting
from lmspn.errors import LmspnError
from lmspn.files import PathLike, suffix_of, write_atomically
from rescoring.data.notes import Notes
from rescoring.data.recordings import AUDIO_SUFFIXES, recording_of
from rescoring.data.results import Rescored
from rescoring.data.utterance import FirstPass, Lattice, NBest, Utterance
from rescoring.decoders.audio_files import holds_audio, recordings
from rescoring.formats.chosen import chosen_words, has_times, has_word_times
from rescoring.formats.document import Document
from rescoring.formats.symbols import SymbolTable
from rescoring.formats.verbatim import Layout, Verbatim
from rescoring.formats.writers import LATTICE_NBEST, WRITERS, Options, Writer, is_cue

__all__ = ["FORMATS", "LATTICE_NBEST", "Output", "chosen_words", "writing"]

FORMATS = tuple(WRITERS)

_UNSAFE_IN_NAMES = re.compile(r'^\.|[/\\:*?"<>|\0-\x1f]')
# Other programs would expect their own format under these. A suffix of the user's own is free.
_UNWRITABLE = re.compile(
    "ass|cha|[ct]sv|dfxp|docx?|eaf|epub|html?|itt|json3?|lrc|md|mlf|np[yz]|od[st]|parquet|pdf|pkl"
    "|pptx|pt|rtf|rttm|sbv|scc|smi|ssa|stl|sub|tar|tex|textgrid|trs|ttml|xlsx?|xml|ya?ml|zip"
    f"|{AUDIO_SUFFIXES}"
)


def _layout_of(utterance: Utterance) -> Layout | None:
    return utterance.markup.layout if isinstance(utterance.markup, Verbatim) else None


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
        self._documents: dict[str, Document] = {}  # by the name of their file
        self._first: Layout | None = None  # of the files that are written back
        self._recordings: dict[str, str] = {}  # by that name in one case
        self._suffix = "" if _names_a_folder(self._path) else suffix_of(self._path)
        self._is_chosen = bool(format)
        wants_lists = options.nbest and not options.mbr
        by_suffix = self._suffix in WRITERS and WRITERS[self._suffix].has_suffix
        self.format = format or (self._suffix if by_suffix else "nbest" if wants_lists else None)
        self.format = self.format or ("text" if audio else None)
        if self.format:
            self._check_format()
            self._check_suffix()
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
        if self._is_folder and not (self._writer.is_of_one_recording or self.format == "prose"):
            raise LmspnError(
                f"{self._path} is a folder. Give the output a file name, or give "
                "--output-format srt, vtt or prose."
            )

    def _check_suffix(self) -> None:
        """Of a format that the user did not name."""
        if not self._is_chosen and _UNWRITABLE.fullmatch(self._suffix):
            known = (f".{name}" for name, writer in WRITERS.items() if writer.has_suffix)
            raise LmspnError(
                f"{self._path}: .{self._suffix} cannot be written from this input. End the name in "
                f"{', '.join(known)} or .txt, or give --output-format."
            )

    def _name_for(self, recording: str) -> str:
        """The name of the file that will hold a recording. Refuses it if there can be none."""
        if not (self._writer.is_of_one_recording or self._is_folder):
            return self._path
        name = self._path
        if self._is_folder:
            stem = _UNSAFE_IN_NAMES.sub(lambda match: f"%{ord(match[0]):02X}", recording)
            name = os.path.join(name, f"{stem}.{self.format if self._writer.has_suffix else 'txt'}")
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
        if self.format == "table" or (self.format == "prose" and not self._is_chosen):
            self._check_alike(utterance)
        if self._writer.parts and not has_word_times(utterance) and _has_words(utterance):
            if not has_times(utterance):
                remedy = "audio or an input with times"
                if utterance.source.first_pass is FirstPass.CTC:
                    remedy = "the seconds in a frame, as --frame-shift 0.02 for wav2vec2"
                raise LmspnError(
                    f"{utterance.id}: the input has no word times, which {self.format} needs. "
                    f"Give {remedy}, or use --output-format text."
                )
            is_whole = is_cue(utterance.markup) and self._writer.is_of_one_recording
            if not (is_whole or self.format == "stm"):
                self._notes.say("the input has no word times, so words share their segment's")
        if self._writer.parts and isinstance(utterance, Lattice) and utterance.alignments:
            self._notes.warn(
                "Kaldi lattices have no word times of their own: these are arc times, right only "
                "after lattice-align-words and with the model's --frame-shift",
                utterance.id,
            )
        return self._name_for(recording_of(utterance))

    def _default(self, utterance: Utterance) -> str:
        """A transcript comes back as it came, unless the output's name asks for plain text."""
        layout = _layout_of(utterance)
        if layout and self._suffix in layout.suffixes:
            return layout.format
        self._check_suffix()
        is_nameless = self._is_a_stream or _names_a_folder(self._path)
        if layout and (is_nameless or layout.format == "prose"):
            return layout.format
        is_list = isinstance(utterance, NBest) and not utterance.source.is_transcript
        return "nbest" if is_list and not self._options.mbr else "text"

    def _check_alike(self, utterance: Utterance) -> None:
        """Another kind of input would lose its ids, or have no row to be written in."""
        layout = _layout_of(utterance)
        first = self._first = self._first or layout
        if not (layout and first and (layout.format, layout.header) == (self.format, first.header)):
            raise LmspnError(
                f"{utterance.id}: the inputs are not all {self.format} of one layout, so they "
                "cannot be written back together. Give --format, or --output-format text or jsonl."
            )

    def _document(self, name: str) -> Document:
        if name not in self._documents:
            self._documents[name] = Document(self.format or "text", self._options)
        return self._documents[name]

    def write(self, result: Rescored) -> None:
        name = self._check(result.input)
        document = self._document(name)
        document.add(result)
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
            self._document(self._path).finish(self._opened(), self._is_a_stream)
            return
        for name in self._documents:
            overwriting.check_output(name)
        for name, document in self._documents.items():
            with write_atomically(name) as file:
                document.finish(file)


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
