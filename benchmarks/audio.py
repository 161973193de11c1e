"""Whisper's lists: their cost beside bare CTranslate2, their errors, and a glossary's gain."""

import os
import time
from pathlib import Path

import click
import ctranslate2

from benchmarks.common import FOLDER, heading, measure, row
from rescoring.decoders.audio_files import recordings
from rescoring.decoders.sound import segments
from rescoring.decoders.tracks import sound_of
from rescoring.decoders.whisper.converting import converted
from rescoring.decoders.whisper.model import WhisperModel

NBEST = 8


def bare_seconds(model: str, audio: Path) -> float:
    """Only its own search, in 8 bits: no start-up, no spectrograms and no word times."""
    network = WhisperModel(model, "cpu")
    with converted(model) as folder:
        whisper = ctranslate2.models.Whisper(str(folder), compute_type="int8")
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    seconds = 0.0
    for path in recordings([audio]).values():
        for segment in segments(sound_of(path), network.rate):
            features = network.features(segment.samples)
            started = time.process_time()
            view = ctranslate2.StorageView.from_array(features)
            whisper.generate(view, [prompt], beam_size=NBEST, num_hypotheses=NBEST)
            seconds += time.process_time() - started
    return seconds


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


@click.command()
@click.option("--talks", type=FOLDER, required=True, help="Holds audio/, ref.txt and glossary.txt.")
@click.option("--exp", type=click.Path(path_type=Path), required=True, help="Keeps the outputs.")
@click.option("--model", default="openai/whisper-base", show_default=True)
def main(talks: Path, exp: Path, model: str) -> None:
    bare = bare_seconds(model, talks / "audio")
    decode = [
        "lmspn-decode",
        talks / "audio",
        "--model",
        model,
        "--nbest",
        NBEST,
        "--device",
        "cpu",
    ]
    boost, seconds = ["--boost", talks / "glossary.txt"], {}
    for name, options in {"plain": [], "prompted": boost}.items():
        before = children_seconds()
        measure(*decode, *options, "-o", exp / f"{name}.jsonl")
        seconds[name] = children_seconds() - before
    heading("Lists", "CPU seconds", "Times bare CTranslate2's")
    for name, own in {"bare": bare, **seconds}.items():
        row(name, f"{own:.0f}", f"{own / bare:.2f}")
    for name in seconds:
        measure("lmspn-rescore", exp / f"{name}.jsonl", *boost, "-o", exp / f"{name}-respelt.trn")
    outputs = [exp / f"{name}{end}" for name in seconds for end in (".jsonl", "-respelt.trn")]
    click.echo(measure("lmspn-wer", talks / "ref.txt", *outputs).output)


if __name__ == "__main__":
    main()
