from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lmspn.cli.common import INPUT, MODEL, Command, Number, device_option
from lmspn.files import files_in
from lmspn.networks.presets import PAPER_SGD, PRESETS
from lmspn.text.preparation import warn_if_raw

_POSITIVE = Number(0, min_open=True)
_LARGE_MINUTES = 60.0
_DENSE_BATCH = 512  # a dense normaliser keeps [batch, vocabulary] values for each power


@click.command(cls=Command)
@click.argument("text", type=INPUT, nargs=-1, required=True)
@click.option(
    "--valid", type=INPUT, help="Text that picks the best weights.  [default: held out of TEXT]"
)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="Model file.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="deep", show_default=True)
@click.option("--context", type=click.IntRange(1, 32), help="Tokens of history in the window.")
@click.option(
    "--vocab-size", type=click.IntRange(3), help="Keep the commonest words.  [default: all]"
)
@click.option(
    "--sentencepiece",
    type=INPUT,
    metavar="SIZE_OR_MODEL",
    help="Predict subwords: a number of pieces to learn, or a sentencepiece .model file.",
)
@click.option("--init-from", type=MODEL, help="Start from this model, growing it to --context.")
@click.option("--adapt", type=MODEL, help="Fine-tune this model, adding the text's new words.")
@click.option(
    "--degree", type=click.IntRange(1, 12), help="Of the paper preset's polynomial.  [default: 2]"
)
@click.option(
    "--optimizer",
    type=click.Choice(["auto", "sgd"]),
    default="auto",
    show_default=True,
    help="auto is the preset's own; sgd gives the paper preset the paper's settings.",
)
@click.option("--epochs", type=click.IntRange(1), help="Passes over the text, at most.")
@click.option(
    "--max-minutes",
    type=_POSITIVE,
    help="Fit the whole schedule into this time.  [default: 60 for large]",
)
@click.option("--learning-rate", type=_POSITIVE, help="The peak rate.  [default: by text size]")
@click.option("--batch-size", type=click.IntRange(1, 1 << 20), help="Tokens in a step.")
@click.option("--resume", is_flag=True, help="Go on from OUTPUT.resume, if it exists.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=1, show_default=True)
@device_option
def main(
    text: tuple[str, ...],
    valid: str | None,
    output: Path,
    preset: str,
    context: int | None,
    vocab_size: int | None,
    sentencepiece: str | None,
    init_from: str | None,
    adapt: str | None,
    degree: int | None,
    optimizer: str,
    epochs: int | None,
    batch_size: int | None,
    max_minutes: float | None,
    **run_options: Any,
) -> None:
    """Train an SPN on TEXT: files or folders, with one sentence a line."""
    if sum(map(bool, (vocab_size, sentencepiece, init_from, adapt))) > 1:
        raise click.UsageError(
            "--vocab-size, --sentencepiece, --init-from and --adapt each set the vocabulary. "
            "Give one."
        )
    if adapt and (context or degree or optimizer == "sgd"):
        raise click.UsageError(
            "--adapt keeps the model's shape. Leave out --context, --degree and --optimizer."
        )
    if init_from and PRESETS[preset].sizes_itself:
        raise click.UsageError(f"--preset {preset} chooses its own size. Give --adapt instead.")
    if preset != "paper" and (degree or optimizer == "sgd"):
        raise click.UsageError("--degree and --optimizer sgd need --preset paper.")
    files, held_out = files_in(text), [valid] if valid else []
    warn_if_raw(*files, *held_out)
    chosen = PAPER_SGD if optimizer == "sgd" else PRESETS[preset]
    if degree not in (None, 2):
        batch_size = batch_size or min(chosen.schedule.batch_size, _DENSE_BATCH)
    if chosen.sizes_itself and not (max_minutes or epochs or adapt):
        max_minutes = _LARGE_MINUTES
    config = chosen.config | _given(context=context, degree=degree)
    chosen = replace(chosen, config=config)
    pieces: int | Path | None = None
    if sentencepiece:
        pieces = int(sentencepiece) if sentencepiece.isdecimal() else Path(sentencepiece)

    from lmspn.training.run import train_model

    train_model(
        files,
        valid,
        output,
        chosen,
        vocabulary_size=vocab_size,
        sentencepiece=pieces,
        init_from=init_from,
        adapt=adapt,
        epochs=epochs,
        batch_size=batch_size,
        max_minutes=max_minutes,
        **run_options,
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
