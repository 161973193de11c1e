"""Small parts that the text formats share."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from lmspn.errors import LmspnError, skip
from lmspn.files import PathLike, read_lines
from lmspn.text.words import is_silent
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import MAX_SCORE, FirstPass, NBest, Place, Source, TimedWord

Lines = Iterable[tuple[int, str]]

TOTALS = Source(FirstPass.TOTAL)
TRANSCRIPT = Source(FirstPass.TOTAL, is_transcript=True)

_NOWHERE = Place()
_SLOWEST_WORD = 50  # seconds
_RESPELT_SCORE = re.compile(r"-\d+,(\d{1,2}|\d{4,})|\u2212\d[\d.,]*")


class BadLattice(LmspnError):
    """One that was read to its end, so that the next can be."""

    @classmethod
    @contextmanager
    def raised(cls) -> Iterator[None]:
        """In place of any refusal."""
        try:
            yield
        except LmspnError as error:
            raise cls(str(error)) from None


class ListRow(NamedTuple):
    id: str
    source: Source
    words: Sequence[str]
    acoustic: float
    lm: float = 0.0


def as_lists(rows: Iterable[ListRow]) -> Iterator[NBest]:
    """Join adjacent rows that have the same id."""
    for id, group in groupby(rows, lambda row: row.id):
        members = list(group)
        if len({row.source.first_pass for row in members}) > 1:
            raise LmspnError(
                f"{id}: its hypotheses differ in their kinds of score. Give all the same."
            )
        yield NBest.of(id, members[0].source, (row[2:] for row in members))


def transcript(
    id: str, words: Sequence[str], place: Place = _NOWHERE, timed: Sequence[TimedWord] = ()
) -> NBest:
    """A list of one, with a score of 0."""
    timed = [word for word in timed if not is_silent(word.word)]
    return replace(NBest.of(id, TRANSCRIPT, [(words, 0.0, 0.0)]), place=place, timed=timed)


def are_milliseconds(length: float, words: int) -> bool:
    """Whether a stretch of speech would last far too long, if its length were in seconds."""
    return length > _SLOWEST_WORD * max(words, 1)


def split_rows(lines: Lines) -> Iterator[tuple[int, list[str]]]:
    """(line number, fields) of each line that is neither blank nor a comment."""
    for number, line in lines:
        if (fields := line.split()) and not fields[0].startswith("#"):
            yield number, fields


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def is_log_score(text: str) -> bool:
    """Also as a spreadsheet may spell one, so that it is refused and never taken for a word."""
    return (text.startswith("-") and is_number(text)) or bool(_RESPELT_SCORE.fullmatch(text))


def parse_score(text: str | float, place: str) -> float:
    """Minus infinity is the score of an impossible hypothesis."""
    try:
        score = float(text)
    except (ValueError, TypeError, OverflowError):
        raise LmspnError(
            f"{place}: {str(text)[:40]!r} is not a score. Check the columns, or start a header "
            "row with #."
        ) from None
    if score <= -MAX_SCORE:  # decoders write the lowest float for it too
        return -math.inf
    if not score < MAX_SCORE:
        raise LmspnError(f"{place}: the score {text} is NaN or infinite. Fix it or drop the line.")
    return score


def read_table(path: PathLike) -> dict[str, tuple[str, str]]:
    """Kaldi's `key value` lines, as key -> (place, value)."""
    table: dict[str, tuple[str, str]] = {}
    for number, line in read_lines(path):
        key, *value = line.split() or ["#"]
        if key == "#":  # `#12` is a key
            continue
        if key in table:
            raise LmspnError(f"{path}:{number}: {key} is listed twice. Keep one of its lines.")
        table[key] = f"{path}:{number}", " ".join(value)
    return table


def same_keys(tables: dict[Path, dict[str, tuple[str, str]]]) -> None:
    keys = set().union(*tables.values())
    for path, table in tables.items():
        if missing := keys - table.keys():
            raise LmspnError(f"{path}: no row for {min(missing)}. Was the file cut short?")


def first_file(folder: Path, *names: str) -> Path | None:
    """The first of these names, compressed or not, that the folder holds."""
    paths = (folder / (name + suffix) for name in names for suffix in ("", ".gz", ".bz2", ".xz"))
    return next(filter(Path.is_file, paths), None)


def skip_missing_jobs(folder: Path, name: str, found: set[int], planned: Iterable[int]) -> None:
    """Jobs are numbered from 1, up to the highest that was found or planned."""
    last = max([*found, *planned])
    if (missing := last - len(found - {0})) > 0:
        first = next(job for job in range(1, last + 1) if job not in found)
        skip(
            f"{folder}: {name.format(first)} is missing, so the utterances of {missing} of {last} "
            "jobs are not read. Decode them again."
        )


def id_from_name(path: PathLike) -> str:
    pattern = r"(\.(slf|lat|htk|nbest|score|txt|md|srt|vtt|[ct]sv|jsonl?|gz|bz2|xz))+$"
    return "stdin" if path == "-" else clean_id(re.sub(pattern, "", Path(path).name, flags=re.I))
