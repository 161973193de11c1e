"""Prints a row of the results: three error rates, and the rare listed words that each got wrong."""

import click

import rescoring
from lmspn.text.rarity import rarity_in
from rescoring.glossary.entries import Glossaries

_RARE = 10.8  # as a rarity: twenty times in a million words


@click.command()
@click.argument("title")
@click.argument("ref")
@click.argument("glossary")
@click.argument("systems", nargs=3)
def main(title: str, ref: str, glossary: str, systems: tuple[str, ...]) -> None:
    glossaries, rarity = Glossaries(glossary), rarity_in("en")
    scores = [rescoring.wer(ref, system) for system in systems]
    wrong = [
        sum(
            said != heard and said in own.words and rarity[said] > _RARE
            for id, pairs in score.alignments.items()
            if (own := glossaries.of(id))
            for said, heard in pairs
            if said
        )
        for score in scores
    ]
    rates = " | ".join(f"{score.rate:.2f}" for score in scores)
    counts = " / ".join(f"{count:,}" for count in wrong)
    click.echo(f"| {title} | {rates} | {counts} |")


if __name__ == "__main__":
    main()
