from itertools import islice

import click

from lmspn.cli.common import Command
from lmspn.cli.models import load_or_default, model_options
from lmspn.sampling import sample_sentences
from lmspn.text.matching import WordMatcher
from lmspn.text.sentences import split_sentence


@click.command(cls=Command, example="lmspn-generate the bank said --spn model.pt")
@click.argument("prompt", nargs=-1)
@model_options
@click.option(
    "-n", "--sentences", type=click.IntRange(1), default=5, show_default=True, help="How many."
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
def main(
    prompt: tuple[str, ...],
    spn: tuple[str, ...],
    kn5: tuple[str, ...],
    spn_weight: float | None,
    device: str,
    sentences: int,
    seed: int,
) -> None:
    """Sample sentences that begin with PROMPT."""
    mixture = load_or_default(spn, kn5, spn_weight, device)
    words, matcher = split_sentence(" ".join(prompt)), WordMatcher(mixture)
    tokens = [token for word in words for token in matcher.spell(word).tokens]
    for continuation in islice(sample_sentences(mixture, tokens, seed), sentences):
        click.echo(" ".join(words + continuation))
