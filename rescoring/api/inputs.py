"""Utterances that are made rather than read: from audio, and by a vote."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rescoring.api.weights_file import AnyWeights, WeightsFile
from rescoring.data.utterance import Lattice
from rescoring.decoders import decoder
from rescoring.formats.inputs import Utterances
from rescoring.glossary.entries import AnyGlossary, Glossaries
from rescoring.glossary.prompting import GlossaryPrompter
from rescoring.rover.combination import vote


@dataclass(frozen=True)
class Decoder(decoder.Decoder):
    """How audio and posteriors are decoded. `model` is a name on Hugging Face, or a folder."""

    boost: AnyGlossary | None = None

    @cached_property
    def _glossaries(self) -> Glossaries | None:
        return None if self.boost is None else Glossaries(self.boost)

    def prompter(self, recording: str) -> GlossaryPrompter | None:
        glossary = self._glossaries and self._glossaries.of(recording)
        return GlossaryPrompter(glossary) if glossary else None

    def glossary_words(self, id: str, recording: str | None) -> frozenset[str]:
        glossary = self._glossaries and self._glossaries.of(id, recording)
        return glossary.words if glossary else frozenset()


def combine(*systems: Utterances, weights: AnyWeights = None, **reading: Any) -> list[Lattice]:
    """A lattice of votes for each recording or utterance, written in the first system's style.

    Each system is a path, `{id: text}`, `{id: [(text, score), ...]}` or what `read` gives. Paths
    are read with the options in `reading`. `weights` is what tuning gave, or its file; with none,
    the texts alone decide them.
    """
    return vote(systems, WeightsFile.of(weights).combination, **reading)
