"""Our CTC decoder beside its peers, and how it grows with threads and with the audio."""

import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np

import lmspn
import rescoring
from benchmarks.common import heading, measure, row
from rescoring.ctc import build_decoder
from rescoring.decoders.ctc.label_files import labels_beside, read_labels

_PEERS = ("ctc-beam-decoder", "flashlight", "pyctcdecode")


def _timed(work: Callable[[], list[str]]) -> tuple[float, float, list[str]]:
    """(CPU seconds, seconds on the clock, the texts)."""
    cpu, clock = time.process_time(), time.perf_counter()
    texts = work()
    return time.process_time() - cpu, time.perf_counter() - clock, texts


@click.command()
@click.argument("arrays", type=click.Path(exists=True, path_type=Path))
@click.argument("references")
@click.option("--kn5", required=True, help="A KenLM binary.")
@click.option("--spn")
@click.option(
    "--peers", help="A Python with kenlm, ctc-beam-decoder, flashlight-text, pyctcdecode."
)
@click.option("--peer", "chosen", type=click.Choice(_PEERS), multiple=True, default=_PEERS)
def main(
    arrays: Path, references: str, kn5: str, spn: str | None, peers: str | None, chosen: list[str]
) -> None:
    """ARRAYS is an .npz of log posteriors, with vocab.json beside it. Loading is not timed.

    The targets: with KN5, no more CPU time than ctc-beam-decoder; with an SPN, at most ten times
    that of KN5; 1.7 times the throughput on two threads; time in proportion to the audio.
    """
    ids, logits = zip(
        *((id, x.astype(np.float32)) for id, x in np.load(arrays).items()), strict=True
    )
    labels, model = read_labels(labels_beside(arrays)), lmspn.load(kn5=kn5)
    heading("Decoder", "WER", "CPU seconds", "Ratio to the first")
    times = []

    def report(title: str, seconds: float, texts: list[str]) -> None:
        times.append(seconds)
        rate = rescoring.wer(references, dict(zip(ids, texts, strict=True))).rate
        row(title, f"{rate:.2f}", f"{seconds:.2f}", f"{seconds / times[0]:.2f}")

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as words:
        print(*sorted(model.words() - {"</s>", "<unk>"}), file=words, flush=True)
        for peer in chosen if peers else ():
            script = Path(__file__).with_name("ctc_peer.py")
            seconds, by_id = json.loads(
                measure(peers, script, peer, arrays, kn5, words.name).output
            )
            report(peer, seconds, [by_id[id] for id in ids])
    decoder = build_decoder(labels, model)
    report("KN5, decode()", *_timed(lambda: list(map(decoder.decode, logits)))[::2])
    models = {"KN5": model, "No model": None} | (
        {"SPN and KN5": lmspn.load(spn, kn5)} if spn else {}
    )
    for title, own in models.items():
        batch = build_decoder(labels, own).decode_batch  # anew, so that it remembers nothing
        report(f"{title}, decode_batch()", *_timed(partial(batch, logits, threads=1))[::2])

    one, two = (_timed(partial(decoder.decode_batch, logits * 5, threads=n))[1] for n in (1, 2))
    click.echo(f"\nTwo threads give {one / two:.2f} times the throughput.")
    joined = [np.concatenate(logits * copies) for copies in (1, 10)]
    short, long = (_timed(partial(decoder.decode_batch, [whole]))[0] for whole in joined)
    click.echo(
        f"As one recording: {short:.2f} s, and {long / short:.1f} times that for ten copies."
    )


if __name__ == "__main__":
    main()
