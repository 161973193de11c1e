"""The table of formats, and the stream of utterances from some inputs."""

import re
from collections.abc import Iterator
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from rescoring.data.utterance import Utterance
from rescoring.formats import espnet, json_lists, kaldi, nemo, plain, slf, srilm
from rescoring.formats.reading import Placed, Reading
from rescoring.formats.symbols import SymbolTable

# The first that fits takes a file or folder, so the least particular come last.
_TABLE = (
    espnet.FORMAT,
    json_lists.FORMAT,
    slf.FORMAT,
    srilm.FORMAT,
    kaldi.NBEST,
    nemo.FORMAT,
    kaldi.ARCHIVE,
    kaldi.SCP,
    plain.TWO_SCORES,
    plain.TOTAL,
)
FORMATS = tuple(sorted(format.name for format in _TABLE))

_RSPECIFIER = re.compile(r"(?:\w+,)*(ark|scp)(?:,\w+)*:(.*)", re.DOTALL)


def read(
    *inputs: PathLike,
    format: str | None = None,
    words: PathLike | SymbolTable | None = None,
    manifest: PathLike | None = None,
    frame_shift: float = 0.01,
) -> Iterator[Utterance]:
    """The lists and lattices in some files, folders or `-`.

    `words` is Kaldi's symbol table, `manifest` NeMo's, and `frame_shift` the seconds in a frame
    of a Kaldi alignment.
    """
    if format not in (None, *FORMATS):
        raise LmspnError(f"unknown format {format!r}. The formats are {', '.join(FORMATS)}.")
    symbols = words if words is None or isinstance(words, SymbolTable) else SymbolTable(words)
    reading = Reading(_TABLE, format, symbols, manifest, frame_shift)
    seen: set[str] = set()
    for path in inputs:
        for name, utterance in _placed(path, reading):
            if utterance.id in seen:
                raise LmspnError(
                    f"{name}: utterance {utterance.id} appears twice, or its lines are not "
                    "adjacent. Give each id once, its lines together (sort -s -k1,1)."
                )
            seen.add(utterance.id)
            yield utterance
    if not seen:
        raise LmspnError(
            f"{', '.join(map(str, inputs))}: the input is empty; it has no utterances."
        )


def _placed(path: PathLike, reading: Reading) -> Placed:
    if not Path(path).exists() and (specifier := _RSPECIFIER.fullmatch(str(path))):
        path = specifier[2].strip()
    if not Path(path).exists() and str(path).endswith("|"):
        raise LmspnError(f"{path}: lmspn runs no commands. Give the file, or pipe into `-`.")
    is_folder = path != "-" and Path(path).is_dir()
    return reading.folder(Path(path)) if is_folder else reading.files([path])
