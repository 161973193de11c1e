"""Either side of a comparison as utterances, from whatever its caller has."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from rescoring.data.recordings import clean_id
from rescoring.data.results import Rescored
from rescoring.data.utterance import Utterance
from rescoring.formats import inputs
from rescoring.formats.fields import transcript

# A list of sentences has the ids 1, 2 and so on.
Transcripts = inputs.Utterances | Mapping[str, Sequence[str]] | Iterable[Rescored] | Iterable[str]


def name_of(given: Transcripts, role: str) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else f"the {role}"


def transcripts_of(given: Transcripts, references: bool = False) -> Iterator[Utterance]:
    """`references` says which side to take of a file that holds both."""
    if isinstance(given, str | os.PathLike):
        return inputs.read(given, expects_text=True, references=references)
    if isinstance(given, Mapping):
        return (_of_id(clean_id(str(id)), value) for id, value in given.items())
    items = given if isinstance(given, Iterable) else [given]
    return (_of_item(str(number), item) for number, item in enumerate(items, 1))


def _of_id(id: str, value: Any) -> Utterance:
    if isinstance(value, list) and all(isinstance(w, str) and " " not in w for w in value):
        value = " ".join(value)
    return inputs.list_of(id, value)


def _of_item(id: str, item: Any) -> Utterance:
    if isinstance(item, str):
        return inputs.list_of(id, item)
    if isinstance(item, Rescored):
        return transcript(item.id, item.best(), item.input.place)
    return next(inputs.utterances_of([item]))


def read_without_ids(paths: Sequence[PathLike]) -> list[list[str]]:
    """Each file's lines. A blank line is an empty text, but at the very end."""
    files = [[line.strip() for _, line in read_lines(path)] for path in paths]
    ends = [max((n for n, line in enumerate(file, 1) if line), default=0) for file in files]
    count = max(ends)
    for path, file in zip(paths, files, strict=True):
        if len(file) < count:
            raise LmspnError(
                f"{path} has {len(file)} lines, but {paths[ends.index(count)]} has {count}. With "
                "--no-ids, every utterance needs a line in each file, blank if it has no words."
            )
    return [file[:count] for file in files]
