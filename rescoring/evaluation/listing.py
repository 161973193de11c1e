"""Alignments and the commonest errors, laid out for a terminal."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from rescoring.evaluation.comparer import Pair

_COLUMNS = 100
_COMMONEST = 10


def kind(pair: Pair) -> str | None:
    ref, hyp = pair
    if ref == hyp:
        return None
    return "insertions" if ref is None else "deletions" if hyp is None else "substitutions"


def commonest(pairs: Iterable[Pair]) -> dict[str, list[tuple[Pair, int]]]:
    counts = Counter(pairs).most_common()
    return {
        name: [(pair, count) for pair, count in counts if kind(pair) == name][:_COMMONEST]
        for name in ("substitutions", "deletions", "insertions")
    }


def listing(alignments: dict[str, list[Pair]]) -> Iterator[str]:
    """The lines that show each utterance with an error, and then the commonest errors."""
    for id, pairs in alignments.items():
        if any(map(kind, pairs)):
            yield id
            yield from _rows(pairs)
    for name, counts in commonest(chain(*alignments.values())).items():
        if counts:
            yield f"commonest {name}"
            yield from (f"{n:7}  {' -> '.join(filter(None, pair))}" for pair, n in counts)
            yield ""


def _rows(pairs: list[Pair]) -> Iterator[str]:
    blocks, used = [], _COLUMNS
    for pair in pairs:
        width = max(1, *(_width(unit or "") for unit in pair))
        if used + 1 + width > _COLUMNS:
            blocks.append(rows := ["REF:", "HYP:", "    "])
            used = len(rows[0])
        cells = [*(unit or "*" * width for unit in pair), (kind(pair) or " ")[0].upper()]
        for index, cell in enumerate(cells):
            rows[index] += f" {cell}{' ' * (width - _width(cell))}"
        used += 1 + width
    for rows in blocks:
        yield from (row.rstrip() for row in rows)
        yield ""


def _width(text: str) -> int:
    """In a terminal's columns."""
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)
