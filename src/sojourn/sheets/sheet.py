"""A table of text, held by column, that knows where each row came from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.core.errors import InputError
from sojourn.core.labels import number_spellings

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """Each distinct text is stored, and so parsed, once. `codes` has each row's index in `texts`."""

    heading: str
    texts: list[str]
    codes: Ints

    def cells(self) -> list[str]:
        return [self.texts[code] for code in self.codes.tolist()]

    def text(self, place: int | np.integer) -> str:
        return self.texts[self.codes[place]]

    def blank(self) -> Bools:
        return self.holds("")

    def holds(self, text: str) -> Bools:
        return self.codes == (self.texts.index(text) if text in self.texts else -1)

    def where(self, test: Callable[[str], object]) -> Bools:
        return np.fromiter(map(bool, map(test, self.texts)), bool, len(self.texts))[self.codes]

    def respelt(self, texts: Iterable[str]) -> "Column":
        """The column with `texts` in place of its own. Any that are now equal are merged."""
        spelt = list(texts)
        if spelt == self.texts:
            return self
        index: dict[str, int] = defaultdict(count().__next__)
        merged = np.fromiter(map(index.__getitem__, spelt), np.int32, len(spelt))
        return Column(self.heading, list(index), merged[self.codes])

    def taking(self, rows: Bools | Ints) -> "Column":
        """The column with only these rows. Its texts are in order of first appearance."""
        if rows.dtype == bool and rows.all():
            return self
        used, first, codes = np.unique(self.codes[rows], return_index=True, return_inverse=True)
        order = first.argsort()
        texts = [self.texts[code] for code in used[order]]
        return Column(self.heading, texts, order.argsort().astype(np.int32)[codes])


@dataclass(frozen=True)
class Sheet:
    source: str
    separator: str | None
    """None for a workbook."""
    columns: dict[str, Column]
    """The columns asked for, under the names by which they were asked for."""
    others: list[Column]
    leftmost: Column
    row_numbers: Ints
    chosen: Set[str]
    """The names whose headings the user gave."""
    notes: tuple[str, ...]
    exact: Set[str]
    """The texts that came from numeric cells, whose point is therefore a decimal point."""
    merged: Mapping[str, int]
    """By name, the first row that took its value from a merged cell above."""
    commented_out: Ints
    """The numbers of the rows that were left out for their #, and would otherwise be data."""
    maybe_comments: Ints
    """The numbers of the rows that were kept, although their # may begin a comment."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    @property
    def unread(self) -> list[Column]:
        """The other columns, except those that the user has switched off with #."""
        return [column for column in self.others if not column.heading.startswith("#")]

    def where(self, place: int | np.integer) -> str:
        return f"{self.source}, row {self.row_numbers[place]}"

    def refuse_maybe_comments(self) -> None:
        if len(self.maybe_comments):
            raise InputError(
                f"{self.source}, row {self.maybe_comments[0]} starts with #, which may begin a comment "
                "or a label. Put a space after it for a comment, or ' before it for a label."
            )

    def with_numbers_met(self, *groups: tuple[str, ...]) -> "Sheet":
        """The sheet with one spelling for `1` and `1.0` in each group of columns that share their labels."""
        columns = dict(self.columns)
        for group in groups:
            names = [name for name in group if name in self]
            if not any(mark in "".join(self[name].texts) for name in names for mark in ".,"):
                continue
            spelling = number_spellings({text for name in names for text in self[name].texts})
            for name in names if spelling else ():
                columns[name] = self[name].respelt(
                    map(spelling.get, self[name].texts, self[name].texts)
                )
        return replace(self, columns=columns)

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
