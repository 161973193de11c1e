"""Opens models by path. torch and kenlm are imported only for a model that needs them."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture

Source = PathLike | LanguageModel
Paths = Source | Sequence[Source] | None
S = TypeVar("S", bound=Source)


def load(
    spn: Paths = None, kn5: Paths = None, *, spn_weight: float = 0.5, device: str = "auto"
) -> Mixture:
    """The mixture of SPNs and KenLM models, named "spn", "spn_2", ... and "kn5", "kn5_2", ...

    `spn_weight` is the SPNs' joint share. Either kind may be left out. Each is a path, a model,
    or a list of them.
    """
    models = {name: _load_spn(path, device) for name, path in named("spn", spn).items()}
    models |= {name: _load_ngram(path) for name, path in named("kn5", kn5).items()}
    if not models:
        raise LmspnError("no model given. Name an SPN, a KenLM model or both.")
    return Mixture(models, with_spn_weight(dict.fromkeys(models, 1.0), spn_weight))


def load_either(path: PathLike, device: str = "auto") -> LanguageModel:
    """An SPN or a KenLM model, by the file's content."""
    is_spn = os.path.isfile(path) and zipfile.is_zipfile(path)
    return _load_spn(path, device) if is_spn else _load_ngram(path)


def named(kind: str, paths: S | Sequence[S] | None) -> dict[str, S]:
    listed: Any = [paths] if isinstance(paths, str | os.PathLike | LanguageModel) else paths or []
    return {f"{kind}_{n}" if n > 1 else kind: path for n, path in enumerate(listed, 1)}


def with_spn_weight(shares: Mapping[str, float], spn_weight: float) -> dict[str, float]:
    """Shares in the same proportions among the SPNs, and among the others."""
    spns = [name for name in shares if name.partition("_")[0] == "spn"]
    others = [name for name in shares if name not in spns]
    scaled: dict[str, float] = {}
    for names, joint in ((spns, spn_weight), (others, 1 - spn_weight)):
        total, joint = sum(shares[name] for name in names), joint if spns and others else 1.0
        scaled |= {n: joint * (shares[n] / total if total else 1 / len(names)) for n in names}
    return scaled


def lone(model: LanguageModel) -> LanguageModel:
    """The model itself, out of the mixture of one that `load` or training gave."""
    is_wrapped = isinstance(model, Mixture) and len(model.models) == 1
    return lone(*Mixture.of(model).models.values()) if is_wrapped else model


def _load_spn(source: Source, device: str) -> LanguageModel:
    if isinstance(source, LanguageModel):
        return lone(source)
    from lmspn.neural.checkpoint import load_model
    from lmspn.neural.devices import choose_device
    from lmspn.neural.subword import model_of_words

    return model_of_words(*load_model(source), choose_device(device))


def _load_ngram(source: Source) -> LanguageModel:
    if isinstance(source, LanguageModel):
        return lone(source)
    from lmspn.ngram.model import NgramModel

    return NgramModel(source)
