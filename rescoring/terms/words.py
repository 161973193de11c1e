"""Terms that add up a number for each word, whatever its neighbours."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lmspn.arrays import Floats, flatten
from lmspn.text.sentences import END
from lmspn.text.words import spoken
from rescoring.data.results import RescoredLattice
from rescoring.terms.model import ModelTerm
from rescoring.terms.term import Batch, Term


class WordTerm(Term):
    scores_arcs = True

    def __init__(self, of_labels: Callable[[Sequence[str]], Floats]) -> None:
        self.of_labels = of_labels

    @classmethod
    def each(cls, value_of: Callable[[str], float]) -> "WordTerm":
        return cls(lambda labels: np.array([value_of(label) for label in labels], float))

    def of_lists(self, batch: Batch) -> Floats:
        return batch.sums(self.of_labels(batch.labels)[batch.label])

    def of_arcs(self, results: list[RescoredLattice], name: str) -> list[RescoredLattice]:
        # Archives share one long list of labels, so only those in use are looked up.
        index: dict[str, int] = {}
        places = []
        for result in results:
            used, place = np.unique(result.input.label, return_inverse=True)
            labels = (result.input.labels[number] for number in used.tolist())
            places.append(np.array([index.setdefault(x, len(index)) for x in labels])[place])
        values = self.of_labels(list(index))
        return [
            replace(result, terms=result.terms.plus(**{name: values[place][result.origin]}))
            for result, place in zip(results, places, strict=True)
        ]


def frequency(mixture: ModelTerm | None) -> WordTerm | None:
    """The words' unigram log probabilities, which an end-to-end recogniser has counted already."""
    if mixture is None or mixture.model.logprobs_without_history([END]) is None:
        return None

    def of_labels(labels: Sequence[str]) -> Floats:
        index = {END: 0}
        spelt = map(mixture.spell, labels)
        ids, lengths = flatten([[index.setdefault(t, len(index)) for t in s] for s in spelt])
        logprobs = mixture.model.logprobs_without_history(list(index))
        assert logprobs is not None
        owner = np.repeat(np.arange(len(labels)), lengths)
        return np.bincount(owner, logprobs[ids], len(labels)).astype(float)

    return WordTerm(of_labels)


def oov_letters(mixture: ModelTerm | None) -> WordTerm | None:
    """With only a flat cost for an unknown word, gluing two into one would pay."""
    if mixture is None:
        return None
    is_oov = mixture.speller.is_oov
    return WordTerm.each(lambda label: is_oov(label) and sum(map(str.isalnum, spoken(label) or "")))
