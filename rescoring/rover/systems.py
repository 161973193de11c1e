"""Reads and names the inputs, one for each recogniser."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lmspn.errors import LmspnError, skip
from lmspn.files import read_lines
from lmspn.text.words import keys_of
from rescoring.data.recordings import clean_id, recording_of
from rescoring.data.utterance import Place, Utterance
from rescoring.formats.fields import transcript
from rescoring.formats.inputs import NothingReadError, Utterances, read, utterances_of
from rescoring.formats.transcripts import UnsureIdsError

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
    unsure: dict[str, tuple[str, list[list[str]]]] = {}  # the file, and the words of its lines
    for name, system, path in zip(names, given, paths, strict=True):
        try:
            systems[name] += read(str(system), **reading) if path else utterances_of(system)
        except NothingReadError:  # a recogniser that failed leaves the others' votes good
            del systems[name]
            if len(systems) < 2:
                raise
            skip(f"{name} has no utterances, and abstains")
        except UnsureIdsError:
            if not (path and path.is_file()):
                raise
            unsure[name] = (
                str(system),
                [row for _, line in read_lines(path) if (row := line.split())],
            )
    systems |= _settled(unsure, list(chain.from_iterable(systems.values())))
    paths = [path for name, path in zip(names, paths, strict=True) if name in systems]
    return systems, _one_name(paths, list(systems.values()))


def _settled(
    unsure: Mapping[str, tuple[str, list[list[str]]]], sure: Sequence[Utterance]
) -> Iterator[tuple[str, list[Utterance]]]:
    """Reads the files that may or may not have ids, by what the other inputs have."""
    for name, (file, rows) in unsure.items():
        others = [row[0] for other in unsure if other != name for row in unsure[other][1]]
        if _are_ids([row[0] for row in rows], sure, others):
            yield name, list(read(file, format="text"))
        else:
            id = clean_id(Path(file).stem)
            yield name, [transcript(id, [word for row in rows for word in row], Place(id))]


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
