"""Finds the recordings among some paths, and gives each an id."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in, is_content
from rescoring.data.recordings import AUDIO_SUFFIXES, clean_id

log = logging.getLogger(__name__)


def _is_audio(path: Path) -> bool:
    return path.suffix[1:].lower() in AUDIO_SUFFIXES.split("|")


def holds_audio(path: PathLike) -> bool:
    """By suffixes. A folder is judged by its own files, or if it has none by those beneath."""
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
        raise LmspnError(f"{path}: no file has an audio suffix. Name the files themselves.")
    if others:
        log.info("%s: skipping %d files with no audio suffix (%s)", path, len(others), min(others))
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


def segment_ids(id: str, count: int, files: Mapping[str, Path]) -> list[str]:
    """The suffix tells the first segment of talk.wav from talk-1.wav."""
    if count == 1:
        return [id]
    endings = [f"-{number}" for number in range(1, count + 1)]
    base = id
    while any(base + ending in files for ending in endings):
        base += files[id].suffix or "_"
    return [base + ending for ending in endings]
