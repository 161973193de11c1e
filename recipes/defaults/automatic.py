"""Chooses the constants of automatic weights on dev sets, and tries them on each corpus left out.

Run it from the project's root, as `python -m recipes.defaults.automatic`.
"""

import tempfile
from itertools import product, starmap
from pathlib import Path

import click
import numpy as np

import lmspn
import rescoring
from benchmarks.common import FOLDER, heading, row
from lmspn.arrays import Floats
from recipes.defaults.sets import ListSet, list_sets, own_model
from rescoring.data.results import RescoredList
from rescoring.engine.automatic import Rule, automatic_weights, fit_evidence
from rescoring.evaluation.references import References

_GRID = list(starmap(Rule, product((0.2, 0.3, 0.375), (30, 100, 300), (1.25, 1.5), (0.12, 0.2))))
_MOST_HARM = 0.05  # of WER, on any set with any model
_GOAL = 15.75  # on LibriSpeech's dev_other, with its best model


def _changes(lists: ListSet, model: lmspn.Mixture) -> Floats:
    """The first pass's WER, and then its change at each point of the grid."""
    rescorer, references = rescoring.Rescorer(model, allow_oov=True), References(lists.references)
    engine, errors, words = rescorer.engine, np.zeros(1 + len(_GRID)), 0
    for result in rescorer.rescore(references.matched(rescoring.read(lists.lists))):
        assert isinstance(result, RescoredList)
        nbest, scores, rows = result.input, result.scores, [0]
        evidence = fit_evidence(engine, scores, scores["n_words"])
        for rule in _GRID:
            rows.append(
                int(automatic_weights(engine, nbest, evidence, rule).total(scores).argmax())
            )
        id = references.find(nbest.id) or ""
        errors += references.edit_distances(id, nbest.hypotheses)[rows]
        words += references.errors(id, []).words
    return 100 * np.append(errors[0], errors[1:] - errors[0]) / words


def _best(runs: dict[str, list[Floats]]) -> int:
    """The point with the greatest relative gain, each corpus counting once, within the limits."""
    gains = np.mean([np.mean([run[1:] / run[0] for run in group], 0) for group in runs.values()], 0)
    harm = np.max([run[1:] for group in runs.values() for run in group], 0)
    shortfall = np.maximum(harm - _MOST_HARM, 0)
    if rates := [run[0] + run[1:] for run in runs.get("librispeech", ()) if run[0] > _GOAL]:
        shortfall += np.maximum(np.min(rates, 0) - _GOAL, 0)
    return int((gains + shortfall).argmin())


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--kn5", multiple=True, required=True, help="Models of general text.")
def main(data: Path, kn5: tuple[str, ...]) -> None:
    models = [lmspn.load(kn5=path) for path in kn5]
    runs: dict[str, list[Floats]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        sets = list(list_sets(data, Path(scratch)))
        for lists in sets:
            if not lists.is_test:
                for model in filter(None, [*models, own_model(lists, sets)]):
                    runs.setdefault(lists.corpus, []).append(_changes(lists, model))
    # Lists with no scores keep their first pass, whatever the constants.
    runs = {corpus: group for corpus, group in runs.items() if np.any([run[1:] for run in group])}
    heading("Left out", "Rule", "Its changes in WER, by set and model")
    for corpus, group in runs.items():
        best = _best({name: others for name, others in runs.items() if name != corpus})
        row(corpus, str(_GRID[best]), " ".join(f"{run[1 + best]:+.2f}" for run in group))
    row("nothing", str(_GRID[_best(runs)]), "")


if __name__ == "__main__":
    main()
