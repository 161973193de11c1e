"""Finds the recordings among some paths, and gives each an id."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in, is_content
from rescoring.data.recordings import AUDIO_SUFFIXES, clean_id

_HEAD_BYTES = 4096
# Packed files, arrays, Kaldi's archives and UTF-16, which are inputs of other kinds.
_OURS = re.compile(
    rb"\x1f\x8b|BZh|\xfd7zXZ|PK\x03|\x93NUMPY|(\S+ )?(\xd6\xfd\xb2\x7e|\0B)|\xff\xfe|\xfe\xff"
)

log = logging.getLogger(__name__)


def _is_audio(path: Path) -> bool:
    """With such a suffix it is meant to be. Of other binary files, FFmpeg is the judge."""
    if path.suffix[1:].lower() in AUDIO_SUFFIXES.split("|"):
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        if b"\0" not in (head := file.read(_HEAD_BYTES)) or _OURS.match(head):
            return False
    try:
        from rescoring.decoders.tracks import has_sound
    except ImportError:
        return False
    return has_sound(path)


def holds_audio(path: PathLike) -> bool:
    """A folder is judged by its own files, or if it has none by those beneath."""
    if path == "-" or not Path(path).is_dir():
        return _is_audio(Path(path))
    files = [file for file in Path(path).iterdir() if is_content(file) and not file.is_dir()]
    return any(map(_is_audio, files or Path(path).rglob("*")))


def _audio_in(path: PathLike) -> list[Path]:
    if not Path(path).is_dir():
        return list(map(Path, files_in([path])))
    files = list(map(Path, files_in([path])))
    others = {file for file in files if not _is_audio(file)}
    if len(others) == len(files):
        raise LmspnError(f"{path}: no file is audio. Check the path.")
    if others:
        log.info("%s: skipping %d files that are not audio (%s)", path, len(others), min(others))
    return [file for file in files if file not in others]


def as_text(name: PathLike) -> str:
    """A file's name may not be UTF-8."""
    return str(name).encode(errors="replace").decode()


def _ids(path: Path) -> list[str]:
    """The ids that a file may have, the shortest first."""
    folders = path.parent.parts[1:]
    tails = [folders[len(folders) - depth :] for depth in range(len(folders) + 1)]
    names = ("/".join([*tail, name]) for name in (path.stem, path.name) for tail in tails)
    return [clean_id(as_text(name)) for name in names]


def recordings(paths: Iterable[PathLike]) -> dict[str, Path]:
    """Each file by its id: its name without the suffix, and as much more as makes it unique."""
    files = {file.parent.resolve() / file.name: file for path in paths for file in _audio_in(path)}
    choices = {file: _ids(whole) for whole, file in files.items()}
    uses = Counter(id for ids in choices.values() for id in set(ids))
    found = {}
    for file, ids in choices.items():
        if not (unique := [id for id in ids if uses[id] == 1]):
            raise LmspnError(f"{file}: another file would have the same id. Rename one.")
        found[unique[0]] = file
    return found


def segment_ids(id: str, channels: Sequence[str | None], files: Mapping[str, Path]) -> list[str]:
    """From each segment's channel. The suffix tells the first of talk.wav from talk-1.wav."""
    if len(channels) == 1:
        return [id]
    numbers = defaultdict[str | None, Iterator[int]](lambda: count(1))
    endings = [
        f"{f'-{channel}' if channel else ''}-{next(numbers[channel])}" for channel in channels
    ]
    base = id
    while any(base + ending in files for ending in endings):
        base += files[id].suffix or "_"
    return [base + ending for ending in endings]
