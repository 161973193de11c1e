"""Scores a batch of lattices: arc by arc where a feature can, and else by their best paths."""

import logging
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from rescoring.data.notes import Notes
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import FirstPass, Lattice
from rescoring.data.weights import WeightVector
from rescoring.engine.engine import Engine
from rescoring.engine.lists import score_lists
from rescoring.features.feature import Batch, Feature, Readers, Scope
from rescoring.features.model import StatefulFeature
from rescoring.features.old_lm import OldLm
from rescoring.search.expansion import MERGE_WORDS

# With the old LM removed, the search has only unigrams to look ahead with, and needs a wider beam.
_BLIND_SEARCH_SLACK = 6.0
_THINNING_BEAM = 3.0  # nats

log = logging.getLogger(__name__)


def score_lattices(
    engine: Engine, lattices: Sequence[Lattice], readers: Readers, in_context: bool, notes: Notes
) -> list[RescoredLattice]:
    features, vectors = engine.features, _weights(engine, lattices, readers)
    for name in features.needed(vectors, Scope.LIST):
        if engine.given.get(name):
            notes.warn(f"{name} scores lists, so lattices go without it", lattices[0].id)
    results = list(map(RescoredLattice.of, lattices, vectors))
    results = _searched(engine, results, readers, notes)
    scopes = (Scope.SENTENCE, Scope.RECORDING) if in_context else (Scope.SENTENCE,)
    if not (late := features.needed(vectors, *scopes)):
        return results
    count = engine.settings.best_paths
    notes.say(
        f"each lattice's {count} best distinct paths are rescored, as arcs cannot be scored by "
        + ", ".join(late)
    )
    results = [result.best_paths(count, tuple(late)) for result in results]
    batch = Batch([result.each_path().input for result in results])
    for name, feature in features.needed(vectors, Scope.SENTENCE).items():
        columns = np.split(feature.of_lists(batch), np.cumsum(batch.counts)[:-1])
        results = [r.with_feature(name, c) for r, c in zip(results, columns, strict=True)]
    return results


def _weights(engine: Engine, lattices: Sequence[Lattice], readers: Readers) -> list[WeightVector]:
    """Automatic weights are needed before the search, so the first pass's path gives them."""
    if not engine.fits_models_to(lattices[0].source):
        return [engine.weights_for(lattice.source) for lattice in lattices]
    batch = Batch([lattice.first_list() for lattice in lattices], [readers] * len(lattices))
    return [result.weights for result in score_lists(engine, batch, scopes=())]


def _searched(
    engine: Engine, results: list[RescoredLattice], readers: Readers, notes: Notes
) -> list[RescoredLattice]:
    features = engine.features.needed((result.weights for result in results), Scope.ARC)
    if any(cast(StatefulFeature, f).model.context is None for f in features.values() if f.is_model):
        notes.say(
            "lattice scores are approximate: a recurrent SPN is searched with a beam, and paths "
            f"merge when their last {MERGE_WORDS} words agree"
        )
    beam = search_beam = engine.settings.beam
    if beam and engine.settings.old_lm == "removed":
        search_beam = beam + _BLIND_SEARCH_SLACK
    if results[0].input.source.first_pass is FirstPass.CTC and any(engine.bounded.values()):
        results = _thinned(engine, results, features)
    results = score_arcs(results, features, search_beam, readers)
    if isinstance(old := features.get("old_lm"), OldLm):
        results = old.settled(results)
    for result in results:
        if not result.input.has_path:
            log.warning("%s: the lattice has no complete path; its text is empty", result.id)
        if result.over_budget:
            log.warning("%s: pruned, as its search needs too many arcs", result.id)
    return [result.within(beam) for result in results] if beam else results


def _thinned(
    engine: Engine, results: list[RescoredLattice], features: Mapping[str, Feature]
) -> list[RescoredLattice]:
    """The arcs that the quick models leave in doubt, so that a recurrent SPN scores only those."""
    quick = {
        name: x for name, feature in features.items() if (x := engine.bounded.get(name, feature))
    }
    thinned = []
    for result, scored in zip(results, score_arcs(results, quick, None, {}), strict=True):
        kept = np.zeros(result.input.size, bool)
        kept[scored.within(engine.settings.beam or _THINNING_BEAM).origin] = True
        thinned.append(result.on(*result.graph.only(kept)))
    return thinned


def score_arcs(
    results: list[RescoredLattice],
    features: Mapping[str, Feature],
    beam: float | None,
    readers: Readers,
) -> list[RescoredLattice]:
    """Models come last, as they prune by all the other features."""
    models = [name for name, feature in features.items() if feature.is_model]
    for name, feature in features.items():
        if not feature.is_model:
            results = feature.of_arcs(results, name)
    for number, name in enumerate(models, 1):
        model = cast(StatefulFeature, features[name])
        results = model.of_arcs(results, name, beam, models[number:], readers.get(model))
    return results
