import json

import click

from lmspn.cli.common import INPUT, MODEL, Command
from lmspn.files import write_atomically
from rescoring.api.inputs import Decoder
from rescoring.decoders import decoder
from rescoring.formats.json.writing import place_fields, word_fields

MAX_NBEST = 100


@click.command(cls=Command, example="lmspn-decode recordings/ --boost names.txt -o nbest.jsonl")
@click.argument("paths", metavar="AUDIO...", type=INPUT, nargs=-1, required=True)
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option(
    "--model", type=MODEL, default=decoder.MODEL, show_default=True, metavar="NAME_OR_FOLDER"
)
@click.option("--nbest", type=click.IntRange(1, MAX_NBEST), default=10, show_default=True)
@click.option(
    "--language", help="A code such as en.  [default: the model's own, or detected for each file]"
)
@click.option("--boost", type=INPUT, help="A glossary, or a folder with one for each recording.")
@click.option("--device", default="auto", show_default=True, help="auto, cpu or cuda[:N].")
def main(
    paths: tuple[str, ...],
    output: str,
    model: str,
    nbest: int,
    language: str | None,
    boost: str | None,
    device: str,
) -> None:
    """Transcribe AUDIO, files or folders, to n-best lists in JSON Lines, with Whisper."""
    decoded = Decoder(model, language, device, nbest, boost).decode(paths, skips_bad=True)
    with write_atomically(output) as file:
        for utterance, own_language in decoded:
            pairs = zip(utterance.hypotheses, utterance.acoustic.tolist(), strict=True)
            record = {
                "id": utterance.id,
                **place_fields(utterance.place),
                "language": own_language,
                "hypotheses": [{"text": " ".join(words), "score": score} for words, score in pairs],
                "words": word_fields(utterance.timed),
            }
            file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            file.flush()
