"""What the reader asks of a text file or a worksheet."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator
from typing import NamedTuple

MAX_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000
BLOCK = 512

Cells = list[str]


class Header(NamedTuple):
    number: int
    """Of its row, counted from 1."""
    cells: Cells
    names: dict[int, str]
    """Our name for each column that is read, by its place."""


class Flaw(NamedTuple):
    """It matters only if its row is no comment, and its column is read."""

    number: int
    place: int | None
    """None for the whole row."""
    complaint: str


class Source(ABC):
    """One way to read a file as rows of cells. `body` fills in the attributes as it goes."""

    def __init__(self, name: str, separator: str | None) -> None:
        self.name, self.separator = name, separator
        self.hidden = False
        self.notes: list[str] = []
        self.flaws: list[Flaw] = []
        self.widths = array("i")
        """How many cells each line of a text file had."""
        self.exact: set[str] = set()
        """The texts that stand for a workbook's own numbers, whose point is a decimal point."""
        self.merged: dict[int, int] = {}
        """By place, the first row that took its value from a merged cell above."""

    @abstractmethod
    def head(self) -> Iterator[Cells]:
        """The rows from the top, in which to look for the header."""

    @abstractmethod
    def body(self, header: Header) -> Iterator[list[Cells]]:
        """Blocks of the rows below the header, each row at its width."""


def at_width(cells: Cells, width: int) -> Cells:
    return cells[:width] + [""] * (width - len(cells))
