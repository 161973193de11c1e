"""Finds a column of speakers or times that a file's layout did not tell from its words."""

from collections.abc import Sequence

from rescoring.evaluation.comparer import Comparer

SAMPLE = 50  # utterances to judge by

_MIN_SAMPLE = 10
_MAX_WIDTH = 4  # words


def stray_column(comparer: Comparer, sample: Sequence[tuple[list[str], list[str]]]) -> str | None:
    """What is wrong, if (reference, hypothesis) pairs meet only some words in from an end."""
    sides = [(comparer.numbers(said), comparer.numbers(heard), said) for said, heard in sample]
    sides = [(said, heard, labels) for said, heard, labels in sides if len(said) > 1 and heard]
    for name, step in (("first", 1), ("last", -1)):
        ends = [(said[::step][: 1 + _MAX_WIDTH], heard[::step][0]) for said, heard, _ in sides]
        at_once = sum(said[0] == heard for said, heard in ends)
        further_in = sum(heard in said[1:] for said, heard in ends)
        if len(ends) >= _MIN_SAMPLE and 20 * at_once < len(ends) < 1.5 * further_in:
            return (
                f"the {name} word of a reference, such as {sides[0][2][::step][0][:40]!r}, is "
                "never heard. Name the columns in a header, as `id speaker text`; if it is a "
                "word, the header is `id text`."
            )
    return None
