"""A result's changes and suggestions, each with its time and context."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from lmspn.text.words import keys_of
from rescoring._native import best_paths
from rescoring.data.edits import Edit, edits_between
from rescoring.data.results import OTHER_HYPOTHESIS, Rescored, RescoredLattice
from rescoring.data.timing import carry
from rescoring.formats.chosen import chosen_timed, has_times

SUGGESTION = "suggestion"

_FORCED = 1e4  # nats
_CONTEXT = 40  # characters on either side


class Row(NamedTuple):
    source: str
    id: str
    time: float | None  # seconds into the recording
    edit: Edit  # of the first pass
    context: tuple[str, str]  # before and after it


def suggestions_of(result: Rescored, chosen: Sequence[str]) -> list[Edit]:
    """As edits of the first pass, where the changes leave room."""
    words, edits = result.suggestions
    if not edits:
        return []
    first_pass = _first_pass(result)
    earlier, changes = edits_between(words, first_pass), edits_between(first_pass, chosen)
    shifts = [0, *accumulate(len(edit.after) - len(edit.before) for edit in earlier)]
    found = []
    for edit in edits:
        if not _overlaps_any(edit, earlier):
            moved = edit._replace(offset=edit.offset + shifts[bisect_left(earlier, edit)])
            if not _overlaps_any(moved, changes):
                found.append(moved)
    return found


def _overlaps_any(edit: Edit, others: Sequence[Edit]) -> bool:
    place = bisect_left(others, edit)
    return any(map(edit.overlaps, others[max(place - 1, 0) : place + 1]))


def _first_pass(result: Rescored) -> list[str]:
    origin = result if isinstance(result, RescoredLattice) else result.lattice or result
    votes = origin.input.votes if isinstance(origin, RescoredLattice) else None
    return votes.first if votes else origin.first_pass()


def _doubts(result: Rescored, changes: Sequence[Edit]) -> list[Edit]:
    """Where the first input stood, but another's words came close."""
    voted = result if isinstance(result, RescoredLattice) else result.lattice
    if not (voted and (votes := voted.input.votes) and votes.is_doubted.any()):
        return []
    lattice = voted.input
    [path] = best_paths(
        lattice.graph, lattice.acoustic + _FORCED * votes.is_doubted, lattice.word, 1
    )
    edits = edits_between(votes.first, lattice.words_on(path))
    return [edit for edit in edits if not _overlaps_any(edit, changes)]


def rows_of(result: Rescored, chosen: Sequence[str]) -> list[Row]:
    words = _first_pass(result)
    changes = edits_between(words, chosen)
    sources = {key: c.source for c in result.changes() for key in keys_of(c.after)}
    suggestions = suggestions_of(result, chosen)
    suggestions += _doubts(result, sorted(changes + suggestions))
    labelled = [(edit, SUGGESTION) for edit in suggestions]
    labelled += [(edit, _source(edit, sources)) for edit in changes]
    if not labelled:
        return []
    text, ends = " ".join(words), list(accumulate(len(word) + 1 for word in words))
    times, rows = _times(result, words), []
    for edit, source in sorted(labelled):
        time = times[bisect_right(ends, edit.offset)] if times else result.input.place.start
        rows.append(Row(source, result.id, time, edit, _context(text, edit)))
    return rows


def _context(text: str, edit: Edit) -> tuple[str, str]:
    """Cut between words, where the text has spaces."""
    start, end = max(edit.offset - _CONTEXT, 0), edit.end + _CONTEXT
    left, right = text[start : edit.offset], text[edit.end : end]
    if start:
        left = left.split(" ", 1)[-1]
    return left, right.rsplit(" ", 1)[0] if end < len(text) else right


def _source(edit: Edit, sources: dict[str, str]) -> str:
    return next(filter(None, map(sources.get, keys_of(edit.after))), OTHER_HYPOTHESIS)


def _times(result: Rescored, words: list[str]) -> list[float]:
    timed = chosen_timed(result) if has_times(result.input) else []
    return [word.begin for word in carry(timed, words)] if timed else []


def clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
