"""How combining grows with a recording's length, and how it compares with SCTK's rover."""

import shutil
import tempfile
from itertools import chain
from pathlib import Path

import click

import rescoring
from benchmarks.common import FOLDER, heading, measure, repeats_option, row
from rescoring.data.timing import carry
from rescoring.data.utterance import TimedWord

SYSTEMS = ("microsoft", "google", "speechmatics", "rev_kaldi", "rev_espnet")
HOUR = 9000  # words

Texts = dict[str, list[str]]


def read(path: Path) -> Texts:
    return {id: words for id, *words in map(str.split, path.read_text().splitlines())}


def one_recording(systems: dict[str, Texts], words: int, folder: Path) -> list[Path]:
    """The calls end to end, of which each system keeps the same share."""
    ids, total = [], 0
    for id, own in systems["ref"].items():
        if total < words:
            ids.append(id)
            total += len(own)
    share = 1 - max(total - words, 0) / len(systems["ref"][ids[-1]])
    for name in SYSTEMS:
        *whole, last = (systems[name][id] for id in ids)
        text = " ".join(chain(*whole, last[: round(share * len(last))]))
        (folder / f"{name}.txt").write_text(f"call_1 {text}\n")
    return [folder / f"{name}.txt" for name in SYSTEMS]


def as_ctm(texts: Texts, references: Texts, path: Path) -> Path:
    """The transcripts have no times, so words take those of evenly spoken references.

    rover's memory grows with the square of what lies between two pauses, so there are many.
    """
    with path.open("w") as file:
        for id, words in sorted(references.items()):
            starts = (0.4 * number + 2 * (number // 50) for number in range(len(words)))
            said = [TimedWord(word, at, at + 0.4) for word, at in zip(words, starts, strict=True)]
            for word, begin, end, _ in carry(said, texts[id]):
                file.write(f"{id} 1 {begin:.3f} {min(end - begin, 0.4):.3f} {word} 1\n")
    return path


@click.command()
@click.option("--data", type=FOLDER, required=True, help="Earnings-21: ref.txt and SYSTEM.txt.")
@click.option("--calls", default=3, help="How many of the shortest calls rover is given.")
@repeats_option
def main(data: Path, calls: int, repeats: int) -> None:
    systems = {name: read(data / f"{name}.txt") for name in ("ref", *SYSTEMS)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("Five systems, one recording", "Seconds", "MB", "Times an hour's")
        hour, ten = (
            measure(
                "lmspn-rescore",
                *one_recording(systems, n * HOUR, folder),
                "--combine",
                repeats=repeats,
            )
            for n in (1, 10)
        )
        row("An hour", f"{hour.seconds:.1f}", f"{hour.megabytes:.0f}", "")
        ratios = f"{ten.seconds / hour.seconds:.1f}, {ten.megabytes / hour.megabytes:.1f}"
        row("Ten hours", f"{ten.seconds:.1f}", f"{ten.megabytes:.0f}", ratios)

        if not shutil.which("sctk"):
            raise click.ClickException("the comparison with rover needs Debian's sctk.")
        references = dict(sorted(systems["ref"].items(), key=lambda pair: len(pair[1]))[:calls])
        truth = {id: " ".join(words) for id, words in references.items()}
        inputs = [as_ctm(systems[name], references, folder / f"{name}.ctm") for name in SYSTEMS]
        output = folder / "out.ctm"
        hypotheses = chain.from_iterable(("-h", path, "ctm") for path in inputs)
        click.echo()
        heading(f"{sum(map(len, references.values())):,} words", "WER", "Seconds", "MB")
        for tool, *arguments in [
            ("lmspn-rescore", *inputs, "--combine"),
            ("sctk", "rover", *hypotheses, "-m", "meth1", "-f", 0),
        ]:
            cost = measure(tool, *arguments, "-o", output)
            rate = rescoring.wer(truth, output).rate
            row(f"`{tool}`", f"{rate:.2f}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}")


if __name__ == "__main__":
    main()
