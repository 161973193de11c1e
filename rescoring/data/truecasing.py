"""Gives a replacement the case and punctuation of the words that it replaces."""

from collections.abc import Sequence

from lmspn.text.words import Words, parts_of, plain, split_marks


def dressed(target: Words, labels: Sequence[str], all_capitals: bool) -> Words | None:
    """`target` in the case and punctuation of the labels that it replaces.

    None if that would lose more than a comma. Words that stay at either end are left as they are.
    """
    labels, head, tail = tuple(labels), 0, 0
    source, most = plain(labels), min(len(labels), len(target))
    while head < most and source[head] == target[head]:
        head += 1
    while head + tail < most and source[-1 - tail] == target[-1 - tail]:
        tail += 1
    old, new = labels[head : len(labels) - tail], list(target[head : len(target) - tail])
    marks = [mark for label in old for mark in parts_of(label)[::2]] or ["", ""]
    if set(marks[1:-1]) - {"", ","} or (not new and (marks[0] or marks[-1] not in ("", ","))):
        return None
    text = "".join(old)
    if all_capitals or (text.isupper() and sum(map(str.isalpha, text)) > 1):
        new = [word.upper() for word in new]
    elif old:
        capitals = [split_marks(label)[1][:1].isupper() for label in old]
        capitals += [len(old) > 1 and all(capitals)] * len(new)
        new = [w[:1].upper() + w[1:] if up else w for w, up in zip(new, capitals, strict=False)]
    if new:
        new[0] = marks[0] + new[0]
        new[-1] += marks[-1]
    return (*labels[:head], *new, *labels[len(labels) - tail :])
