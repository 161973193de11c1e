from numpy.typing import ArrayLike

from lmspn.arrays import Ints

class RowTable:
    """Numbers distinct rows of 32-bit integers 0, 1, 2, ... in order of first appearance."""

    def __init__(self, width: int) -> None: ...
    def __len__(self) -> int: ...
    def add(self, *columns: ArrayLike) -> Ints:
        """The number of each row, given as `width` columns."""
    def columns(self, ids: ArrayLike) -> Ints:
        """[width, n]: the rows with these numbers."""
