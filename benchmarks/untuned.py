"""The automatic weights beside the first pass, on every set of lists and with any model."""

import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

import lmspn
import rescoring
from benchmarks.common import FOLDER, heading, row
from rescoring.evaluation.references import References

# A set's own model is made from the references of another part of it.
_OTHER = {
    "dev": "test",
    "test": "dev",
    "dev_clean": "dev_other",
    "dev_other": "dev_clean",
    "test_clean": "dev_clean",
}


def _sets(data: Path, scratch: Path) -> Iterator[tuple[tuple[str, str], tuple[Path, Path]]]:
    """((corpus, part), (lists, references))."""
    for path in sorted(data.glob("hyporadise/*.json.gz")):
        corpus, part, *_ = path.name.split(".")
        yield (corpus, part), (path, path)
    for path in sorted(data.glob("librispeech/*.tar.xz")):
        with tarfile.open(path) as archive:
            archive.extractall(scratch, filter="data")
        part = path.name.split(".")[0]
        yield ("librispeech", part), (scratch / part / "logdir", scratch / part / "ref.txt")
    yield ("talks", ""), (data / "talks/nbest.jsonl", data / "talks/ref.txt")
    for folder in (data / "ptb-speech/dev", data / "ptb-speech/test"):
        yield ("ptb-speech", folder.name), (folder / "nbest.txt.gz", folder / "ref.txt")


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--gutenberg", required=True, help="A KN5 of Project Gutenberg.")
@click.option("--ptb", required=True, help="The Penn Treebank's KN5.")
@click.option("--deep", help="Its deep SPN, for the lists and lattices of ptb-speech.")
def main(data: Path, gutenberg: str, ptb: str, deep: str | None) -> None:
    """DATA holds hyporadise/, librispeech/, talks/ and ptb-speech/."""
    models = [lmspn.load(kn5=gutenberg), lmspn.load(kn5=ptb)]
    heading("Lists", "First pass", "Gutenberg", "Penn Treebank", "Own")
    with tempfile.TemporaryDirectory() as scratch:
        sets = dict(_sets(data, Path(scratch)))
        for (corpus, part), (path, ref) in sets.items():
            lists, own = list(rescoring.read(path)), []
            if part in _OTHER:
                other = References(sets[corpus, _OTHER[part]][1])
                text = [" ".join(other.words(id, [])).lower() for id in other.transcripts]
                own = [lmspn.train_ngram(text)]
            systems = (rescoring.Rescorer(model).rescore(lists) for model in [None, *models, *own])
            rates = [f"{rescoring.wer(ref, system).rate:.2f}" for system in systems]
            row(f"{corpus} {part}".strip(), *rates, *[""] * (not own))
    if deep:
        _with_the_spn(data / "ptb-speech", lmspn.load(deep, ptb))


def _with_the_spn(speech: Path, model: lmspn.Mixture) -> None:
    click.echo()
    heading("ptb-speech test, deep SPN with KN5", "--lm-scale 10", "Automatic")
    old = lmspn.load(kn5=speech / "first_pass.arpa.gz")
    for name, file, old_lm in (("lists", "nbest.txt.gz", None), ("lattices", "lat.1.gz", old)):
        heard = list(rescoring.read(speech / "test" / file, words=speech / "words.txt"))
        rescorers = (
            rescoring.Rescorer(model, rescoring.Weights(scale), old_lm=old_lm)
            for scale in (10, None)
        )
        rates = (rescoring.wer(speech / "test/ref.txt", r.rescore(heard)).rate for r in rescorers)
        row(name, *(f"{rate:.2f}" for rate in rates))


if __name__ == "__main__":
    main()
