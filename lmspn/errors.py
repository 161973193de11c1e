import logging

log = logging.getLogger(__name__)


class LmspnError(Exception):
    """Bad input or settings. The message names the place and the remedy."""


def skip(message: str | LmspnError) -> None:
    """Warn of input that is left out. A command goes on, and then ends with status 1."""
    log.warning("%s", message, extra={"skipped": True})
