"""Transcribes audio with Whisper, then rescores its lists. Needs lmspn's `audio` extra.

python examples/whisper.py --spn model.pt --kn5 kn5.arpa clip.wav ...
"""

from itertools import groupby

import click

import lmspn
import rescoring
from lmspn.cli.common import Command
from rescoring import Decoder


@click.command(cls=Command)
@click.argument("clips", nargs=-1, required=True)
@click.option("--spn")
@click.option("--kn5")
@click.option("--weights", help="From lmspn-tune.")
@click.option("--recogniser", default="openai/whisper-tiny", show_default=True)
def main(
    clips: tuple[str, ...], spn: str | None, kn5: str | None, weights: str | None, recogniser: str
) -> None:
    """Prints `id words` for each English clip; Whisper's own choice goes to stderr."""
    rescorer = rescoring.Rescorer(lmspn.load(spn, kn5), weights)
    results = rescorer.rescore(rescoring.read(*clips, decoder=Decoder(recogniser, language="en")))
    for id, group in groupby(results, lambda result: str(result.input.place.recording)):
        segments = list(group)
        first = (word for segment in segments for word in segment.first_pass())
        click.echo(" ".join(["first pass:", id, *first]), err=True)
        click.echo(" ".join([id, *(word for segment in segments for word in segment.best())]))


if __name__ == "__main__":
    main()
