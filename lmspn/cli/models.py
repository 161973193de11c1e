"""The options that name models."""

import logging
import os
from pathlib import Path

from lmspn.cli.common import MODEL, MODELS, Number, device_option, options
from lmspn.errors import LmspnError
from lmspn.loading import Paths, load
from lmspn.mixture import Mixture

_RECIPE_OUTPUT = Path("exp/ptb")

log = logging.getLogger(__name__)

model_options = options(
    MODELS.option("--spn", type=MODEL, multiple=True, help="An SPN from lmspn-train."),
    MODELS.option(
        "--kn5",
        type=MODEL,
        multiple=True,
        help="An n-gram model, ARPA or KenLM binary. Every --spn and --kn5 is mixed per word.",
    ),
    MODELS.option(
        "--spn-weight",
        type=Number(0, 1),
        help="The SPNs' joint share of the mixture.  [default: 0.5]",
    ),
    device_option,
)


def load_or_default(spn: Paths, kn5: Paths, spn_weight: float | None, device: str) -> Mixture:
    if not (spn or kn5):
        spn, kn5 = _default_models()
    return load(spn, kn5, spn_weight=0.5 if spn_weight is None else spn_weight, device=device)


def _default_models() -> tuple[str | None, str | None]:
    """(SPN, KN5) from the environment, else from the PTB recipe's output. Says which."""
    spn, kn5 = os.environ.get("LMSPN_SPN") or None, os.environ.get("LMSPN_KN5") or None
    source = "LMSPN_SPN and LMSPN_KN5"
    if not (spn or kn5):
        source = "the PTB recipe's output"
        here = Path.cwd().parts[-2:] == _RECIPE_OUTPUT.parts
        paths = (Path("." if here else _RECIPE_OUTPUT, name) for name in ("model.pt", "ptb.arpa"))
        spn, kn5 = (str(path) if path.exists() else None for path in paths)
    if not (spn or kn5):
        raise LmspnError(
            "no model. Give --spn or --kn5, set LMSPN_SPN or LMSPN_KN5, or run recipes/ptb/run.sh."
        )
    log.info("using %s, from %s", " and ".join(filter(None, (spn, kn5))), source)
    return spn, kn5
