"""Decodes one set with one other CTC decoder, and prints its CPU seconds and texts as JSON.

`benchmarks.ctc` runs it with the peers' own Python, so it imports nothing of lmspn.
"""

import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_WEIGHT, _BEAM = 0.8, 50  # flashlight's, the weight for natural logs


def _like_pyctcdecode(module: str, labels: list[str], kn5: str, words: list[str]) -> Any:
    return importlib.import_module(module).build_ctcdecoder(labels, kn5, words).decode


def _flashlight(labels: list[str], kn5: str, words: list[str]) -> Callable[[Any], str]:
    """With a closed lexicon, for models of letters."""
    api = importlib.import_module("flashlight.lib.text.decoder")
    vocabulary = importlib.import_module("flashlight.lib.text.dictionary").Dictionary()
    words = ["<unk>", *(word for word in words if set(word) <= set(labels))]
    for word in words:
        vocabulary.add_entry(word)
    model = importlib.import_module("flashlight.lib.text.decoder.kenlm").KenLM(kn5, vocabulary)
    column, space = {label: n for n, label in enumerate(labels)}, labels.index(" ")
    trie, start = api.Trie(len(labels), space), model.start(False)
    for number, word in enumerate(words[1:], 1):
        trie.insert([*map(column.get, word), space], number, model.score(start, number)[1])
    trie.smear(api.SmearingMode.MAX)
    scores = (_WEIGHT * math.log(10), 0.0, -math.inf, 0.0)  # LM, word, unknown word, silence
    options = api.LexiconDecoderOptions(
        _BEAM, len(labels), 25.0, *scores, False, api.CriterionType.CTC
    )
    decoder = api.LexiconDecoder(options, trie, model, space, labels.index(""), 0, [], False)

    def decode(logits: Any) -> str:
        best = decoder.decode(logits.ctypes.data, *logits.shape)[0]
        return " ".join(words[number] for number in best.words if number >= 0)

    return decode


def main(peer: str, arrays: str, kn5: str, word_list: str) -> None:
    names = json.loads(Path(arrays).with_name("vocab.json").read_bytes())
    labels = [
        {"<pad>": "", "|": " "}.get(name, name.lower()) for name in sorted(names, key=names.get)
    ]
    words = Path(word_list).read_text("utf-8").split()
    if peer == "flashlight":
        decode = _flashlight(labels, kn5, words)
    else:
        decode = _like_pyctcdecode(peer.replace("-", "_"), labels, kn5, words)
    logits = {id: array.astype(np.float32) for id, array in np.load(arrays).items()}
    started = time.process_time()
    texts = {id: decode(array) for id, array in logits.items()}
    json.dump([time.process_time() - started, texts], sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
