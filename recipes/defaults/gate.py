"""Chooses the limits of the gate on dev sets, and tries them on each corpus left out.

Each dev set's first half stands for a user's dev set. The second halves should pass if they are of
its corpus, and not otherwise: as a whole run, as recordings, and as lone utterances. Run it from
the project's root, as `python -m recipes.defaults.gate`.
"""

import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import numpy as np

import rescoring
from benchmarks.common import FOLDER, heading, row
from lmspn.arrays import Floats
from lmspn.text.words import keys_of_all
from recipes.defaults.sets import list_sets
from rescoring.data.utterance import Utterance
from rescoring.tuning.domain import Domain, Limits

_VALUES = (1, 2, 3), (3, 10), (0.04, 0.06, 0.1), (2, 4, 6)
_GRID = [Limits(*values) for values in product(*_VALUES)]
_POOLS = {"run": 500, "recording": 35, "alone": 1}  # utterances
_MOST = {"run": 500, "recording": 1400, "alone": 150}
_SAME_TEXT = {"chime4": "wsj", "ptb-speech": "wsj"}  # neither like nor unlike each other
_MISS = 3.0  # people mostly use weights on the speech that they tuned them for
_TIE = 1.03  # costs within this factor are alike, and the most lenient limits are taken

Passed = dict[tuple[str, str], list[Floats]]  # by (tuned on, used on): [pool size, limits]


def _passed(domain: Domain, utterances: list[Utterance]) -> Floats:
    """By their words alone, as whether lists have scores tells only some sets apart."""
    domains = [replace(domain, limits=limits) for limits in _GRID]
    evidence = np.array(list(map(domain.evidence, utterances[: max(_MOST.values())])))
    shares = []
    for kind, size in _POOLS.items():
        starts = range(0, min(len(evidence), _MOST[kind]), size)
        pools = [evidence[start : start + size] for start in starts]
        shares.append(
            [np.concatenate([d.admits(p, p.sum(0)) for p in pools]).mean() for d in domains]
        )
    return np.array(shares)


def _rates(passed: Passed, corpus: str | None, left_out: bool) -> tuple[Floats, Floats]:
    """(like speech turned away, unlike speech let in), with or without one corpus."""
    chosen = {pair: runs for pair, runs in passed.items() if (corpus in pair) != left_out}
    like = [np.mean(runs, 0) for (one, other), runs in chosen.items() if one == other]
    unlike = [np.mean(runs, 0) for (one, other), runs in chosen.items() if one != other]
    return 1 - np.mean(like, 0), np.mean(unlike, 0)


def _best(passed: Passed, without: str | None) -> int:
    missed, let_in = _rates(passed, without, left_out=True)
    costs = (_MISS * missed + let_in).sum(0)
    tied = np.flatnonzero(costs <= _TIE * costs.min()).tolist()
    return max(tied, key=lambda n: (_GRID[n].divergence, -costs[n]))


@click.command()
@click.argument("data", type=FOLDER)
def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        dev = [x for x in list_sets(data, Path(scratch)) if x.part.startswith("dev")]
        read = [(x.corpus, list(rescoring.read(x.lists))) for x in dev]
    passed: Passed = defaultdict(list)
    for (tuned_on, utterances), has_corrections in product(read, (False, True)):
        half = utterances[: len(utterances) // 2]
        words = {key for utterance in half for key in keys_of_all(utterance.first_pass())}
        domain = Domain.of_dev_set(half, words if has_corrections else ())
        for used_on, others in read:
            texts = {_SAME_TEXT.get(corpus, corpus) for corpus in (tuned_on, used_on)}
            if tuned_on == used_on or len(texts) == 2:
                passed[tuned_on, used_on].append(_passed(domain, others[len(others) // 2 :]))
    kinds = ", ".join(_POOLS)
    heading("Left out", "Limits", f"Like speech turned away: {kinds}", "Unlike speech let in")
    for corpus in dict.fromkeys(corpus for corpus, _ in read):
        best = _best(passed, corpus)
        rates = _rates(passed, corpus, left_out=False)
        row(corpus, str(_GRID[best]), *(", ".join(f"{x:.0%}" for x in r[:, best]) for r in rates))
    row("nothing", str(_GRID[_best(passed, None)]), "", "")


if __name__ == "__main__":
    main()
