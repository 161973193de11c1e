"""Transcribes short clips with wav2vec2, and lmspn's decoder in place of the greedy one.

python examples/wav2vec2.py kn5.arpa clip.wav ...
"""

import sys

import torch
from transformers import AutoModelForCTC, AutoProcessor

from rescoring.ctc import build_decoder
from rescoring.decoders.sound import segments

NAME, RATE = "facebook/wav2vec2-base-960h", 16_000

processor, network = AutoProcessor.from_pretrained(NAME), AutoModelForCTC.from_pretrained(NAME)
decoder = build_decoder(processor.tokenizer.get_vocab(), sys.argv[1])
for clip in sys.argv[2:]:
    for _, samples in segments(clip, RATE):
        with torch.inference_mode():
            logits = network(**processor(samples, sampling_rate=RATE, return_tensors="pt")).logits
        print(decoder.decode(logits))
