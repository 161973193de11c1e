"""Transcribes short clips with wav2vec2, and lmspn's decoder in place of the greedy one.

python examples/wav2vec2.py kn5.arpa clip.wav ...
"""

import sys

import torch
from transformers import AutoModelForCTC, AutoProcessor

from rescoring.ctc import build_decoder
from rescoring.decoders.sound import segments
from rescoring.decoders.tracks import sound_of

NAME, RATE = "facebook/wav2vec2-base-960h", 16_000

processor, network = AutoProcessor.from_pretrained(NAME), AutoModelForCTC.from_pretrained(NAME)
decoder = build_decoder(processor.tokenizer.get_vocab(), sys.argv[1])
for clip in sys.argv[2:]:
    for segment in segments(sound_of(clip), RATE):
        with torch.inference_mode():
            features = processor(segment.samples, sampling_rate=RATE, return_tensors="pt")
            print(decoder.decode(network(**features).logits))
