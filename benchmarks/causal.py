"""A Hugging Face term beside a plain batched loop over the same hypotheses."""

import time
from itertools import islice

import click
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import rescoring
from benchmarks.common import heading, row
from lmspn.arrays import Floats
from lmspn.neural.devices import choose_device
from rescoring.data.utterance import NBest
from rescoring.features.causal import CausalModel, as_written

BATCH = 32


class PlainLoop:
    """Batches of texts of like length, so that little is padding."""

    def __init__(self, name: str, device: str) -> None:
        self.device, self.tokenizer = choose_device(device), AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(self.device)

    @torch.inference_mode()
    def __call__(self, lists: list[list[str]]) -> Floats:
        tokenizer, texts = self.tokenizer, []
        for written, stopped in map(as_written, lists):
            end = [] if stopped else [tokenizer.eos_token_id]
            encoded = tokenizer(written, add_special_tokens=False).input_ids
            texts += [torch.tensor([tokenizer.bos_token_id, *ids, *end]) for ids in encoded]
        order, scores = np.argsort([len(text) for text in texts]), np.zeros(len(texts))
        for rows in np.split(order, range(BATCH, len(order), BATCH)):
            ids = torch.nn.utils.rnn.pad_sequence([texts[i] for i in rows], True, -100)
            ids = ids.to(self.device)
            logits = self.model(ids[:, :-1].clamp(0), use_cache=False).logits
            losses = torch.nn.functional.cross_entropy(
                logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none"
            )
            scores[rows] = -losses.view(len(rows), -1).sum(1).cpu().numpy()
        return scores


@click.command()
@click.argument("lists")
@click.option("--model", default="distilbert/distilgpt2", show_default=True)
@click.option("--count", default=100, show_default=True, help="Lists to score, evenly spread.")
@click.option("--device", default="cpu", show_default=True)
def main(lists: str, model: str, count: int, device: str) -> None:
    """LISTS is a file or folder of n-best lists."""
    found = [u.hypotheses for u in rescoring.read(lists) if isinstance(u, NBest)]
    chosen = islice(found[:: max(len(found) // count, 1)], count)
    texts = [[" ".join(words) for words in hypotheses] for hypotheses in chosen]
    clock = time.process_time if device == "cpu" else time.perf_counter
    seconds, scores = [], []
    for kind in (PlainLoop, CausalModel):
        scorer = kind(model, device)
        scorer([["warm up"]])
        started = clock()
        scores.append(scorer(texts))
        seconds.append(clock() - started)
    heading("Hypotheses", "Plain loop, s", "lmspn, s", "Ratio", "Largest difference, nats")
    ratio, difference = seconds[1] / seconds[0], np.abs(scores[0] - scores[1]).max()
    row(str(len(scores[0])), *(f"{s:.1f}" for s in seconds), f"{ratio:.2f}", f"{difference:.1g}")


if __name__ == "__main__":
    main()
