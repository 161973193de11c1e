"""Reading and writing files: gzip, `-`, and output that is whole or absent."""

import gzip
import io
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from lmspn.errors import LmspnError

PathLike = str | os.PathLike[str]

MAX_LINE_CHARACTERS = 1 << 26


def is_gzip(stream: io.BufferedReader) -> bool:
    return stream.peek(2)[:2] == b"\x1f\x8b"


@contextmanager
def open_binary(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a file or `-`, unzipping it if its content is gzip."""
    with ExitStack() as stack:
        try:
            source = sys.stdin.fileno() if path == "-" else path
            stream = stack.enter_context(open(source, "rb", closefd=path != "-"))
        except OSError as error:
            raise LmspnError(f"{path}: {error.strerror}. Check the path.") from None
        try:
            yield io.BufferedReader(gzip.GzipFile(fileobj=stream)) if is_gzip(stream) else stream
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise LmspnError(f"{path}: the gzip data is cut or damaged. Copy it again.") from None


def decode_lines(stream: IO[bytes], name: PathLike) -> Iterator[tuple[int, str]]:
    """Yield (line number, line without its ending)."""
    with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) == MAX_LINE_CHARACTERS:
                    raise LmspnError(
                        f"{name}:{number}: the line exceeds {MAX_LINE_CHARACTERS:,} characters. "
                        "Split it."
                    )
                yield number, line.rstrip("\n")
        except UnicodeError:
            raise LmspnError(f"{name}: not UTF-8 text. Unpack it or save it as UTF-8.") from None


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    with open_binary(path) as stream:
        yield from decode_lines(stream, path)


@contextmanager
def write_atomically(path: PathLike) -> Iterator[IO[bytes]]:
    """Write to `-` or to a file that appears only once complete. `.gz` names are gzipped."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if Path(path).exists() and not Path(path).is_file():
        with open(path, "wb") as device:  # a pipe or /dev/null must not be renamed over
            yield device
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = open(partial, "wb")  # noqa: SIM115
    except OSError as error:
        raise LmspnError(f"{path}: cannot write there: {error.strerror}.") from None
    try:
        with file:
            if target.suffix == ".gz":
                with gzip.GzipFile("", "wb", 3, file, mtime=0) as zipped:
                    yield cast(IO[bytes], zipped)
            else:
                yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
