"""A text's changes as replacements at character offsets, which a person can pick among."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from lmspn.text.words import UNSPACED
from rescoring.data.timing import atoms, stretches


class Edit(NamedTuple):
    offset: int  # of `before`, in the words joined by spaces
    before: str
    after: str

    @property
    def end(self) -> int:
        return self.offset + len(self.before)

    def overlaps(self, other: "Edit") -> bool:
        return self.offset < other.end and other.offset < self.end

    def trimmed(self) -> "Edit":
        """Without the spaces and marks that both sides begin or end with."""
        offset, before, after = self
        while before[1:] and after[1:] and before[-1] == after[-1] and not after[-1].isalnum():
            before, after = before[:-1], after[:-1]
        while before[1:] and after[1:] and before[0] == after[0] and not after[0].isalnum():
            offset, before, after = offset + 1, before[1:], after[1:]
        return Edit(offset, before, after)


class Suggestions(NamedTuple):
    """Edits of some words, which were thought likely but not made. No two overlap."""

    words: Sequence[str] = ()
    edits: Sequence[Edit] = ()


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap."""
    pieces, place = [], 0
    for edit in sorted(edits):
        pieces += [text[place : edit.offset], edit.after]
        place = edit.end
    return "".join([*pieces, text[place:]])


def edits_between(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """An insertion or deletion takes in a neighbour, so no side is blank or ends in a space."""
    if not (old and new):
        return [Edit(0, " ".join(old), " ".join(new))] if old or new else []
    before, after = _tokens(old), _tokens(new)
    edits, offsets = [], [0, *accumulate(map(len, before))]
    for was, now in _differences(before, after):
        edits.append(Edit(offsets[was.start], "".join(before[was]), "".join(after[now])).trimmed())
    return edits


def _tokens(words: Sequence[str]) -> list[str]:
    """Words, or the parts of unspaced ones, each with any space that follows it."""
    tokens: list[str] = []
    for word in words:
        tokens += atoms(word) if UNSPACED.search(word) else [word]
        tokens[-1] += " "
    return tokens


def _differences(before: list[str], after: list[str]) -> list[tuple[slice, slice]]:
    spans: list[tuple[slice, slice]] = []
    for is_same, was, now in stretches(before, after):
        if is_same:
            continue
        # Equal tokens surround the stretch, so both sides can grow alike.
        left = int(not (before[was] and after[now]) and was.start > 0)
        was, now = (slice(side.start - left, side.stop) for side in (was, now))
        ends = ["".join(tokens[-1:])[-1:] for tokens in (before[was], after[now])]
        if "" in ends or ends.count(" ") == 1:
            was, now = (slice(side.start, side.stop + 1) for side in (was, now))
        if spans and was.start < spans[-1][0].stop:  # both took the same neighbour
            earlier = spans.pop()
            was, now = slice(earlier[0].start, was.stop), slice(earlier[1].start, now.stop)
        spans.append((was, now))
    return spans
