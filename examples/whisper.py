"""Transcribes audio with Whisper's beam search, then rescores the beams with an SPN and KN5.

pip install transformers soundfile
python examples/whisper.py --spn model.pt --kn5 kn5.arpa clip.wav ...
"""

from pathlib import Path

import click

import lmspn
import rescoring

try:
    import soundfile
    from transformers import AutoProcessor, GenerationMixin, WhisperForConditionalGeneration
except ImportError as error:
    raise SystemExit(f"{error}\nRun: pip install transformers soundfile") from None

BEAMS = 10
MAX_SECONDS = 30  # Whisper's window


@click.command()
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--spn", required=True, type=click.Path(exists=True))
@click.option("--kn5", type=click.Path(exists=True))
@click.option("--recogniser", default="openai/whisper-tiny", show_default=True)
def main(clips: tuple[Path, ...], spn: str, kn5: str | None, recogniser: str) -> None:
    """Prints `id words` for each English 16 kHz clip; Whisper's own choice goes to stderr."""
    processor = AutoProcessor.from_pretrained(recogniser, language="en", task="transcribe")
    network = WhisperForConditionalGeneration.from_pretrained(recogniser)
    prompt = processor.tokenizer("", return_tensors="pt").input_ids[:, :-1]
    rescorer = rescoring.Rescorer(lmspn.load(spn, kn5))
    for clip in clips:
        audio, rate = soundfile.read(clip, always_2d=True)
        if len(audio) > MAX_SECONDS * rate:
            raise click.ClickException(f"{clip} is over {MAX_SECONDS} seconds long. Split it.")
        # Whisper's own generate() repeats the best beam; the general one returns them all.
        beams = GenerationMixin.generate(
            network,
            **processor(audio.mean(1), sampling_rate=rate, return_tensors="pt"),
            decoder_input_ids=prompt,
            num_beams=BEAMS,
            num_return_sequences=BEAMS,
            length_penalty=0.0,  # scores are then sums of log-probabilities, not means
            return_dict_in_generate=True,
            output_scores=True,
        )
        texts = [
            text.strip()
            for text in processor.batch_decode(beams.sequences, skip_special_tokens=True)
        ]
        ranked = rescorer.rank(zip(texts, beams.sequences_scores.tolist(), strict=True))
        click.echo(f"first pass: {clip.stem} {texts[0]}", err=True)
        click.echo(f"{clip.stem} {ranked[0].text}")


if __name__ == "__main__":
    main()
