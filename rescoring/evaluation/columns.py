"""Finds a column of speakers or times that a file's layout did not tell from its words."""

from collections.abc import Sequence

from rescoring.evaluation.comparer import Comparer

SAMPLE = 50  # utterances to judge by

_MIN_SAMPLE = 10
_MAX_WIDTH = 4  # words


def stray_column(comparer: Comparer, sample: Sequence[tuple[list[str], list[str]]]) -> str | None:
    """What is wrong, if (reference, hypothesis) pairs meet only some words in from an end."""
    sides = [(comparer.numbers(ref), comparer.numbers(hyp), ref) for ref, hyp in sample]
    sides = [(ref, hyp, labels) for ref, hyp, labels in sides if len(ref) > 1 and hyp]
    for name, step in (("first", 1), ("last", -1)):
        ends = [(ref[::step][: 1 + _MAX_WIDTH], hyp[::step][0]) for ref, hyp, _ in sides]
        at_once = sum(ref[0] == hyp for ref, hyp in ends)
        further_in = sum(hyp in ref[1:] for ref, hyp in ends)
        if len(ends) >= _MIN_SAMPLE and 20 * at_once < len(ends) < 1.5 * further_in:
            return (
                f"the {name} word of a reference, such as {sides[0][2][::step][0][:40]!r}, is "
                "never heard. Name the columns in a header, as `id speaker text`; if it is a "
                "word, the header is `id text`."
            )
    return None
