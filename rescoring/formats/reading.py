"""What a format declares, and what it is given to read."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import (
    PathLike,
    as_text,
    files_in,
    is_content,
    is_packed,
    is_pipe,
    natural_order,
    numbered_lines,
    open_binary,
    suffix_of,
)
from rescoring.data.notes import Notes
from rescoring.data.utterance import Source, Utterance
from rescoring.formats import unread
from rescoring.formats.fields import Lines
from rescoring.formats.symbols import SymbolTable
from rescoring.formats.verbatim import Layout

HEAD_LINES = 1000

# An id may start with #, if it has a digit or a score follows it.
_COMMENT = re.compile(r"\s*($|;;|#(?![^\s=]*\d[^\s=]*(\s|$)|\S*\s+-?(\d+\.\d|inf\b)|\S+\s+-\d))")
_SPACED_COMMENT = re.compile(r"\s*($|;;|#+(\s|$))")
_LONE = re.compile(r"\s*[^\s{[]\S*\s*")

Placed = Iterable[tuple[PathLike, Utterance]]  # each with the file or folder that holds it


@dataclass
class File:
    path: PathLike
    stream: io.BufferedReader
    reading: "Reading"
    format: str = ""

    @cached_property
    def is_live(self) -> bool:
        """Whether its writer may be waiting for the answer to each record."""
        return is_pipe(self.path) and not is_packed(self.stream)

    @cached_property
    def source(self) -> Callable[..., Source]:
        """Makes a Source that says which format, and whether from a pipe."""
        return cache(partial(Source, format=self.format, is_live=self.is_live))

    def reject(self, error: LmspnError) -> None:
        """A bad record ends a file, which can be mended and run again, but not a stream."""
        if not self.is_live:
            raise error
        self.reading.notes.skip(str(error))

    @cached_property
    def first_bytes(self) -> bytes:
        return self.stream.peek(4096)

    @cached_property
    def _decoded(self) -> io.TextIOWrapper:
        return as_text(self.stream, self.path)

    @cached_property
    def _text(self) -> tuple[list[tuple[int, str]], Lines]:
        """The first lines, however many blank ones and comments precede them, and the rest."""
        # A pipe's further lines may wait for our answer. JSON needs none, and may skip some.
        arrived = 0 if self.first_bytes[:1] == b"{" else self.first_bytes.count(b"\n")
        head: list[tuple[int, str]] = []

        def on_bad_line(error: LmspnError) -> None:
            if not (head and head[0][1].startswith("{")):  # only there is a line a whole record
                raise error
            self.reject(error)

        rest = numbered_lines(self._decoded, self.path, on_bad_line)
        for number, line in rest:
            head.append((number, line))
            if not self.is_comment(line):
                break
        more = arrived - len(head) if self.is_live else HEAD_LINES
        # A lone key or title tells nothing, and no record ends with it.
        is_lone = bool(head) and _LONE.fullmatch(head[-1][1])
        return head + list(islice(rest, max(more, bool(is_lone)))), rest

    @property
    def lines(self) -> Lines:
        """All of them, with their line ends; to be read once."""
        return chain(*self._text)

    @cached_property
    def whole(self) -> str:
        """In place of `lines`."""
        return "".join(line for _, line in self.lines)

    def layout(self, header: str = "", suffix: str = "") -> Layout:
        """To be asked once all is read."""
        ends, encoding = self._decoded.newlines or (), self._decoded.encoding
        suffixes = frozenset({suffix_of(self.path), suffix} - {""})
        line_end = "\r\n" if "\r\n" in ends else "\n"
        return Layout(self.format, suffixes, header, line_end, has_mark=encoding != "utf-8")

    def place_of(self, offset: int) -> str:
        """Its name and line, for a place in `whole`."""
        return ":".join([str(self.path), str(self.whole.count("\n", 0, offset) + 1)])

    @property
    def data_spans(self) -> Iterator[tuple[int, int]]:
        """Where in `whole` the lines lie that are neither blank nor comments."""
        return (m.span() for m in re.finditer(".+", self.whole) if not self.is_comment(m[0]))

    @cached_property
    def head(self) -> list[str]:
        return [line for _, line in self._text[0]]

    @cached_property
    def content(self) -> list[str]:
        """The head without blank lines and comments. `Format.fits` may count on one line."""
        return [line for line in self.head if not self.is_comment(line)]

    @property
    def first_line(self) -> str:
        return next(iter(self.content), "")

    @cached_property
    def rows(self) -> list[list[str]]:
        return [line.split() for line in self.content]

    @property
    def data_lines(self) -> Lines:
        """`lines` without blank ones and comments."""
        return (pair for pair in self.lines if not self.is_comment(pair[1]))

    def is_comment(self, line: str) -> bool:
        """Among transcripts, where no score can show that `#a` is an id, a comment has a space."""
        formats = {self.reading.format, self.format}
        is_text = self.reading.expects_text or formats & {"text", "prose"}
        return bool((_SPACED_COMMENT if is_text else _COMMENT).match(line))

    def has_suffix(self, suffix: str) -> bool:
        return suffix in Path(str(self.path).lower()).suffixes


@dataclass(frozen=True)
class Format:
    name: str  # for --format
    read: Callable[[File], Iterable[Utterance]]
    fits: Callable[[File], object] = lambda _: False  # asked of text, in the table's order
    is_signed: Callable[[bytes], object] = lambda _: False  # by first bytes that leave no doubt
    read_folder: Callable[[Path, "Reading"], Placed | None] = lambda *_: None  # None: not its own
    announces_itself: bool = False  # as only reading shows which kind it is


@dataclass(frozen=True)
class Reading:
    """One run's formats and options."""

    formats: Sequence[Format]
    format: str | None  # as the user gave it
    symbols: SymbolTable | None
    manifest: PathLike | None
    frame_shift: float  # seconds
    expects_text: bool = False  # so transcripts are preferred to what they may look like
    wants_references: bool = False  # of a file that holds results too
    notes: Notes = field(default_factory=Notes)

    def announce(self, format: str) -> None:
        """Where text is expected, its format is routine."""
        self.notes.say(f"reading {format}", is_routine=self.expects_text or self.wants_references)

    def folder(self, folder: Path) -> Placed:
        for format in self.formats:
            if (placed := format.read_folder(folder, self)) is not None:
                return placed
        if not (files := files_of(folder)):
            raise LmspnError(
                f"{folder}: no lists or lattices here. Give the folder that holds them."
            )
        for inner in sorted(p for p in folder.iterdir() if p.is_dir() and is_content(p)):
            if any(inner.iterdir()):
                self.notes.skip(f"{inner} is not read. Give it as an input too, or move it.")
        return self.files(files)

    def files(self, paths: Sequence[PathLike]) -> Iterator[tuple[PathLike, Utterance]]:
        for path in files_in(paths):
            with open_binary(path) as stream:
                file = File(path, stream, self)
                if (format := self._format_of(file)) is None:
                    self.notes.skip(f"{path}: the file is empty. Write it again, or remove it.")
                    continue
                if not format.announces_itself:
                    self.announce(f"format {format.name}")
                file.format = format.name
                for utterance in format.read(file):
                    if not utterance.source.format:
                        source = replace(utterance.source, format=format.name, is_live=file.is_live)
                        utterance = replace(utterance, source=source)
                    yield path, utterance

    def _format_of(self, file: File) -> Format | None:
        if signed := next((f for f in self.formats if f.is_signed(file.first_bytes)), None):
            return signed
        unread.refuse_binary(file.first_bytes, file.path)
        if self.format:
            return next(format for format in self.formats if format.name == self.format)
        if not file.content:
            return None
        unread.refuse_text("".join(file.head), file.path)
        return next(format for format in self.formats if format.fits(file))


def files_of(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir(), key=natural_order)
    return [path for path in paths if not path.is_dir() and is_content(path)]
