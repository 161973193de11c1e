"""Keeps a run's outputs off its inputs, off protected files, and off another run's outputs.

`lmspn.files` shows each file that it lists or opens to `check_input`, so a reader needs no code
of its own. Outside `guarding`, no input is refused.
"""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from lmspn.errors import LmspnError
from lmspn.locking import locked

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class _Guard:
    outputs: dict[str, os.stat_result]  # the files that stood at their names when the run began
    places: set[str]  # their real paths
    resumable: bool
    inputs: set[tuple[int, int, int]] = field(default_factory=set)  # by `_identity`


_guard: ContextVar[_Guard | None] = ContextVar("guard", default=None)


def _status(path: PathLike, standard: TextIO) -> os.stat_result | None:
    """Of a regular file. `-` is the `standard` stream, which the shell may have led to one."""
    try:
        status = os.stat(standard.fileno() if path == "-" else path)
    except (OSError, ValueError, AttributeError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


@contextmanager
def guarding(
    outputs: Iterable[PathLike], resumable: bool = False, folders: bool = False
) -> Iterator[None]:
    """Checks that the outputs can be written, and holds them. A `resumable` run may open its own.

    Inside another `guarding`, that one's outputs are held already.
    """
    names, places = [os.fspath(output) for output in outputs], set()
    held = outer.places if (outer := _guard.get()) else set()
    for name in names:
        _check_writable(name, folders)
        place = os.path.realpath("/dev/stdout" if name == "-" else name)
        if place in places and place != os.devnull:
            raise LmspnError(f"{name}: two outputs lead to this file. Give each its own.")
        places.add(place)
    found = {name: status for name in ("-", *names) if (status := _status(name, sys.stdout))}
    with ExitStack() as stack:
        for name in filter(_is_file_name, names):
            if os.path.realpath(name) not in held:
                stack.enter_context(locked(name))
        stack.callback(_guard.reset, _guard.set(_Guard(found, places, resumable)))
        yield


def _is_file_name(name: str) -> bool:
    """Whether this is, or will be, a regular file: no stream, device or folder."""
    if name == "-" or name.endswith(os.sep) or descriptor_of(name) is not None:
        return False
    return os.path.isfile(name) or not os.path.exists(name)


def _check_writable(name: str, folders: bool) -> None:
    path = Path(name)
    if name != "-" and (path.is_dir() or name.endswith(os.sep)):
        if not folders:
            raise LmspnError(f"{name} is a folder. Give the output a file name.")
        path /= ".file"
    elif not _is_file_name(name):
        return
    check_output(path)
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise LmspnError(f"{name}: cannot write there: {error.strerror}.") from None


def descriptor_of(path: PathLike) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    for _ in range(40):  # the kernel's own limit on a chain of links
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _output_at(path: PathLike) -> tuple[str, os.stat_result] | None:
    if (guard := _guard.get()) and guard.outputs and (status := _status(path, sys.stdin)):
        for name, before in guard.outputs.items():
            if os.path.samestat(status, before):
                return name, before
    return None


def check_input(path: PathLike, opening: bool = False) -> None:
    guard = _guard.get()
    if not guard or (opening and guard.resumable):
        return
    if status := _status(path, sys.stdin):
        guard.inputs.add(_identity(status))
    if output := _output_at(path):
        name = "stdout" if output[0] == "-" else output[0]
        known_as = "" if str(path) == name else f", as {'stdin' if path == '-' else path}"
        raise LmspnError(f"{name} is also an input{known_as}. Give the output another name.")


def check_output(path: PathLike) -> None:
    """Asked again just before writing, as a name in a folder of outputs is chosen late."""
    guard, status = _guard.get(), _status(path, sys.stdout)
    # A rename would replace it all the same, and root passes every test but that of the mode.
    if status and not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise LmspnError(f"{path} is write-protected. Give another name, or run chmod u+w on it.")
    if guard and status and _identity(status) in guard.inputs:
        raise LmspnError(f"{path} is also an input. Give the output another name.")


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_dev, status.st_ino, status.st_mtime_ns  # a freed inode is used again


def is_new_output(path: PathLike) -> bool:
    """Whether this is an output that was still empty, as `> folder/out.txt` leaves it."""
    return (output := _output_at(path)) is not None and not output[1].st_size


def forget(output: PathLike) -> None:
    """Call before replacing a file, whose inode the system may then give to another."""
    if (guard := _guard.get()) and (found := _output_at(output)):
        del guard.outputs[found[0]]
