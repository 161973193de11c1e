"""Kaldi's words.txt."""

from collections.abc import Iterable
from functools import cached_property

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from lmspn.text.words import NO_WORD, is_silent


def is_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 11


class SymbolTable:
    def __init__(self, path: PathLike) -> None:
        self.path, self._words = path, {0: NO_WORD}
        for number, line in read_lines(path):
            if not (fields := line.split()):
                continue
            if len(fields) < 2 or not is_id(fields[-1]):
                raise LmspnError(f"{path}:{number}: expected `word id`. Give Kaldi's words.txt.")
            word, id = "_".join(fields[:-1]), int(fields[-1])
            if id and self._words.setdefault(id, word) != word:
                raise LmspnError(f"{path}:{number}: id {id} has two words. Keep one.")

    def words(self, ids: Iterable[int]) -> list[str]:
        try:
            return [self._words[id] for id in ids]
        except KeyError as error:
            raise LmspnError(
                f"word id {error} is not in {self.path}. Give the table of the decoding graph."
            ) from None

    def id(self, label: str) -> int:
        if label not in self._ids and not is_silent(label):
            raise LmspnError(f"the word {label!r} is not in {self.path}. Add it.")
        return self._ids.get(label, 0)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: id for id, word in self._words.items()}
