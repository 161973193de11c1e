"""All the terms at hand, under the names that weights and outputs use."""

import os
import re
from collections.abc import Callable, Iterable, Mapping

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import load_either
from rescoring.data.scores import FORMULA_TERMS, FORMULA_WEIGHTS
from rescoring.features.column import Column
from rescoring.features.feature import Feature
from rescoring.features.list_rank import ListRank
from rescoring.features.model import ModelFeature
from rescoring.features.recording import Recording
from rescoring.features.sentences import Function, HuggingFace, TextScorer
from rescoring.features.words import oov_letters

AnyFeature = TextScorer | LanguageModel | PathLike | Feature

# Each is made from the mixture, if there is one, and is None where it cannot be had.
# Its weight is 0 until it is tuned or given.
BUILT_IN: dict[str, Callable[[ModelFeature | None], Feature | None]] = {
    "frequency": lambda mixture: mixture.frequency if mixture else None,
    "oov_letters": lambda mixture: oov_letters(mixture.speller) if mixture else None,
    "list_rank": lambda _: ListRank(),
    "recording": Recording,
}

_OUTPUT_KEYS = ("id", "rank", "text", "total", "lm", "pruned", "changes", "never_priced")
_TAKEN = re.compile(
    "|".join([*_OUTPUT_KEYS, *FORMULA_TERMS, *FORMULA_WEIGHTS, *BUILT_IN, "boost", "head_start"])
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


def given_terms(
    terms: Mapping[str, AnyFeature], columns: list[str], device: str
) -> dict[str, Feature]:
    check_names([*terms, *columns])
    made = {name: _term(name, term, device) for name, term in terms.items()}
    return made | {key: Column(key) for key in columns}


def _term(name: str, term: AnyFeature, device: str) -> Feature:
    if isinstance(term, str) and term.startswith("hf:"):
        return HuggingFace(term.removeprefix("hf:"), device)
    if isinstance(term, str | os.PathLike):
        return ModelFeature(load_either(term, device))
    if isinstance(term, LanguageModel):
        return ModelFeature(term)
    if not (isinstance(term, Feature) or callable(term)):
        raise LmspnError(f"the term {name} must be a function, a model or a model's path.")
    return term if isinstance(term, Feature) else Function(name, term)
