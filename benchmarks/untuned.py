"""The automatic weights beside the first pass, on every set of lists and with any model."""

import tempfile
from pathlib import Path

import click

import lmspn
import rescoring
from benchmarks.common import FOLDER, heading, row
from recipes.defaults.sets import list_sets, own_model


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--gutenberg", required=True, help="A KN5 of Project Gutenberg.")
@click.option("--ptb", required=True, help="The Penn Treebank's KN5.")
@click.option("--deep", help="Its deep SPN, for the lists and lattices of ptb-speech.")
def main(data: Path, gutenberg: str, ptb: str, deep: str | None) -> None:
    """DATA holds hyporadise/, librispeech/, talks/, ptb-speech/ and transcripts/."""
    models = [lmspn.load(kn5=gutenberg), lmspn.load(kn5=ptb)]
    heading("Lists", "First pass", "Gutenberg", "Penn Treebank", "Own")
    with tempfile.TemporaryDirectory() as scratch:
        sets = list(list_sets(data, Path(scratch)))
        for chosen in sets:
            lists, own = list(rescoring.read(chosen.lists)), own_model(chosen, sets)
            used = [None, *models, own] if own else [None, *models]
            systems = (rescoring.Rescorer(model).rescore(lists) for model in used)
            rates = [f"{rescoring.wer(chosen.references, system).rate:.2f}" for system in systems]
            row(chosen.name, *(rates if own else [*rates, ""]))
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
