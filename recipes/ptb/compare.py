"""Trains one comparison model, and writes its test perplexities to EXP/NAME.json."""

import json
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click
from comparison_models import Elman, FeedForward, Frequency, LogBilinear, Syntactic, fit_topics
from history_parser import PARSER, HistoryParser, has_parser

import lmspn
from lmspn.nn import Network, Schedule, train_network

SCHEDULES = {
    "lbl": Schedule(5, 0.008, 2048, decay_epochs=3, noise_epochs=2),
    "feedforward": Schedule(5, 0.008, 2048, decay_epochs=2, noise_epochs=2),
    "syntactic": Schedule(5, 0.008, 2048, decay_epochs=2, noise_epochs=2),
    "rnn": Schedule(7, 0.008, 2048, decay_epochs=2, noise_epochs=2),
    "lda-rnn": Schedule(7, 0.008, 2048, decay_epochs=2, noise_epochs=2),
}


@click.command()
@click.argument("name", type=click.Choice(["frequency", *SCHEDULES]))
@click.argument("exp", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--epochs", type=click.IntRange(1), help="In place of the model's own number.")
def main(name: str, exp: Path, epochs: int | None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if name == "syntactic" and not has_parser():
        logging.warning(
            f"The syntactic network is left out, as spaCy's {PARSER} is not installed. For that "
            f"row, run `pip install spacy && python -m spacy download {PARSER}`, and then the "
            "recipe with --stage 6."
        )
        return
    text = exp / "train.txt"
    builders: dict[str, Callable[[list[str]], Network]] = {
        "lbl": LogBilinear,
        "feedforward": FeedForward,
        "syntactic": lambda words: Syntactic(words, HistoryParser(words, text)),
        "rnn": Elman,
        "lda-rnn": lambda words: Elman(words, fit_topics(text, words)),
    }
    if name == "frequency":
        model: lmspn.LanguageModel = Frequency(text)
    else:
        schedule = replace(SCHEDULES[name], epochs=epochs or SCHEDULES[name].epochs)
        model = train_network(builders[name], text, exp / "valid.txt", schedule)
    mixture = lmspn.Mixture({"model": model, "kn5": lmspn.load(kn5=exp / "ptb.arpa")})
    scores = lmspn.perplexity(mixture, exp / "test.txt", carry_context=True)
    (exp / f"{name}.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    main()
