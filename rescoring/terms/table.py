"""All the terms at hand, under the names that weights and outputs use."""

import os
import re
from collections.abc import Callable, Iterable, Mapping

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import load_either
from rescoring.data.ranking import FORMULA_TERMS, FORMULA_WEIGHTS
from rescoring.terms.column import Column
from rescoring.terms.list_rank import ListRank
from rescoring.terms.model import ModelTerm
from rescoring.terms.recording import Recording
from rescoring.terms.sentences import Function, HuggingFace, TextScorer
from rescoring.terms.term import Term
from rescoring.terms.words import oov_letters

AnyTerm = TextScorer | LanguageModel | PathLike | Term

# Each is made from the mixture, if there is one, and is None where it cannot be had.
# Its weight is 0 until it is tuned or given.
BUILT_IN: dict[str, Callable[[ModelTerm | None], Term | None]] = {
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


def given_terms(terms: Mapping[str, AnyTerm], columns: list[str], device: str) -> dict[str, Term]:
    check_names([*terms, *columns])
    made = {name: _term(name, term, device) for name, term in terms.items()}
    return made | {key: Column(key) for key in columns}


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
