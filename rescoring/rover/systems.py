"""Reads and names the inputs, one for each recogniser."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lmspn.errors import LmspnError, skip
from lmspn.files import read_lines
from lmspn.text.words import keys_of
from rescoring.data.recordings import recording_of
from rescoring.data.utterance import Utterance
from rescoring.formats.inputs import NothingReadError, Utterances, read, utterances_of
from rescoring.formats.prose import is_prose

MAX_SYSTEMS = 20
_OPENING = 5  # words


def read_systems(
    given: Sequence[Utterances], reading: Mapping[str, Any]
) -> tuple[dict[str, list[Utterance]], str | None]:
    """(each one's utterances by its name, a name if all are one recording under several)."""
    if not 2 <= len(given) <= MAX_SYSTEMS:
        raise LmspnError(
            f"combining takes 2 to {MAX_SYSTEMS} inputs, one for each recogniser, not "
            f"{len(given)}. Put each recogniser's files in a folder of their own."
        )
    paths = [Path(system) if isinstance(system, str | os.PathLike) else None for system in given]
    names = _names(paths)
    systems: dict[str, list[Utterance]] = {name: [] for name in names}
    for name, system, path in zip(names, given, paths, strict=True):
        try:
            systems[name] += read(str(system), **reading) if path else utterances_of(system)
        except NothingReadError:  # a recogniser that failed leaves the others' votes good
            del systems[name]
            if len(systems) < 2:
                raise
            skip(f"{name} has no utterances, and abstains")
    files = {name: path for name, path in zip(names, paths, strict=True) if name in systems}
    if not reading.get("format"):
        systems |= _with_ids(systems, files)
    return systems, _one_name(list(files.values()), list(systems.values()))


def _with_ids(
    systems: Mapping[str, list[Utterance]], files: Mapping[str, Path | None]
) -> Iterator[tuple[str, list[Utterance]]]:
    """Reads again what seemed to be prose, if the other inputs show that it has ids."""
    firsts = {}
    for name, path in files.items():
        if path and path.is_file() and systems[name][0].source.format == "prose":
            lines = [line for _, line in read_lines(path) if line.strip()]
            if not is_prose(lines):
                firsts[name] = [line.split()[0] for line in lines]
    sure = [utterance for name in systems if name not in firsts for utterance in systems[name]]
    for name, own in firsts.items():
        others = [first for other in firsts if other != name for first in firsts[other]]
        if _are_ids(own, sure, others):
            yield name, list(read(str(files[name]), format="text"))


def _are_ids(firsts: list[str], sure: Sequence[Utterance], unsure_firsts: list[str]) -> bool:
    """Whether the first words of a file's lines are ids. If not, it is one recording's text."""
    if len(set(firsts)) < len(firsts):
        return False
    if not sure:
        return 2 * len(set(firsts) & set(unsure_firsts)) > len(firsts)
    if not {recording_of(utterance) for utterance in sure}.isdisjoint(firsts):
        return True
    opening = set(map(keys_of, sure[0].first_pass()[:_OPENING]))
    return len(firsts) == 1 and firsts[0].islower() and keys_of(firsts[0]) not in opening


def _names(paths: Sequence[Path | None]) -> list[str]:
    """The shortest that tell the inputs apart."""
    ways: list[Callable[[Path], str]] = [
        lambda path: path.stem,
        lambda path: path.name,
        lambda path: f"{path.parent.name}/{path.name}",
        str,
    ]
    for shorten in ways:
        names = [shorten(path) if path else f"system {n}" for n, path in enumerate(paths, 1)]
        if len(set(names)) == len(names) and all(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def _one_name(paths: Sequence[Path | None], systems: Sequence[list[Utterance]]) -> str | None:
    """If each input is one recording, and their names differ only as those of their files do."""
    names = [set(map(recording_of, system)) for system in systems]
    if any(len(of_system) != 1 for of_system in names) or len(set.union(*names)) == 1:
        return None
    stated = {
        name
        for path, [name], (first, *_) in zip(paths, names, systems, strict=True)
        if not (f"{path.name}.".startswith(f"{name}.") if path else first.place.recording)
    }
    return None if len(stated) > 1 else min(stated or names[0])
