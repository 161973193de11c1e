"""Chooses the automatic weights of the CTC search, and tries them on each corpus left out.

Run it from the project's root, as `python -m recipes.defaults.ctc DATA --gutenberg KN5`.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import click

import lmspn
import rescoring
from benchmarks.common import FOLDER, heading, row
from rescoring.decoders.ctc.decoding import heard_in_arrays
from rescoring.decoders.ctc.frames import wins_of
from rescoring.decoders.ctc.labels import labels_for
from rescoring.decoders.ctc.lexicon import Lexicons
from rescoring.decoders.ctc.search import Search
from rescoring.decoders.ctc.weights import RULES, Rule
from rescoring.evaluation.references import References

_SETS = ("wav2vec2/books", "wav2vec2/voices", "wav2vec2/calls", "parakeet/calls")
_SCALES = list(product((0.0, 0.1, 0.2), (0.3, 0.5, 0.7, 0.9), (0.6, 0.8, 1.0, 1.2)))
_BONUSES = (-1, 0, 1)
_GRIDS = {
    "lexicon": [Rule(*scales, bonus) for scales, bonus in product(_SCALES, _BONUSES)],
    "model": [
        Rule(*scales, *rest)
        for scales, *rest in product(_SCALES, (0, 1), (0.1, 0.3), (0.5,), (0, 0.6, 1.0, 1.4))
    ],
    "spn": [
        RULES["model"]._replace(slope=slope, most_scale=most, lexicon_share=share)
        for slope, most, share in product((0.9, 1.15), (1.2, 1.5), (0.03, 0.1, 0.3))
    ],
}


class Trial(NamedTuple):
    corpus: str
    title: str
    words: int
    greedy: int  # errors
    errors: Callable[[Rule], int]


def _trial(data: Path, name: str, title: str, model: lmspn.Mixture | None) -> Trial:
    names, pool = zip(*heard_in_arrays([data / f"{name}.npz"], None, None, None), strict=True)
    labels = labels_for(names[0], wins_of([heard.frames for heard in pool]))
    corpus, lexicons, rescorer = Path(name).name, Lexicons(model), rescoring.Rescorer(model)
    references = References(data / f"{corpus}.ref.txt")
    usual = Search(pool, labels, lexicons, "en")

    @cache
    def errors_under(rule: Rule) -> int:
        RULES[lexicons.kind] = rule
        lattices = map(Search(pool, labels, lexicons, "en").lattice, range(len(pool)))
        return sum(
            references.errors(x.id, x.best()).total for x in rescorer.run().results(lattices)
        )

    def errors(rule: Rule) -> int:
        """Many rules give this set one same scale."""
        scale = rule.scale(usual.doubt, usual.gain)
        return errors_under(
            rule._replace(least_scale=scale, slope=0, most_scale=scale, full_gain=0)
        )

    greedy = references.score({x.id: labels.greedy(x.frames.best) for x in pool})
    return Trial(corpus, f"{name}, {title}", greedy.length, greedy.errors, errors)


def _best(grid: list[Rule], trials: list[Trial]) -> Rule:
    """Each trial counts by the share of its greedy errors that are left."""
    return min(grid, key=lambda rule: sum(trial.errors(rule) / trial.greedy for trial in trials))


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--gutenberg", required=True, help="The LibriSpeech recipe's KN5.")
@click.option(
    "--spn",
    nargs=2,
    metavar="OF_BOOKS OF_CALLS",
    help="As the CTC recipe has them. Only the rule for SPNs is then chosen.",
)
def main(data: Path, gutenberg: str, spn: tuple[str, str] | None) -> None:
    data, books = data / "ctc", lmspn.load(spn and spn[0], gutenberg)
    calls = lmspn.train_ngram(data / "calls.text.txt")
    if spn:
        calls = lmspn.Mixture(lmspn.load(spn[1]).models | calls.models)
        own = {name: calls if "calls" in name else books for name in _SETS}
        trials = {"spn": [_trial(data, name, "SPN and KN5", own[name]) for name in _SETS]}
    else:
        models = {"KN5 of books": books, "KN5 of calls": calls}
        trials = {
            "lexicon": [_trial(data, name, "no model", None) for name in _SETS],
            "model": [_trial(data, name, *model) for model in models.items() for name in _SETS],
        }
    heading("Set", "Greedy", "Its corpus left out", "Errors", "Fitted on all", "Errors")
    for kind in trials:
        grid = _GRIDS[kind]
        chosen = _best(grid, trials[kind])
        for trial in trials[kind]:
            fair = _best(grid, [other for other in trials[kind] if other.corpus != trial.corpus])
            cells = [f"{100 * trial.greedy / trial.words:.2f}"]
            for errors in map(trial.errors, (fair, chosen)):
                cells += [f"{100 * errors / trial.words:.2f}", str(errors)]
            row(trial.title, *cells)
        RULES[kind] = chosen  # the next kind's rules lean on it
        row(f"{kind}: {chosen}", *[""] * 5)


if __name__ == "__main__":
    main()
