"""The last few words, as integer states."""

from lmspn._row_table import RowTable
from lmspn.arrays import Ints


class Windows:
    def __init__(self, width: int, padding: int) -> None:
        self._table = RowTable(width)
        self.start = int(self._table.add(*[[padding]] * width)[0])

    def advance(self, states: Ints, words: Ints) -> Ints:
        return self._table.add(words, *self._table.columns(states)[:-1])

    def words(self, states: Ints) -> Ints:
        """[n, width], most recent first."""
        return self._table.columns(states).T
