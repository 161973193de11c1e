"""Loads from Hugging Face without running, or fetching, any code that a model's files name."""

import logging
import sys
from typing import Any
from unittest import mock

from lmspn.errors import LmspnError

log = logging.getLogger(__name__)


def from_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, for a name on the hub or a folder.

    A network comes in 32 bits, with the attention that is built into transformers.
    """
    try:
        import transformers
    except ImportError:
        raise LmspnError(
            f"{name} needs transformers. Install lmspn's extra `hf`: pip install '.[hf]'."
        ) from None
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        transformers.logging.disable_progress_bar()
    loader = getattr(transformers, kind)
    if kind.startswith("AutoModel") or issubclass(loader, transformers.PreTrainedModel):
        config = from_pretrained("AutoConfig", name)
        parts = (config, config.get_text_config(decoder=True))
        if any(getattr(part, "quantization_config", None) for part in parts):
            raise LmspnError(f"{name} is quantised, which may fetch code. Give the plain model.")
        built_in = {"attn_implementation": None, "experts_implementation": None}
        options = {"config": config, "dtype": "float32", **options, **built_in}
    # Some architectures ask the hub for a kernel unbidden, and do without if there is none.
    no_kernels = mock.patch(
        "transformers.integrations.hub_kernels.get_kernel",
        side_effect=FileNotFoundError("no kernel is fetched"),
        create=True,
    )
    try:
        with no_kernels:
            return loader.from_pretrained(name, **options, trust_remote_code=False)
    except MemoryError:
        raise
    except Exception as error:  # the hub, JSON, safetensors and tokenizers each have their own
        reason = str(error).strip().split("\n")[0].rstrip(".")[:300]
        raise LmspnError(
            f"{name} cannot be loaded ({reason}). Give a model's name on the Hugging Face hub, "
            "or a folder that save_pretrained wrote; a model's own code is never run."
        ) from None
