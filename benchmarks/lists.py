"""List rescoring beside an LSTM, and how its time and memory grow with the input."""

import random
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.common import (
    PARTS,
    exp_option,
    heading,
    measure,
    repeats_option,
    row,
    speech_option,
)
from lmspn.files import read_lines
from lmspn.text.sentences import read_sentences


def write_distinct_copies(lists: list[Path], words: list[str], copies: int, path: Path) -> None:
    """Each copy swaps the words by its own permutation, so that no context repeats."""
    with path.open("w") as file:
        for copy in range(copies):
            swapped = dict(zip(words, random.Random(copy).sample(words, len(words)), strict=True))
            for id, acoustic, lm, *text in (
                line.split() for p in lists for _, line in read_lines(p)
            ):
                print(f"{id}-{copy}", acoustic, lm, *(swapped.get(w, w) for w in text), file=file)


@click.command()
@exp_option
@speech_option
@repeats_option
def main(exp: Path, speech: Path, repeats: int) -> None:
    lists = [speech / part / "nbest.txt.gz" for part in PARTS]
    job = ["lmspn-rescore", "--spn", exp / "deep.pt", "--kn5", exp / "ptb.arpa", "--device", "cpu"]
    ours = measure(*job, *lists, repeats=repeats)
    peer = measure(sys.executable, Path(__file__).with_name("lstm.py"), *lists)
    words, sizes = sorted(set().union(*read_sentences(exp / "train.txt"))), []
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            write_distinct_copies(lists, words, copies, Path(folder, "nbest"))
            sizes.append(measure(*job, Path(folder, "nbest"), "-o", "/dev/null"))
    one, ten = sizes
    heading("Work", "Seconds", "MB", "Ratio")
    growth = f"{ten.seconds / one.seconds:.1f} times the time, "
    growth += f"{ten.megabytes / one.megabytes:.2f} times the memory"
    for name, cost, ratio in [
        ("2x650 LSTM, random weights", peer, ""),
        ("deep SPN with KN5", ours, f"{peer.seconds / ours.seconds:.1f} times as fast"),
        ("the same, words permuted", one, ""),
        ("ten times the utterances, all distinct", ten, growth),
    ]:
        row(name, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", ratio)


if __name__ == "__main__":
    main()
