"""What the engine is asked to do, and how a plugin joins in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Protocol

from lmspn.arrays import Bools, Floats
from lmspn.mixture import Mixture
from rescoring.data.utterance import FirstPass, NBest, Utterance
from rescoring.data.weights import Weights
from rescoring.features.feature import Feature
from rescoring.features.old_lm import AnyOldLm
from rescoring.search.list_lattice import ListLattice, Sources


class Plugin:
    """Offers candidates that no hypothesis has, with the features that judge them."""

    sources: Sources = MappingProxyType({})
    default_nats: Mapping[str, float] = MappingProxyType({})  # of the sources' columns, untuned

    def features(self) -> Mapping[str, Feature]:
        return {}

    def rewritten(self, nbest: NBest) -> NBest:
        """With the changes that need no judging."""
        return nbest

    def propose(self, lattices: Sequence[ListLattice], recordings: Sequence[int] | None) -> None:
        """`recordings` has a number for each list, if context is carried."""

    def mixed_with(self, model: Mixture | None) -> Mixture | None:
        """The user's models, and any of its own."""
        return model

    def objection(self, utterance: Utterance) -> str | None:
        """Why it cannot be used on an utterance, if so."""
        return None


class Gate(Protocol):
    """Tells whether tuned weights suit some speech."""

    def evidence(self, utterance: Utterance) -> Floats:
        """Numbers that add up over utterances."""

    def passes(self, utterances: Sequence[Utterance], evidence: Floats, pooled: Floats) -> Bools:
        """`evidence` has a row for each utterance, and `pooled` is of them and all around them."""


@dataclass(frozen=True)
class Settings:
    model: Mixture | None = None
    weights: Weights = field(default_factory=Weights)
    is_automatic: bool = False  # the models' weights follow their fit to the speech
    user_features: Mapping[str, Feature] = field(default_factory=dict)
    plugins: Sequence[Plugin] = ()
    old_lm: AnyOldLm = None
    beam: float | None = None  # for lattices, in units of the total divided by the LM scale
    allow_oov: bool = False
    scores_all: bool = False  # even the features of weight 0
    best_paths: int = 100  # of a lattice, for the features that cannot score arcs
    tuned_on: FirstPass | None = None
    gate: Gate | None = None
    fallback: "Settings | None" = None  # for the speech that the gate turns away
    keeps_lattices: bool = False  # even those that stand for one transcript, as tuning needs
