import json

import numpy as np

from tests.helpers import write

LABELS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]
# "THE CAT SAT ON THE MAT", where greedy decoding hears KAT.
DOUBTFUL = [*"THE|", "KC", *"AT|SAT|ON|THE|MAT"]
RIGHT = "THE CAT SAT ON THE MAT"


def logits_of(steps, labels=LABELS, blank=0):
    """A frame for each step and a blank after it. A step's tokens are about equally likely."""
    matrix = np.full((2 * len(steps), len(labels)), 1e-7)
    matrix[1::2, blank] = 1
    for frame, step in enumerate(steps):
        for rank, token in enumerate(step):
            matrix[2 * frame, labels.index(token)] = 1 - 0.1 * rank
    return np.log(matrix / matrix.sum(1, keepdims=True)).astype(np.float32)


def saved(name="u.npy", steps=DOUBTFUL):
    write("vocab.json", json.dumps({label: number for number, label in enumerate(LABELS)}))
    np.save(name, logits_of(steps))
    return name
