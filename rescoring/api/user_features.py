"""The features that a user adds, under names that nothing else has."""

import os
import re
from collections.abc import Iterable, Mapping

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import load_either
from rescoring.data.scores import CORE_FEATURES
from rescoring.data.weights import FLAG_WEIGHTS
from rescoring.engine.feature_set import BUILT_IN
from rescoring.features.column import Column
from rescoring.features.feature import Feature
from rescoring.features.model import ModelFeature
from rescoring.features.sentences import Function, HuggingFace, TextScorer

AnyFeature = TextScorer | LanguageModel | PathLike | Feature

_OUTPUT_KEYS = ("id", "rank", "text", "total", "lm", "pruned", "changes", "never_priced")
_TAKEN = re.compile(
    "|".join([*_OUTPUT_KEYS, *CORE_FEATURES, *FLAG_WEIGHTS, *BUILT_IN, "boost", "head_start"])
    + r"|(spn|kn5)(_\d+|_weight)?|dev_lm|baseline|(correction|glossary|baseline|n_oov)_\S+",
    re.IGNORECASE,
)


def check_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if not isinstance(name, str) or not re.fullmatch(r"[^\s=]+", name):
            raise LmspnError(f"{name!r} cannot name a term. Use no space and no =.")
        if _TAKEN.fullmatch(name) or name in seen:
            raise LmspnError(f"the name {name} is taken. Give the term another.")
        seen.add(name)


def user_features(
    terms: Mapping[str, AnyFeature], columns: list[str], device: str
) -> dict[str, Feature]:
    check_names([*terms, *columns])
    made = {name: _feature(name, term, device) for name, term in terms.items()}
    return made | {key: Column(key) for key in columns}


def _feature(name: str, term: AnyFeature, device: str) -> Feature:
    if isinstance(term, str) and term.startswith("hf:"):
        return HuggingFace(term.removeprefix("hf:"), device)
    if isinstance(term, str | os.PathLike):
        return ModelFeature(load_either(term, device))
    if isinstance(term, LanguageModel):
        return ModelFeature(term)
    if not (isinstance(term, Feature) or callable(term)):
        raise LmspnError(f"the term {name} must be a function, a model or a model's path.")
    return term if isinstance(term, Feature) else Function(name, term)
