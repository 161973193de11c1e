"""How knowledge of a recording's words reaches a decoder."""

from collections.abc import Sequence
from typing import Protocol


class Prompter(Protocol):
    def entries_for(self, text: str) -> Sequence[str]:
        """What to prompt a second decoding with, likeliest first; nothing if none is needed."""

    def merged(self, text: str, prompted: str, entries: Sequence[str]) -> str:
        """A first decoding's text, with what can be trusted of the second."""
