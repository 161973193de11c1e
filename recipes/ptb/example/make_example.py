"""Speaks sentences.txt with flite and decodes it with pocketsphinx into nbest.txt and ref.txt.

Needs the `flite` program and `pip install pocketsphinx`. The first pass uses a bigram:

    lmspn-ngram exp/ptb/train.txt --order 2 -o bigram.arpa
    python recipes/ptb/example/make_example.py bigram.arpa
"""

import subprocess
import sys
import tempfile
import wave
from pathlib import Path

from pocketsphinx import Decoder

HERE = Path(__file__).parent
VOICES = ["awb", "kal16", "rms", "slt"]
HYPOTHESES = 20


def main(bigram: str) -> None:
    decoder = Decoder(lm=bigram, loglevel="ERROR")
    references = []
    with tempfile.TemporaryDirectory() as folder:
        audio, lattices = Path(folder, "speech.wav"), []
        for number, sentence in enumerate((HERE / "sentences.txt").read_text().splitlines()):
            voice = VOICES[number % len(VOICES)]
            id = f"{voice}-{number + 1:03d}"
            subprocess.run(["flite", "-voice", voice, "-t", sentence, "-o", audio], check=True)
            with wave.open(str(audio)) as speech:
                decoder.start_utt()
                decoder.process_raw(speech.readframes(speech.getnframes()), full_utt=True)
                decoder.end_utt()
            lattices.append(f"{folder}/{id}.slf")
            decoder.get_lattice().write_htk(lattices[-1])
            references.append(f"{id} {sentence}\n")
        # pocketsphinx's lattices have acoustic scores only, so the bigram's are put back.
        options = [
            "--output-format",
            "nbest",
            "--nbest",
            str(HYPOTHESES),
            "-o",
            str(HERE / "nbest.txt"),
        ]
        subprocess.run(["lmspn-rescore", *lattices, "--kn5", bigram, *options], check=True)
    (HERE / "ref.txt").write_text("".join(references))


if __name__ == "__main__":
    main(sys.argv[1])
