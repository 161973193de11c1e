"""Lattice rescoring beside Kaldi's two lattice-lmrescore-const-arpa passes. Needs Kaldi on PATH."""

import re
import shutil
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

KALDI = """set -o pipefail; gunzip -c "$3" "$4" |
  lattice-lmrescore-const-arpa --lm-scale=-1.0 ark:- "$1" ark:- |
  lattice-lmrescore-const-arpa --lm-scale=1.0 ark:- "$2" ark:/dev/null"""


def const_arpa(arpa: Path, words: Path, output: Path) -> Path:
    """Kaldi's form of a model, built outside the timing."""
    ids = dict(line.split() for _, line in read_lines(words))
    with output.with_suffix(".arpa").open("w") as file:
        for _, line in read_lines(arpa):
            if len(fields := line.split("\t")) > 1:
                fields[1] = " ".join(ids[word] for word in fields[1].split())
            print(*fields, sep="\t", file=file)
    special = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
    options = [f"--{name}-symbol={ids[word]}" for name, word in special.items()]
    measure("arpa-to-const-arpa", *options, output.with_suffix(".arpa"), output)
    return output


@click.command()
@exp_option
@speech_option
@repeats_option
def main(exp: Path, speech: Path, repeats: int) -> None:
    if not shutil.which("lattice-lmrescore-const-arpa"):
        raise click.ClickException("put Kaldi's programs on PATH; conda-forge has them as `kaldi`.")
    lattices = [speech / part / "lat.1.gz" for part in PARTS]
    words, old, kn5 = speech / "words.txt", speech / "first_pass.arpa.gz", exp / "ptb.arpa"
    job = ["lmspn-rescore", *lattices, "--words", words, "--old-lm", old]
    job += ["--lm-scale", 9, "--word-penalty", 0.5]
    spn = ["--spn", exp / "deep.pt", "--device", "cpu"]
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "kn5.bin")  # as Kaldi's side has
        measure("lmspn-ngram", exp / "train.txt", "-o", binary)
        job += ["--kn5", binary]
        models = [
            const_arpa(arpa, words, Path(folder, f"{n}.carpa")) for n, arpa in enumerate([old, kn5])
        ]
        kaldi = measure("bash", "-c", KALDI, "kaldi", *models, *lattices, repeats=repeats)
        costs = {
            "KN5, exact": measure(*job, repeats=repeats),
            "deep SPN with KN5, exact": (exact := measure(*job, *spn, repeats=repeats)),
            "deep SPN with KN5, `--fast`": (fast := measure(*job, *spn, "--fast", repeats=repeats)),
        }
        references, hypotheses = Path(folder, "ref"), Path(folder, "hyp")
        references.write_text("".join((speech / part / "ref.txt").read_text() for part in PARTS))
        heading("Work", "Seconds", "Times Kaldi's", "MB", "WER")
        row("Kaldi, KN5", f"{kaldi.seconds:.1f}", "1", "", "")
        for name, cost in costs.items():
            hypotheses.write_text(cost.output)
            wer = re.findall(r"WER (\S+)", measure("lmspn-wer", references, hypotheses).output)[0]
            ratio = cost.seconds / kaldi.seconds
            row(name, f"{cost.seconds:.1f}", f"{ratio:.2f}", f"{cost.megabytes:.0f}", wer)
    same = [
        a == b for a, b in zip(exact.output.splitlines(), fast.output.splitlines(), strict=True)
    ]
    click.echo(f"\n`--fast` finds the exact best path for {sum(same)} of {len(same)} utterances.")


if __name__ == "__main__":
    main()
