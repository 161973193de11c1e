"""The plain n-best form: `id acoustic lm words` or `id total words`."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from lmspn.errors import LmspnError
from rescoring.data.results import Rescored, RescoredList
from rescoring.data.utterance import FirstPass, NBest
from rescoring.data.weights import check_weight
from rescoring.formats.fields import ListRow, as_lists, is_log_score, is_number, parse_score
from rescoring.formats.reading import File, Format

_HEADER = re.compile(r"#\s*lmspn\s+lm_scale=(\S+)\s+word_penalty=(\S+)", re.IGNORECASE)
_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?# lmspn lm_scale=")
_KEPT = " keep_first_pass=true"
_SUMS = ("total", "sum", "average")
_LAYOUTS = "--format plain (id acoustic lm words) or --format plain-total (id total words)"


def _cells(line: str) -> list[str]:
    try:
        return next(csv.reader([line], csv.excel_tab, strict=True))
    except csv.Error:
        return line.rstrip("\n").split("\t")


def _is_sheet_row(line: str) -> bool:
    """A spreadsheet quotes every cell, or just those with a comma, a quote or a tab in them."""
    quoted = (
        '"' + c.replace('"', '""') + '"' if re.search('[,"\t]', c) else c for c in _cells(line)
    )
    return "\t" in line and (line[0] == '"' or "\t".join(quoted) == line.rstrip("\n"))


def _splitter(file: File) -> Callable[[str], list[str]]:
    lines = [line for line in file.content if '"' in line]
    if lines and all(map(_is_sheet_row, lines)):
        return lambda line: " ".join(_cells(line)).split()
    return str.split


def _has_two_scores(file: File) -> bool:
    """Words can be numbers too."""
    if any(map(_HEADER.match, file.head)):
        return True
    thirds = [row[2] if len(row) > 2 else "" for row in map(_splitter(file), file.content)]
    if any(map(is_log_score, thirds)):
        return True
    if not all(map(is_number, thirds)):
        return False
    if not any(0 < float(third) < float("inf") for third in thirds):
        return True
    raise LmspnError(
        f"{file.path}: the third column could be a score or a word. Give {_LAYOUTS}, or "
        "--format text (id words). Scores are log-probabilities, not costs."
    )


def _are_ranks(rows: list[list[str]], column: int) -> bool:
    lists = [[row[column] for row in of_id] for _, of_id in groupby(rows, lambda row: row[0])]
    return any(len(ranks) > 1 for ranks in lists) and any(
        all(set(ranks) == set(map(str, range(first, first + len(ranks)))) for ranks in lists)
        for first in (0, 1)
    )


def _stray_column(rows: list[list[str]], first_word: int) -> str | None:
    """What a column of numbers seems to be, if not the score or word that the layout has there."""
    if all(len(row) > 1 for row in rows) and _are_ranks(rows, 1):
        return "column 2 looks like a rank"
    if any(len(row) <= first_word for row in rows):
        return None
    for column, name in ((first_word, f"column {first_word + 1}"), (-1, "the last column")):
        texts = {row[column] for row in rows}
        if not all(map(is_number, texts)):
            continue
        fractions = all("." in text for text in texts) and (len(texts) > 1 or not float(min(texts)))
        if fractions or any(map(is_log_score, texts)):
            return f"{name} looks like another score"
        if _are_ranks(rows, column):
            return f"{name} looks like a rank"
        if len(rows) > 1 and all(row[column] == str(len(row) - first_word - 1) for row in rows):
            return f"{name} looks like a count of words"
    return None


def _read(file: File, has_lm: bool) -> Iterator[NBest]:
    first_word, split = 3 if has_lm else 2, _splitter(file)
    guessed = not (file.reading.format or any(map(_HEADER.match, file.head)))
    if guessed and (stray := _stray_column(list(map(split, file.content)), first_word)):
        raise LmspnError(f"{file.path}: {stray}. Remove it; if it is none, give {_LAYOUTS}.")

    def rows() -> Iterator[ListRow]:
        source = file.source(FirstPass.LM if has_lm else FirstPass.TOTAL)
        for number, line in file.lines:
            fields, place = split(line), f"{file.path}:{number}"
            if not fields:
                continue
            if fields[0][0] in "#;" and file.is_comment(line):
                if header := _HEADER.match(line.strip()):
                    scale, penalty = (parse_score(value, place) for value in header.groups())
                    check_weight("lm_scale", scale)
                    check_weight("word_penalty", penalty)
                    source = file.source(source.first_pass, scale, penalty, _KEPT in line.lower())
                continue
            if len(fields) < first_word:
                raise LmspnError(
                    f"{place}: a score is missing. Each line must fit {_LAYOUTS}; start a title "
                    "with #."
                )
            if guessed and not has_lm and len(fields) > 2 and is_log_score(fields[2]):
                raise LmspnError(
                    f"{place}: two scores, where earlier lines had one. Give {_LAYOUTS}."
                )
            if len(fields) == first_word and "\t" in line and fields[0].lower() in _SUMS:
                file.reading.notes.say(f"{place}: leaving out a spreadsheet's {fields[0]}")
                continue
            scores = [parse_score(field, place) for field in fields[1:first_word]]
            yield ListRow(fields[0], source, fields[first_word:], *scores)

    return as_lists(rows())


TWO_SCORES = Format("plain", partial(_read, has_lm=True), _has_two_scores, _SIGNATURE.match)
TOTAL = Format("plain-total", partial(_read, has_lm=False), lambda _: True)


def header(result: Rescored) -> str:
    is_kept = isinstance(result, RescoredList) and result.keep_first_pass
    return f"# lmspn {result.weights}{_KEPT if is_kept else ''}\n"


def format_list(result: RescoredList, rows: list[int]) -> str:
    """Scores are written in full, so that reading them again gives the same order."""
    acoustic, lm = result.scores["acoustic"].tolist(), result.weights.lm(result.scores).tolist()
    nbest = result.input
    return "".join(
        " ".join([nbest.id, repr(acoustic[row]), repr(lm[row]), *nbest.hypotheses[row]]) + "\n"
        for row in rows
    )
