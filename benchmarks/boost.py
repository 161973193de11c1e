"""What --boost costs on an hour's transcript, and how that grows with the glossary and the text."""

import random
import resource
import tempfile
from pathlib import Path

import click
import wordfreq

from benchmarks.common import heading, measure, repeats_option, row

_HOUR = 9500  # words
_ENTRIES = 2000


def _cpu_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command()
@click.argument("transcripts", type=click.File())
@repeats_option
def main(transcripts: list[str], repeats: int) -> None:
    """TRANSCRIPTS has `id words` lines in English, of ten hours or more, such as Earnings-21's.

    The entries are pairs of rare words, like full names. The targets: an hour with 2,000 entries
    takes under 5 CPU seconds, and ten times the entries at most four times as long.
    """
    words = [word for line in transcripts for word in line.split()[1:]]
    rare, draw = wordfreq.top_n_list("en", 150_000)[20_000:], random.Random(0)
    heading("Hours, as one utterance", "Entries", "CPU seconds", "Ratio to the first")
    first = 0.0
    with tempfile.TemporaryDirectory() as folder:
        text, glossary = Path(folder, "text.txt"), Path(folder, "glossary.txt")
        for hours, count in ((1, _ENTRIES), (1, 10 * _ENTRIES), (10, _ENTRIES)):
            entries = (" ".join(draw.sample(rare, 2)).title() for _ in range(count))
            glossary.write_text("\n".join(entries))
            text.write_text(f"u {' '.join(words[: hours * _HOUR])}\n")
            command = ("lmspn-rescore", text, "--format", "text", "--boost", glossary)
            seconds = sorted(_cpu_seconds(*command) for _ in range(repeats))[repeats // 2]
            first = first or seconds
            row(str(hours), f"{count:,}", f"{seconds:.1f}", f"{seconds / first:.1f}")


if __name__ == "__main__":
    main()
