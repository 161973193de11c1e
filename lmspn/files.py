"""Reading and writing files: folders, compression, encodings, `-`, and output whole or absent."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import os
import re
import shutil
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from lmspn import overwriting
from lmspn.errors import LmspnError

PathLike = str | os.PathLike[str]

MAX_LINE_CHARACTERS = 1 << 26
MAX_WHOLE_BYTES = 1 << 28  # of a file that cannot be read bit by bit
HEAD_BYTES = 1 << 20  # that show a file's encoding

_MAX_DAMAGED_LINES = 3  # with more, the file mixes encodings
_DAMAGE = "\udc80"  # unlike U+FFFD, no text holds it

codecs.register_error("mark_damage", lambda error: (_DAMAGE, cast(UnicodeDecodeError, error).end))

log = logging.getLogger(__name__)


class _Codec(NamedTuple):
    name: str
    magic: re.Pattern[bytes]
    reader: Callable[[IO[bytes]], Any]
    writer: Callable[[IO[bytes]], Any]


_CODECS = {
    ".gz": _Codec(
        "gzip", re.compile(b"\x1f\x8b"), gzip.open, lambda f: gzip.GzipFile("", "wb", 3, f, mtime=0)
    ),
    ".bz2": _Codec(
        "bzip2", re.compile(rb"BZh\d(1AY&SY|\x17rE8P)"), bz2.open, partial(bz2.open, mode="wb")
    ),
    ".xz": _Codec(
        "xz", re.compile(b"\xfd7zXZ\0"), lzma.open, partial(lzma.open, mode="wb", preset=1)
    ),
}


def natural_order(path: PathLike) -> list[int | str]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def suffix_of(path: PathLike) -> str:
    """In lower case, without its dot, and before any of compression."""
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", str(path).lower())).suffix[1:]


def files_in(paths: Iterable[PathLike]) -> list[PathLike]:
    """Files and `-` as given, and every file under each folder but the hidden ones."""
    files: list[PathLike] = []
    for path in paths:
        if path == "-" or not Path(path).is_dir():
            files.append(path)
        elif found := list(_files_under(Path(path), ())):
            files += found
        else:
            raise LmspnError(f"{path}: the folder has no files. Check the path.")
    for path in files:
        overwriting.check_input(path)
    return files


def is_content(path: Path) -> bool:
    """Whether an entry of an input folder is to be read."""
    return not (path.name.startswith(".") or overwriting.is_new_output(path))


def _files_under(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    if folder.resolve() in parents:  # a link that leads back up
        return
    for path in sorted(folder.iterdir(), key=natural_order):
        if not is_content(path):
            continue
        if path.is_dir():
            yield from _files_under(path, (*parents, folder.resolve()))
        else:
            yield path


@contextmanager
def open_binary(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a file or `-`, unpacking it if its content is gzip, bzip2 or xz."""
    overwriting.check_input(path, opening=True)
    with ExitStack() as stack:
        try:
            source = sys.stdin.fileno() if path == "-" else path
            stream = stack.enter_context(open(source, "rb", closefd=path != "-"))
        except OSError as error:
            raise LmspnError(f"{path}: {error.strerror}. Check the path.") from None
        head = stream.peek(10)
        codec = next((codec for codec in _CODECS.values() if codec.magic.match(head)), None)
        if codec is None:
            yield stream
            return
        try:
            yield io.BufferedReader(codec.reader(stream))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if getattr(error, "errno", None):  # the system's fault, not the data's
                raise
            raise LmspnError(
                f"{path}: the {codec.name} data is cut or damaged. Copy it again."
            ) from None


def is_pipe(path: PathLike) -> bool:
    """Whether this input arrives bit by bit, so that its writer may be waiting for an answer."""
    try:
        mode = os.stat(sys.stdin.fileno() if path == "-" else path).st_mode
    except (OSError, ValueError):
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def is_packed(stream: io.BufferedReader) -> bool:
    """Whether `open_binary` is unpacking this stream."""
    return not isinstance(stream.raw, io.FileIO)


def encoding_of(head: bytes) -> str | None:
    """Of a file that starts so; None if it is not text."""
    head = head.replace(b"\x1b[", b"")  # a terminal's colours look like binary data
    text = head.decode(errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    # chardet rules UTF-8 out for one bad byte, however many good ones there are.
    if 2 * text.count("\ufffd") <= beyond_ascii and not re.search(b"[\0\x1b]", head):
        return "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(head, encoding_era=era, max_bytes=HEAD_BYTES)["encoding"]


def as_text(
    stream: io.BufferedReader, name: PathLike, errors: str = "mark_damage"
) -> io.TextIOWrapper:
    """In any common encoding. A pipe is judged by what has arrived."""
    if stream.seekable():
        stream = io.BufferedReader(stream, HEAD_BYTES)  # type: ignore[type-var,assignment]
    encoding = encoding_of(stream.peek()) or "utf-8"  # whose reader names the first bad line
    if not encoding.lower().startswith(("utf", "ascii")):
        log.info("%s is not UTF-8, so it is read as %s", name, encoding)
    return io.TextIOWrapper(stream, encoding, errors)


def numbered_lines(
    text: IO[str], name: PathLike, on_bad_line: Callable[[LmspnError], None] | None = None
) -> Iterator[tuple[int, str]]:
    """Yield (line number, line with its end). A bad line raises, or goes to `on_bad_line`."""
    damaged = 0
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise LmspnError(
                f"{name}:{number}: the line exceeds {MAX_LINE_CHARACTERS:,} characters. Split it."
            )
        is_damaged = _DAMAGE in line
        damaged += is_damaged
        if "\0" in line or (is_damaged and damaged > _MAX_DAMAGED_LINES):
            problem = "binary data, or text in mixed encodings. Save it as UTF-8 text."
            error = LmspnError(f"{name}:{number}: {problem}")
            if not on_bad_line:
                raise error
            on_bad_line(error)
            continue
        if is_damaged:
            log.warning("%s:%d: a damaged character is read as U+FFFD", name, number)
            line = line.replace(_DAMAGE, "\ufffd")
        yield number, line.replace("\ufeff", "")  # `cat` leaves byte order marks in mid-file


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield (line number, line without its end)."""
    with open_binary(path) as stream, as_text(stream, path) as text:
        for number, line in numbered_lines(text, path):
            yield number, line.rstrip("\n")


def read_bytes(path: PathLike, limit: int = MAX_WHOLE_BYTES) -> bytes:
    with open_binary(path) as stream:
        if len(content := stream.read(limit + 1)) > limit:
            raise LmspnError(f"{path}: it may have at most {limit >> 20} MB. Shorten it.")
    return content


def read_text(path: PathLike) -> str:
    text = as_text(io.BufferedReader(io.BytesIO(read_bytes(path))), path)
    return "".join(line for _, line in numbered_lines(text, path))


@contextmanager
def write_atomically(path: PathLike) -> Iterator[IO[bytes]]:
    """Write to `-` or to a file that appears only once complete. Its suffix may compress it."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    # A pipe or /dev/null must not be renamed over, and `>> file` must not be opened anew.
    descriptor = overwriting.descriptor_of(path)
    if descriptor is not None or (Path(path).exists() and not Path(path).is_file()):
        with open(path if descriptor is None else os.dup(descriptor), "wb") as device:
            yield device
        return
    overwriting.check_output(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = open(draft, "wb")  # noqa: SIM115
    except OSError as error:
        raise LmspnError(f"{path}: cannot write there: {error.strerror}.") from None
    try:
        with file:
            if codec := _CODECS.get(target.suffix):
                with codec.writer(file) as packed:
                    yield packed
            else:
                yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        overwriting.forget(target)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
