"""Transcribes audio with wav2vec2, using an SPN with KN5 inside pyctcdecode's beam search.

pip install 'lmspn[ctc]' transformers soundfile
python examples/wav2vec2.py --spn model.pt --kn5 kn5.arpa clip.wav ...
"""

from pathlib import Path

import click
import torch

import lmspn

try:
    import soundfile
    from transformers import AutoModelForCTC, AutoProcessor

    from rescoring.ctc import build_decoder
except ImportError as error:
    raise SystemExit(f"{error}\nRun: pip install 'lmspn[ctc]' transformers soundfile") from None


@click.command()
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--spn", required=True, type=click.Path(exists=True))
@click.option("--kn5", type=click.Path(exists=True))
@click.option("--recogniser", default="facebook/wav2vec2-base-960h", show_default=True)
def main(clips: tuple[Path, ...], spn: str, kn5: str | None, recogniser: str) -> None:
    """Prints `id words` for each 16 kHz clip; the text with no LM goes to stderr."""
    processor = AutoProcessor.from_pretrained(recogniser)
    network = AutoModelForCTC.from_pretrained(recogniser)
    labels = processor.tokenizer.convert_ids_to_tokens(range(network.config.vocab_size))
    decoder = build_decoder(labels, lmspn.load(spn, kn5))
    for clip in clips:
        audio, rate = soundfile.read(clip, always_2d=True)
        with torch.inference_mode():
            inputs = processor(audio.mean(1), sampling_rate=rate, return_tensors="pt")
            logits = network(**inputs).logits[0]
        click.echo(f"first pass: {clip.stem} {processor.decode(logits.argmax(1))}", err=True)
        click.echo(f"{clip.stem} {decoder.decode(logits.numpy())}")


if __name__ == "__main__":
    main()
