"""The utterances that tuning sees, with their references and folds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np

from lmspn.arrays import Bools, Floats
from lmspn.mixture import Mixture
from rescoring.data.results import Rescored, RescoredList
from rescoring.data.utterance import FirstPass, NBest, Source, Utterance
from rescoring.engine.context import RecordingOf, recording, recording_in_id
from rescoring.engine.rescorer import Rescorer
from rescoring.evaluation.wer import References
from rescoring.tuning.validation import Folds


class DevSet:
    def __init__(
        self,
        utterances: Sequence[Utterance],
        references: References,
        recording_of: RecordingOf | None,
        in_context: bool,
    ) -> None:
        self.utterances, self.references, self.in_context = utterances, references, in_context
        self._recording_of = recording_of or recording_in_id
        found = [(utterance, references.find(utterance.id)) for utterance in utterances]
        references.report_unmatched("the input", "left out")
        self.known = [utterance for utterance, id in found if id is not None]
        self.texts = [references.words(id, []) for _, id in found if id is not None]
        self.source = self.known[0].source
        self.has_lattices = not all(isinstance(utterance, NBest) for utterance in utterances)
        self.folds = Folds.of(
            [recording(self._recording_of, utterance) for utterance in self.known],
            [tuple(references.numbers(text)) for text in self.texts],
        )

    def rescore(self, rescorer: Rescorer, utterances: Iterable[Utterance]) -> Iterator[Rescored]:
        if self.in_context:
            return rescorer.rescore_in_context(utterances, self._recording_of)
        return rescorer.rescore(utterances)

    def reference_logprobs(self, mixture: Mixture, which: Bools | None = None) -> Floats:
        """[models, tokens], as rescoring would score the references."""
        lists = [
            replace(NBest.of(u.id, Source(FirstPass.TOTAL), [(text, 0, 0)]), place=u.place)
            for u, text in zip(self.known, self.texts, strict=True)
        ]
        rescorer = Rescorer(mixture, allow_oov=True)
        rescorer.shows_all_terms = True
        results = self.rescore(rescorer, lists if which is None else compress(lists, which))
        scores = (cast(RescoredList, result).tokens for result in results)
        return np.hstack([list(tokens.by_model.values()) for tokens in scores if tokens])
