from pathlib import Path
from typing import Any

import click

from lmspn.building import LARGE_MINUTES, LIMITS, train
from lmspn.cli.common import INPUT, MODEL, MODELS, Command, Number, Section, device_option
from lmspn.networks.presets import PRESETS

_SCHEDULE, _PAPER = Section("Schedule"), Section("The paper's settings", last=True)
_POSITIVE = Number(0, min_open=True)
_WHOLE = {name: click.IntRange(*limits) for name, limits in LIMITS.items()}


@click.command(cls=Command, example="lmspn-train train.txt -o model.pt --max-minutes 10")
@click.argument("text", type=INPUT, nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The model to write.")
@click.option(
    "--valid", type=INPUT, help="Text that picks the best weights.  [default: held out of TEXT]"
)
@click.option("--resume", is_flag=True, help="Go on from OUTPUT.resume, if it exists.")
@MODELS.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="deep",
    show_default=True,
    help="quick is for a first try, and large for many millions of words.",
)
@MODELS.option("--context", type=_WHOLE["context"], help="Tokens of history in the window.")
@MODELS.option(
    "--vocab-size", type=_WHOLE["vocab_size"], help="Keep the commonest words.  [default: all]"
)
@MODELS.option(
    "--sentencepiece",
    type=INPUT,
    metavar="SIZE_OR_MODEL",
    help="Predict subwords: a number of pieces to learn, or a sentencepiece .model file.",
)
@MODELS.option("--adapt", type=MODEL, help="Fine-tune this model, adding the text's new words.")
@MODELS.option(
    "--for-mixture",
    type=MODEL,
    help="Fine-tune this model of TEXT, to predict what a KN5 of TEXT does not.",
)
@device_option
@_SCHEDULE.option(
    "--max-minutes",
    type=_POSITIVE,
    help=f"Fit the whole schedule into this time.  [default: {LARGE_MINUTES:g} for large]",
)
@_SCHEDULE.option("--epochs", type=_WHOLE["epochs"], help="Passes over the text, at most.")
@_SCHEDULE.option("--learning-rate", type=_POSITIVE, help="The peak rate.  [default: by text size]")
@_SCHEDULE.option("--batch-size", type=_WHOLE["batch_size"], help="Tokens in a step.")
@_SCHEDULE.option("--seed", type=_WHOLE["seed"], default=1, show_default=True)
@_PAPER.option("--init-from", type=MODEL, help="Start from this model, growing it to --context.")
@_PAPER.option(
    "--degree", type=_WHOLE["degree"], help="Of the paper preset's polynomial.  [default: 2]"
)
@_PAPER.option(
    "--optimizer",
    type=click.Choice(["auto", "sgd"]),
    default="auto",
    show_default=True,
    help="auto is the preset's own; sgd gives the paper preset the paper's settings.",
)
def main(text: tuple[str, ...], sentencepiece: str | None, **options: Any) -> None:
    """Train an SPN on TEXT: files or folders, with one sentence a line."""
    pieces = int(sentencepiece) if sentencepiece and sentencepiece.isdecimal() else sentencepiece
    train(list(map(Path, text)), sentencepiece=pieces, **options)
