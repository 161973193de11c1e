"""The utterances that tuning sees, with their references and folds."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np

from lmspn.arrays import Bools, Floats
from lmspn.errors import LmspnError
from lmspn.mixture import Mixture
from rescoring.data.recordings import RecordingOf, recording_for_context, recording_in_id
from rescoring.data.results import Rescored, RescoredList
from rescoring.data.utterance import FirstPass, NBest, Source, Utterance
from rescoring.engine.engine import Engine
from rescoring.engine.run import Run
from rescoring.engine.settings import Settings
from rescoring.evaluation.references import References
from rescoring.tuning.validation import Folds


def fingerprint(references: References) -> str:
    """Of the ids and lengths alone, so that no guess at a text can be checked against it."""
    shape = sorted((id.casefold(), len(references.words(id, []))) for id in references.transcripts)
    return hashlib.sha256(repr(shape).encode()).hexdigest()[:16]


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
        if not any(map(references.numbers, self.texts)):
            raise LmspnError(f"{references.name}: no utterance of the input has a word there.")
        self.source = self.known[0].source
        self.has_lattices = not all(isinstance(utterance, NBest) for utterance in utterances)
        self.folds = Folds.of(
            [recording_for_context(self._recording_of, utterance) for utterance in self.known],
            [tuple(references.numbers(text)) for text in self.texts],
        )

    @property
    def names_own_recordings(self) -> bool:
        return self._recording_of is recording_in_id

    def rescore(self, settings: Settings, utterances: Iterable[Utterance]) -> Iterator[Rescored]:
        recording_of = self._recording_of if self.in_context else None
        return Run(Engine(settings), recording_of).results(utterances)

    def reference_logprobs(self, mixture: Mixture, which: Bools | None = None) -> Floats:
        """[models, tokens], as rescoring would score the references."""
        lists = [
            replace(NBest.of(u.id, Source(FirstPass.TOTAL), [(text, 0, 0)]), place=u.place)
            for u, text in zip(self.known, self.texts, strict=True)
        ]
        settings = Settings(mixture, allow_oov=True, scores_all=True)
        results = self.rescore(settings, lists if which is None else compress(lists, which))
        scores = (cast(RescoredList, result).tokens for result in results)
        return np.hstack([list(tokens.by_model.values()) for tokens in scores if tokens])
