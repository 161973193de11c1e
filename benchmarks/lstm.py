"""The peer for lists: a 2x650 LSTM with a full softmax, and random weights, scores every line."""

import gzip
import sys

import torch
from torch import nn

VOCABULARY, WIDTH, BATCH = 10_000, 650, 128


@torch.inference_mode()
def main(paths: list[str]) -> None:
    ids, hypotheses = {"</s>": 0}, []
    for path in paths:
        with gzip.open(path, "rt") as file:
            for line in file:
                hypotheses.append([0, *(ids.setdefault(w, len(ids)) for w in line.split()[3:]), 0])
    embed, lstm = nn.Embedding(VOCABULARY, WIDTH), nn.LSTM(WIDTH, WIDTH, 2)
    output = nn.Linear(WIDTH, VOCABULARY)
    hypotheses.sort(key=len)  # so that batches need next to no padding
    for first in range(0, len(hypotheses), BATCH):
        rows = [torch.tensor(words) for words in hypotheses[first : first + BATCH]]
        tokens = nn.utils.rnn.pad_sequence(rows, padding_value=-1)
        logits = output(lstm(embed(tokens[:-1].clamp(min=0)))[0])
        losses = nn.functional.cross_entropy(
            logits.flatten(0, 1), tokens[1:].flatten(), ignore_index=-1, reduction="none"
        )
        print(*losses.view(-1, len(rows)).sum(0).tolist(), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
