"""Transcribes audio with wav2vec2, with an SPN, KN5 or both inside pyctcdecode's beam search.

Needs lmspn's `audio` and `ctc` extras.

python examples/wav2vec2.py --kn5 kn5.arpa --lists dev.jsonl dev/
lmspn-tune dev.jsonl --kn5 kn5.arpa --ref dev.txt -o weights.json
python examples/wav2vec2.py --kn5 kn5.arpa --weights weights.json clip.wav ...
"""

import json
from typing import IO

import click
import numpy as np
import torch
from transformers import AutoModelForCTC, AutoProcessor

import lmspn
import rescoring
from lmspn.cli.common import Command
from rescoring.ctc import build_decoder
from rescoring.decoders.audio_files import recordings, segment_ids
from rescoring.decoders.sound import segments

SHORTEST_INPUT = 400  # samples: the network's first window


@click.command(cls=Command)
@click.argument("clips", nargs=-1, required=True)
@click.option("--spn")
@click.option("--kn5")
@click.option("--weights", help="From lmspn-tune.")
@click.option("--lists", type=click.File("x"), help="A new file for the beams, for lmspn-tune.")
@click.option("--recogniser", default="facebook/wav2vec2-base-960h", show_default=True)
@torch.inference_mode()
def main(
    clips: tuple[str, ...],
    spn: str | None,
    kn5: str | None,
    weights: str | None,
    lists: IO[str] | None,
    recogniser: str,
) -> None:
    """Prints `id words` for each clip; the text with no LM goes to stderr."""
    model, files = lmspn.load(spn, kn5), recordings(clips)
    processor = AutoProcessor.from_pretrained(recogniser)
    network = AutoModelForCTC.from_pretrained(recogniser)
    rate = processor.feature_extractor.sampling_rate
    labels = processor.tokenizer.convert_ids_to_tokens(range(network.config.vocab_size))
    decoder = build_decoder(labels, model, weights)
    # The search has only the LM and a word penalty. The other tuned terms rank its last beams.
    rescorer = rescoring.Rescorer(model, weights) if weights else None
    for id, clip in files.items():
        first_pass, result, found = [], [], []
        for _, samples in segments(clip, rate):
            padded = np.pad(samples, (0, max(SHORTEST_INPUT - len(samples), 0)))
            logits = network(**processor(padded, sampling_rate=rate, return_tensors="pt")).logits[0]
            beams = [
                (b[0], float(b[3])) for b in decoder.decode_beams(logits.numpy())
            ]  # no LM in it
            first_pass.append(processor.decode(logits.argmax(1)))
            found.append(sorted(beams, key=lambda beam: -beam[1]))
            result.append(rescorer.rank(found[-1])[0].text if rescorer else beams[0][0])
        click.echo(" ".join(["first pass:", id, *first_pass]), err=True)
        click.echo(" ".join([id, *result]))
        if lists:
            for own, beams in zip(segment_ids(id, len(found), files), found, strict=True):
                print(json.dumps({"id": own, "hypotheses": beams}), file=lists)


if __name__ == "__main__":
    main()
