"""One transcript for each id, as a list of one: `id words`, and sclite's trn."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lmspn.errors import LmspnError
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import NBest
from rescoring.formats.fields import is_log_score, is_number, transcript
from rescoring.formats.reading import File, Format

_TRN = re.compile(r"(.*)\(([^()]*[^()\s][^()]*)\)\s*")
_SPHINX_ID = re.compile(r"\s*(\S+)\s+-\d+\s*")  # Sphinx writes `(id score)`
_WHOLE_NUMBER = re.compile(r"(?!-)|-\d+( [^-]|$)")  # or a word; and no score follows
_COUNT = re.compile(r"[1-9]\d*")
_ID_LIKE = re.compile(r"\d|_|\w[./\\:]\w")


class UnsureIdsError(LmspnError):
    """Lines of words, whose first may or may not be an id."""


def _count_ids(names: Iterable[str]) -> int:
    """How many distinct ones are unlike a sentence's word."""
    return len(set(filter(_ID_LIKE.search, names)))


def _are_scored(rows: Sequence[list[str]]) -> bool:
    """But for a title, perhaps."""
    scores = sum(len(row) > 1 and is_log_score(row[1]) for row in rows)
    return 2 * scores > len(rows) or (
        len(rows) == 2 and scores == 1 and not _count_ids(rows[0][:1])
    )


def _is_text(file: File) -> bool:
    rows = [[field.strip('"') for field in row] for row in file.rows]
    is_single = len({row[0] for row in rows}) == len(rows)
    if file.reading.expects_text:
        # `u1 -5 degrees` is the weather, unless there are several such in a system's output.
        is_whole = is_single and all(_WHOLE_NUMBER.match(" ".join(row[1:])) for row in rows)
        is_weather = is_whole and (len(rows) == 1 or file.reading.wants_references)
        return is_weather or not _are_scored(rows)
    numbers = [row[1] for row in rows if len(row) > 1 and is_number(row[1])]
    if _are_scored(rows) or 2 * len(numbers) >= len(rows):
        if numbers and is_single and all(map(_COUNT.fullmatch, numbers)):
            raise UnsureIdsError(
                f"{file.path}: the second column could be a score or a word. Give --format text "
                "(id words) or --format plain-total (id total words)."
            )
        return False
    if 2 * _count_ids(row[0] for row in rows) <= len(rows):
        raise UnsureIdsError(
            f"{file.path}: these lines have no scores, and may have no ids. If each is `id words`, "
            "give --format text."
        )
    return True


def _read_text(file: File) -> Iterator[NBest]:
    for _, line in file.data_lines:
        id, *words = line.split()
        yield transcript(id, words)


def _is_trn(file: File) -> bool:
    """A transcript may end in `(laughs)`, so see which end of the lines is more like ids."""
    last = [match[2] for line in file.content if (match := _TRN.fullmatch(line))]
    if file.has_suffix(".trn") or not last:
        return bool(last)
    first = [row[0] for row in file.rows]
    if 2 * len(set(last)) <= len(first) or (_are_scored(file.rows) and not _count_ids(last)):
        return False
    return (_count_ids(last), len(set(last))) >= (_count_ids(first), len(set(first)))


def _read_trn(file: File) -> Iterator[NBest]:
    for number, line in file.data_lines:
        if not (match := _TRN.fullmatch(line)):
            raise LmspnError(
                f"{file.path}:{number}: this line is not `words (utt-id)`. Give all one format."
            )
        scored = _SPHINX_ID.fullmatch(match[2])
        yield transcript(scored[1] if scored else clean_id(match[2]), match[1].split())


TEXT = Format("text", _read_text, _is_text)
TRN = Format("trn", _read_trn, _is_trn)
