import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

import click

from lmspn.cli.common import INPUT, MODEL, Command, Number
from lmspn.files import write_atomically
from rescoring.api.inputs import Decoder
from rescoring.cli.options import TOKENS_HELP
from rescoring.data.results import Hypothesis, RescoredLattice
from rescoring.data.utterance import NBest, TimedWord, Utterance
from rescoring.data.weights import WeightVector
from rescoring.decoders import decoder
from rescoring.decoders.ctc.arrays import holds_arrays
from rescoring.formats.chosen import chosen_timed, has_word_times
from rescoring.formats.json.writing import place_fields, word_fields

MAX_NBEST = 100


@click.command(cls=Command, example="lmspn-decode recordings/ --boost names.txt -o nbest.jsonl")
@click.argument("paths", metavar="INPUT...", type=INPUT, nargs=-1, required=True)
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option(
    "--model",
    "--asr-model",
    type=MODEL,
    default=decoder.MODEL,
    show_default=True,
    metavar="NAME_OR_FOLDER",
    help="Whisper, or a CTC model.",
)
@click.option("--nbest", type=click.IntRange(1, MAX_NBEST), default=10, show_default=True)
@click.option(
    "--language", help="A code such as en.  [default: the model's own, or detected for each file]"
)
@click.option("--boost", type=INPUT, help="A glossary, or a folder with one for each recording.")
@click.option("--tokens", type=INPUT, help=TOKENS_HELP)
@click.option(
    "--frame-shift", type=Number(0, min_open=True), help="Seconds in a frame of posteriors."
)
@click.option("--device", default="auto", show_default=True, help="auto, cpu or cuda[:N].")
def main(paths: tuple[str, ...], output: str, frame_shift: float | None, **options: Any) -> None:
    """Decode audio or a CTC model's posteriors, files or folders, to n-best lists in JSON Lines."""
    own = Decoder(**options)
    arrays = list(filter(holds_arrays, paths))
    sounds = [path for path in paths if path not in arrays]
    decoded = chain(
        own.decode(sounds) if sounds else (),
        own.decode_arrays(arrays, frame_shift) if arrays else (),
    )
    with write_atomically(output) as file:
        for utterance, language in decoded:
            hypotheses, timed = _listed(utterance, own.nbest)
            record = {
                "id": utterance.id,
                **place_fields(utterance.place),
                "language": language,
                "hypotheses": [{"text": text, "score": score} for text, score in hypotheses],
                "words": word_fields(timed, utterance.place),
            }
            file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            file.flush()


def _listed(utterance: Utterance, count: int) -> tuple[list[Hypothesis], Sequence[TimedWord]]:
    """A lattice's scores hold the lexicon's, so they are totals like any recogniser's."""
    if isinstance(utterance, NBest):
        texts = map(" ".join, utterance.hypotheses)
        return list(map(Hypothesis, texts, utterance.acoustic.tolist())), utterance.timed
    result = RescoredLattice.of(utterance, WeightVector.of_flags(utterance.source.flags))
    hypotheses = [Hypothesis(text, round(score, 4)) for text, score in result.nbest(count)]
    return hypotheses, chosen_timed(result) if has_word_times(utterance) else ()
