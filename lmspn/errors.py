"""How a run reports what went wrong."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class LmspnError(Exception):
    """Bad input or settings. The message names the place and the remedy."""


def skip(message: str | LmspnError) -> None:
    """Warn of input that is left out. A command goes on, and then ends with status 1."""
    log.warning("%s", message, extra={"skipped": True})


def is_out_of_memory(error: RuntimeError) -> bool:
    """On a GPU. Only some of torch's backends raise its own class; the others say so in words."""
    return type(error).__name__ == "OutOfMemoryError" or "out of memory" in str(error)


@contextmanager
def gpu_memory_errors(remedy: str = "Free some of it, or give --device cpu.") -> Iterator[None]:
    """Also a decorator. A GPU's error is no MemoryError, so it would end in a traceback."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise LmspnError(f"the GPU is out of memory. {remedy}") from None


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Says which file or utterance an error is of."""
    try:
        yield
    except LmspnError as error:
        raise LmspnError(f"{place}: {error}") from None
