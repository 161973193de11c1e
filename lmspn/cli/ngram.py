from pathlib import Path

import click

from lmspn.building import DEFAULT_MEMORY, LIMITS, write_ngram
from lmspn.cli.common import INPUT, Command


@click.command(cls=Command, example="lmspn-ngram train.txt -o lm.bin")
@click.argument("texts", metavar="TEXT...", type=INPUT, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    help="KenLM's binary format if it ends in .bin; otherwise ARPA, packed if .gz, .bz2 or .xz.",
)
@click.option(
    "--order",
    type=click.IntRange(*LIMITS["order"]),
    default=5,
    show_default=True,
    help="Words in the longest n-grams.",
)
@click.option(
    "--prune",
    default="0",
    metavar="N,N,...",
    help="Leave out the 1-grams, 2-grams, ... seen at most this often, as lmplz does: 0,0,1 "
    "drops those of three words or more that occur once.",
)
@click.option(
    "--memory",
    default=DEFAULT_MEMORY,
    show_default=True,
    metavar="SIZE",
    help="Past this, spill to TMPDIR.",
)
def main(texts: tuple[str, ...], output: str, order: int, prune: str, memory: str) -> None:
    """Estimate a modified Kneser-Ney model from TEXT: files or folders, one sentence a line."""
    write_ngram(list(map(Path, texts)), output, order, prune, memory)
