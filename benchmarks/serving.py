"""rank() beside a bare loop of kenlm's score(), and the price of carried context."""

import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import click
import kenlm

import lmspn
import rescoring
from benchmarks.common import heading, repeats_option, row
from rescoring.data.recordings import recording_in_id
from rescoring.data.utterance import NBest

_LISTS = 300  # through rank()


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


@click.command()
@click.argument("lists")
@click.option("--kn5", required=True, help="A KenLM model of lower-case text.")
@click.option("--deep", help="A deep SPN.")
@click.option("--recurrent", help="A recurrent SPN.")
@repeats_option
def main(lists: str, kn5: str, deep: str | None, recurrent: str | None, repeats: int) -> None:
    """LISTS has 10-best lists of whole recordings, such as LibriSpeech's dev_other."""
    utterances = [u for u in rescoring.read(lists) if isinstance(u, NBest)]
    requests = [
        [(" ".join(h).lower(), float(x)) for h, x in zip(u.hypotheses, u.acoustic, strict=True)]
        for u in islice(utterances, _LISTS)
    ]
    bare = kenlm.Model(kn5)
    rankers: dict[str, Callable[[list[tuple[str, float]]], object]] = {
        "kenlm's score()": lambda pairs: [bare.score(text) for text, _ in pairs],
        "rank(), KN5": rescoring.Rescorer(lmspn.load(kn5=kn5)).rank,
    }
    if deep:
        rankers["rank(), deep SPN with KN5"] = rescoring.Rescorer(lmspn.load(deep, kn5)).rank
    heading("Work", "CPU time", "Ratio")
    costs = {
        name: min(cpu_seconds(partial(list, map(rank, requests))) for _ in range(repeats))
        for name, rank in rankers.items()
    }
    for name, cost in costs.items():
        ratio = cost / costs["kenlm's score()"]
        row(name, f"{1000 * cost / len(requests):.3f} ms a list", f"{ratio:.0f}")
    if recurrent:
        rescorer = rescoring.Rescorer(lmspn.load(recurrent, kn5))
        reset = cpu_seconds(partial(list, rescorer.rescore(utterances)))
        carried = cpu_seconds(
            partial(list, rescorer.rescore_in_context(utterances, recording_in_id))
        )
        row("recurrent SPN with KN5", f"{reset:.1f} s", "1")
        row("the same with carried context", f"{carried:.1f} s", f"{carried / reset:.2f}")


if __name__ == "__main__":
    main()
