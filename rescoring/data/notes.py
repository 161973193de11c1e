"""Messages that hold for many utterances."""

import logging
from collections.abc import Sequence

from lmspn.errors import skip

log = logging.getLogger(__name__)


class Notes:
    """Says each thing once in a run, however many files and utterances it holds for."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self.last_skipped = ""

    def skip(self, message: str) -> None:
        self.last_skipped = message
        skip(message)

    def say(self, message: str, is_routine: bool = False) -> None:
        if message not in self._said:
            self._said.add(message)
            log.log(logging.DEBUG if is_routine else logging.INFO, "%s", message)

    def warn(self, message: str, place: str) -> None:
        """Names only the first place."""
        if message not in self._said:
            self._said.add(message)
            log.warning("%s: %s", place, message)


def some(names: Sequence[str], shown: int = 3) -> str:
    listed = ", ".join(names[:shown])
    return f"{listed} and {len(names) - shown:,} more" if len(names) > shown else listed
