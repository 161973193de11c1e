from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lmspn.cli.common import Command, Number, device_option, refuse_overwriting
from lmspn.training.presets import PRESETS

_POSITIVE = Number(0, min_open=True)


@click.command(cls=Command)
@click.argument("text")
@click.option("--valid", required=True, metavar="FILE", help="Text that picks the best weights.")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="Model file.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="deep", show_default=True)
@click.option("--context", type=click.IntRange(1, 32), help="Tokens of history in the window.")
@click.option("--vocab-size", type=click.IntRange(3), help="Keep the commonest words.  [default: all]")
@click.option(
    "--sentencepiece",
    metavar="SIZE_OR_MODEL",
    help="Predict subwords: a number of pieces to learn, or a sentencepiece .model file.",
)
@click.option("--epochs", type=click.IntRange(1), help="Passes over the text, at most.")
@click.option("--max-minutes", type=_POSITIVE, help="Fit the whole schedule into this time.")
@click.option("--learning-rate", type=_POSITIVE, help="The peak rate.")
@click.option("--batch-size", type=click.IntRange(1, 1 << 20), help="Tokens in a step.")
@click.option("--resume", is_flag=True, help="Go on from OUTPUT.resume, if it exists.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=1, show_default=True)
@device_option
def main(
    text: str,
    valid: str,
    output: Path,
    preset: str,
    context: int | None,
    vocab_size: int | None,
    sentencepiece: str | None,
    epochs: int | None,
    learning_rate: float | None,
    batch_size: int | None,
    **run_options: Any,
) -> None:
    """Train an SPN on TEXT, one sentence a line."""
    if vocab_size and sentencepiece:
        raise click.UsageError("give --vocab-size or --sentencepiece, not both.")
    refuse_overwriting(output, text, valid, sentencepiece)
    chosen = PRESETS[preset]
    schedule = _given(epochs=epochs, learning_rate=learning_rate, batch_size=batch_size)
    chosen = replace(
        chosen,
        schedule=replace(chosen.schedule, **schedule),
        config=chosen.config | _given(context=context),
    )
    pieces: int | Path | None = None
    if sentencepiece:
        pieces = int(sentencepiece) if sentencepiece.isdecimal() else Path(sentencepiece)

    from lmspn.training.run import train_model

    train_model(
        text, valid, output, chosen, vocabulary_size=vocab_size, sentencepiece=pieces, **run_options
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
