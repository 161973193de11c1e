"""Reads a CTC model's output from .npy and .npz files. Nothing is unpickled."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in, is_content
from rescoring.data.recordings import clean_id
from rescoring.decoders.audio_files import as_text

MAX_PACKED_BYTES = 1 << 31  # of one array in an .npz, which is read whole; an .npy is mapped

_SUFFIXES = (".npy", ".npz")


def _is_array(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def holds_arrays(path: PathLike) -> bool:
    if path == "-" or not Path(path).is_dir():
        return _is_array(Path(path))
    return any(_is_array(file) and is_content(file) for file in Path(path).iterdir())


def array_files(path: PathLike) -> list[Path]:
    return list(filter(_is_array, map(Path, files_in([path]))))


def arrays_in(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each utterance's id and array. A batch's utterances are numbered from 1."""
    stem = clean_id(as_text(path.stem))
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            yield from _unbatched(stem, content, None)
        else:
            with content:
                yield from _named_arrays(stem, content)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).rstrip(".")
        if re.search("pickle|Python objects", cause):
            cause = "it is no plain array, and a pickle could run code"
        raise LmspnError(f"{path}: {cause}. Save plain arrays, with numpy.savez.") from None


def _named_arrays(stem: str, content: NpzFile) -> Iterator[tuple[str, np.ndarray]]:
    if content.zip and any(part.file_size > MAX_PACKED_BYTES for part in content.zip.infolist()):
        raise ValueError(f"a packed array may have at most {MAX_PACKED_BYTES >> 30} GB")
    if len(content.files) == 2:  # perhaps a batch and its lengths, whose names are no ids
        lengths, batch = sorted(map(np.asarray, content.values()), key=np.ndim)
        if lengths.ndim == 1 and lengths.dtype.kind in "iu":
            yield from _unbatched(stem, batch, lengths)
            return
    for name in content.files:
        id = stem if content.files == ["arr_0"] else clean_id(name)
        yield from _unbatched(id, np.asarray(content[name]), None)


def _unbatched(
    id: str, array: np.ndarray, lengths: np.ndarray | None
) -> Iterator[tuple[str, np.ndarray]]:
    batch = array if array.ndim == 3 else [array]
    if lengths is not None and len(lengths) != len(batch):
        raise ValueError(f"it has {len(lengths)} lengths for {len(batch)} utterances")
    for number, matrix in enumerate(batch):
        own = matrix if lengths is None else matrix[: lengths[number]]
        yield f"{id}-{number + 1}" if len(batch) > 1 else id, own
