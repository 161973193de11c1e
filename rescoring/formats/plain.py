"""The plain n-best form: `id acoustic lm words` or `id total words`."""

import re
from collections.abc import Iterator

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from rescoring.formats.fields import Lines, Row, as_lists, is_number, parse_score
from rescoring.results import Rescored, RescoredList
from rescoring.utterance import FirstPass, NBest, Source
from rescoring.weights import check_weight

_HEADER = re.compile(r"#\s*lmspn\s+lm_scale=(\S+)\s+word_penalty=(\S+)", re.IGNORECASE)
_KEPT = " keep_first_pass=true"
_LAYOUTS = "--format plain (id acoustic lm words) or --format plain-total (id total words)"


def _is_log_score(text: str) -> bool:
    return text.startswith("-") and is_number(text)


def layout(head: list[str], name: PathLike) -> str:
    """Which of the two layouts a file's first lines have. Words can be numbers too."""
    if any(map(_HEADER.match, head)):
        return "plain"
    rows = [row for row in map(str.split, head) if row and not row[0].startswith("#")]
    thirds = [row[2] if len(row) > 2 else "" for row in rows]
    if any(map(_is_log_score, thirds)):
        return "plain"
    if not all(map(is_number, thirds)):
        return "plain-total"
    if not any(0 < float(third) < float("inf") for third in thirds):
        return "plain"
    raise LmspnError(
        f"{name}: the third column could be a score or a word. Give {_LAYOUTS}; scores are "
        "log-probabilities, not costs."
    )


def read_plain(lines: Lines, name: PathLike, has_lm: bool, guessed: bool) -> Iterator[NBest]:
    def rows() -> Iterator[Row]:
        source = Source(FirstPass.LM if has_lm else FirstPass.TOTAL)
        first_word = 3 if has_lm else 2
        for number, line in lines:
            fields, place = line.split(), f"{name}:{number}"
            if not fields or fields[0].startswith("#"):
                if header := _HEADER.match(line.strip()):
                    scale, penalty = (parse_score(value, place) for value in header.groups())
                    check_weight("lm_scale", scale)
                    source = Source(source.first_pass, scale, penalty, _KEPT in line.lower())
                continue
            if len(fields) < first_word:
                raise LmspnError(f"{place}: a score is missing. Each line must fit {_LAYOUTS}.")
            if guessed and not has_lm and len(fields) > 2 and _is_log_score(fields[2]):
                raise LmspnError(
                    f"{place}: two scores, where earlier lines had one. Give {_LAYOUTS}."
                )
            scores = [parse_score(field, place) for field in fields[1:first_word]]
            yield Row(fields[0], source, fields[first_word:], *scores)

    return as_lists(rows())


def header(result: Rescored) -> str:
    kept = isinstance(result, RescoredList) and result.keep_first_pass
    return f"# lmspn {result.ranking}{_KEPT * kept}\n"


def format_list(result: RescoredList, rows: list[int]) -> str:
    """Scores are written in full, so that reading them again gives the same order."""
    acoustic, lm = result.terms.acoustic.tolist(), result.ranking.lm(result.terms).tolist()
    nbest = result.input
    return "".join(
        " ".join([nbest.id, repr(acoustic[row]), repr(lm[row]), *nbest.hypotheses[row]]) + "\n"
        for row in rows
    )
