"""Fits the odds of a respelling, and tries them on each set with that whole set left out.

It prints the weights for `rescoring/glossary/odds.py`. Run it from the project's root, as
`python -m recipes.defaults.glossary DATA`.
"""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.linear_model import LogisticRegression

import rescoring
from benchmarks.common import FOLDER, heading, row
from lmspn.text.rarity import rarity_in
from lmspn.text.words import Words, keys_of_all, pieces_of
from recipes.defaults.sets import unpacked
from rescoring.data.edits import edited
from rescoring.data.results import Rescored
from rescoring.glossary import odds
from rescoring.glossary.entries import AnyGlossary, Glossaries
from rescoring.glossary.spans import spans_of, targets_of
from rescoring.review.rows import rows_of

_AROUND = 3  # words on either side, over which a change is judged
_CALLS = 8  # of Earnings-21 and of PriMock57, whose transcripts are long


class Case(NamedTuple):
    corpus: str
    title: str
    heard: dict[str, str]
    said: dict[str, str]
    glossaries: Glossaries


def _texts(path: Path, count: int | None = None) -> dict[str, str]:
    utterances = list(rescoring.read(path, format=None if path.suffix == ".jsonl" else "text"))
    return {u.id: " ".join(u.first_pass()) for u in utterances[:count]}


def _cases(data: Path, scratch: Path) -> Iterator[Case]:
    words, calls, clinic, places = (
        unpacked(data / f"transcripts/{name}.tar.xz", scratch)
        for name in ("rare-words", "earnings21", "primock57", "dstc10")
    )
    lists = {id: text.split() for id, text in _texts(words / "lists.txt").items()}
    sets: dict[str, tuple[Path, Path, AnyGlossary]] = {
        "rare-words": (words / "rnnt.txt", words / "ref.txt", lists),
        "earnings21": (
            calls / "norm/microsoft.txt",
            calls / "norm/ref_conec.txt",
            calls / "glossaries",
        ),
        "dstc10": (places / "nbest.jsonl", places / "ref.txt", places / "glossary.txt"),
    }
    for corpus, (heard, said, boost) in sets.items():
        count = _CALLS if corpus == "earnings21" else None
        yield Case(corpus, corpus, _texts(heard, count), _texts(said), Glossaries(boost))
    # On correct text, with a glossary that was made for other speech, every change is an error.
    rare = sorted({word for listed in lists.values() for word in listed})
    for corpus, path, boost in (
        ("primock57", clinic / "norm/ref.txt", random.Random(0).sample(rare, 2000)),
        ("rare-words", words / "ref.txt", calls / "names.txt"),
    ):
        right = _texts(path, _CALLS if corpus == "primock57" else None)
        yield Case(corpus, f"{corpus}, correct", right, right, Glossaries(boost))


def _examples(case: Case) -> Iterator[list[float]]:
    """Each candidate's evidence, and last whether it takes errors away."""
    rarity = rarity_in("en")
    for id, text in case.heard.items():
        if not (glossary := case.glossaries.of(id)):
            continue
        pieces, spans = pieces_of(text), list(spans_of(text))
        heard, said = tuple(x.key for x in pieces), keys_of_all(case.said[id].split())
        numbers, places = {x.start: n for n, x in enumerate(pieces)}, _places(heard, said)
        passage = odds.PassageOdds(glossary, rarity, heard, id in case.glossaries.by_id)
        near = targets_of(glossary, rarity).near({span.keys for span in spans})
        for keys, start, _ in spans:
            first = numbers.get(start, 0)
            if (
                keys not in near
                or keys in glossary.entries
                or heard[first : first + len(keys)] != keys
            ):
                continue
            low, high = max(first - _AROUND, 0), min(first + len(keys) + _AROUND, len(heard))
            truth = said[places[low] : places[high]]
            for target in near[keys]:
                if evidence := passage.evidence(keys, target):
                    new = (*heard[low:first], *target, *heard[first + len(keys) : high])
                    errors = [Levenshtein.distance(x, truth) for x in (heard[low:high], new)]
                    is_right = errors[1] < errors[0] and set(target) <= set(truth)
                    yield [*map(evidence.__getitem__, odds.WEIGHTS), is_right]


def _places(heard: Words, said: Words) -> list[int]:
    """Where each place between the heard words lies among those said."""
    places = []
    for step in Levenshtein.opcodes(heard, said):
        places += [
            min(step.dest_start + n, step.dest_end) for n in range(step.src_end - step.src_start)
        ]
    return [0, *places[1:], len(said)]


def _fitted(tables: list[np.ndarray]) -> dict[str, float]:
    table = np.concatenate(tables)
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    weights = model.fit(table[:, :-1], table[:, -1]).coef_[0]
    return dict(zip(odds.WEIGHTS, weights.round(2).tolist(), strict=True))


def _all_accepted(result: Rescored) -> tuple[str, str]:
    edits = [found.edit for found in rows_of(result, result.best())]
    return result.id, edited(" ".join(result.first_pass()), edits)


@click.command()
@click.argument("data", type=FOLDER)
def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cases = list(_cases(data, Path(scratch)))
    tables = [np.array(list(_examples(case))) for case in cases]
    heading("Left out", "First pass", "By default", "With every suggestion")
    for case in cases:
        others = [x for x, other in zip(tables, cases, strict=True) if other.corpus != case.corpus]
        odds.WEIGHTS.update(_fitted(others))
        results = list(rescoring.Rescorer(None, boost=case.glossaries).rescore(case.heard))
        said = {id: case.said[id] for id in case.heard}
        texts = {x.id: " ".join(x.best()) for x in results}, dict(map(_all_accepted, results))
        row(case.title, *(f"{rescoring.wer(said, x).rate:.2f}" for x in (case.heard, *texts)))
    click.echo(f"\nOn all the sets: {_fitted(tables)}")


if __name__ == "__main__":
    main()
