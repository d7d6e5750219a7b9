"""What the reader asks of a text file, a worksheet or a DataFrame."""

from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from sojourn.core.errors import InputError
from sojourn.sheets.sheet import Column

MAX_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000
BLOCK = 512
FRAME = "DataFrame"
"""What messages and results call a table that has no file."""

Cells = list[str]


class Header(NamedTuple):
    number: int
    """The header's row number, counted from 1."""
    cells: Cells
    names: dict[int, str]
    """Our name for each column that is read, by its place."""


class Flaw(NamedTuple):
    """A defect in a row or cell. It is an error only if the row is not a comment and the column is read."""

    number: int
    place: int | None
    """The column's index, or None for the whole row."""
    complaint: str


class Source(ABC):
    """One way to read a file as a table. `columns` fills in the attributes as it goes."""

    def __init__(self, file: str, separator: str | None, name: str | None = None) -> None:
        self.file, self.separator, self.name = file, separator, name or file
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
    def columns(self, header: Header) -> list[Column]:
        """The columns of all the rows below the header."""


class RowByRow(Source):
    @abstractmethod
    def body(self, header: Header) -> Iterator[list[Cells]]:
        """Blocks of the rows below the header, each padded or cut to the header's width."""

    def columns(self, header: Header) -> list[Column]:
        indexes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in header.cells]
        codes = [array("i") for _ in header.cells]
        for block in self.body(header):
            if len(codes[0]) + len(block) > MAX_ROWS:
                raise InputError(f"{self.name} has more than the limit of {MAX_ROWS:,} rows.")
            for index, coded, texts in zip(indexes, codes, zip(*block, strict=True), strict=True):
                coded.extend(map(index.__getitem__, texts))
        return [
            Column(heading, list(index), np.asarray(coded))
            for heading, index, coded in zip(header.cells, indexes, codes, strict=True)
        ]


def at_width(cells: Cells, width: int) -> Cells:
    return cells[:width] + [""] * (width - len(cells))
