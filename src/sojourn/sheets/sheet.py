"""A table of text, held by column, that knows where each row came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from sojourn.arrays import Ints
from sojourn.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """Each distinct text is stored, and so parsed, once."""

    heading: str
    texts: list[str]
    codes: Ints

    def cells(self) -> list[str]:
        return [self.texts[code] for code in self.codes.tolist()]

    def blank(self) -> np.ndarray:
        return self.codes == (self.texts.index("") if "" in self.texts else -1)


@dataclass(frozen=True)
class Sheet:
    source: str
    separator: str | None
    """None for a workbook."""
    columns: dict[str, Column]
    """The columns asked for, under the names by which they were asked for."""
    others: list[Column]
    row_numbers: Ints

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def where(self, place: int | np.integer) -> str:
        return f"{self.source}, row {self.row_numbers[place]}"

    def labels(self, name: str) -> Column:
        """A column that must have no empty cell."""
        if (blank := self[name].blank()).any():
            raise InputError(
                f"{self.where(blank.argmax())}: {name} is empty. Fill it in on every row."
            )
        return self[name]

    def parsed(self, name: str, parse: Callable[[str], T]) -> list[T]:
        """`parse` of each distinct text of a column, with the row added to any refusal."""
        column = self[name]
        results: list[T] = []
        try:
            results.extend(map(parse, column.texts))
        except InputError as error:
            place = int((column.codes == len(results)).argmax())
            raise InputError(f"{self.where(place)}, column {name}: {error}") from None
        return results
