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


def count_ids(names: Iterable[str]) -> int:
    """How many distinct ones are unlike a sentence's word."""
    return len(set(filter(_ID_LIKE.search, names)))


def are_scored(rows: Sequence[list[str]]) -> bool:
    """But for a title, perhaps."""
    scores = sum(len(row) > 1 and is_log_score(row[1]) for row in rows)
    return 2 * scores > len(rows) or (len(rows) == 2 and scores == 1 and not count_ids(rows[0][:1]))


def _is_text(file: File) -> bool:
    rows = [[field.strip('"') for field in row] for row in file.rows]
    is_single = len({row[0] for row in rows}) == len(rows)
    if file.reading.expects_text:
        # `u1 -5 degrees` is the weather, unless there are several such in a system's output.
        is_whole = is_single and all(_WHOLE_NUMBER.match(" ".join(row[1:])) for row in rows)
        is_weather = is_whole and (len(rows) == 1 or file.reading.wants_references)
        return is_weather or not are_scored(rows)
    return not has_scores(file) and 2 * count_ids(row[0] for row in rows) > len(rows)


def has_scores(file: File) -> bool:
    rows = [[field.strip('"') for field in row] for row in file.rows]
    numbers = [row[1] for row in rows if len(row) > 1 and is_number(row[1])]
    if not are_scored(rows) and 2 * len(numbers) < len(rows):
        return False
    if (
        numbers
        and len({row[0] for row in rows}) == len(rows)
        and all(map(_COUNT.fullmatch, numbers))
    ):
        raise LmspnError(
            f"{file.path}: the second column could be a score or a word. Give --format text "
            "(id words), --format plain-total (id total words) or --format prose."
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
    if 2 * len(set(last)) <= len(first) or (are_scored(file.rows) and not count_ids(last)):
        return False
    return (count_ids(last), len(set(last))) >= (count_ids(first), len(set(first)))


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
