"""The terms that a user brings, under the names that weights and outputs use."""

import os
import re
from collections.abc import Iterable, Mapping

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import load_either
from rescoring.data.ranking import FORMULA_TERMS, FORMULA_WEIGHTS
from rescoring.terms import BUILT_IN
from rescoring.terms.boost import Boost, Phrases
from rescoring.terms.column import Column
from rescoring.terms.model import ModelTerm
from rescoring.terms.sentences import Function, HuggingFace, TextScorer
from rescoring.terms.term import Term

AnyTerm = TextScorer | LanguageModel | PathLike | Term

_OUTPUT_KEYS = ("id", "rank", "text", "total", "lm", "pruned", "changes", "never_priced")
_TAKEN = re.compile(
    "|".join([*_OUTPUT_KEYS, *FORMULA_TERMS, *FORMULA_WEIGHTS, *BUILT_IN, "boost"])
    + r"|(spn|kn5)(_\d+|_weight)?|dev_lm|correction_\w+",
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
    terms: Mapping[str, AnyTerm],
    columns: Iterable[str],
    boost: Phrases | None,
    device: str = "auto",
) -> dict[str, Term]:
    columns = [columns] if isinstance(columns, str) else list(columns)
    check_names([*terms, *columns])
    made = {name: _term(name, term, device) for name, term in terms.items()}
    made |= {key: Column(key) for key in columns}
    return made if boost is None else made | {"boost": Boost(boost)}


def _term(name: str, term: AnyTerm, device: str) -> Term:
    if isinstance(term, str) and term.startswith("hf:"):
        return HuggingFace(term.removeprefix("hf:"), device)
    if isinstance(term, str | os.PathLike):
        return ModelTerm(load_either(term, device))
    if isinstance(term, LanguageModel):
        return ModelTerm(term)
    if not (isinstance(term, Term) or callable(term)):
        raise LmspnError(f"the term {name} must be a function, a model or a model's path.")
    return term if isinstance(term, Term) else Function(name, term)
