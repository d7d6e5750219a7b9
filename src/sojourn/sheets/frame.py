"""A pandas DataFrame, read as the CSV file that it would be saved as."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sojourn.core.errors import InputError
from sojourn.sheets.numbers import AMBIGUOUS_NUMBER
from sojourn.sheets.sheet import Column
from sojourn.sheets.source import BLOCK, FRAME, Cells, Header, Source


class Frame(Source):
    def __init__(self, frame: pd.DataFrame) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"Give a file's path or a DataFrame, not a {type(frame).__name__}.")
        super().__init__(FRAME, ",")
        named = [n for n in frame.index.names if n is not None and n not in frame.columns]
        self.series = [pd.Series(frame.index.get_level_values(name)) for name in named]
        self.series += [series for _, series in frame.items()]

    def head(self) -> Iterator[Cells]:
        yield [_heading(series.name) for series in self.series]
        top = [self._column("", series.iloc[:BLOCK]).cells() for series in self.series]
        yield from map(list, zip(*top, strict=True))

    def columns(self, header: Header) -> list[Column]:
        return [
            self._column(heading, series.iloc[header.number - 1 :])
            for heading, series in zip(header.cells, self.series, strict=True)
        ]

    def _column(self, heading: str, series: pd.Series) -> Column:
        if series.dtype == object:  # 1 and True would count as one value, and a list as none
            self._mark_exact([str(value) for value in series if isinstance(value, float)])
            series = series.map(str, na_action="ignore")
        codes, distinct = series.factorize(use_na_sentinel=False)
        values = distinct.dropna()
        if isinstance(values, pd.CategoricalIndex):
            values = values.astype(values.categories.dtype)
        # Only pandas leaves off the clock where all are midnight, and only NumPy keeps a float32 short.
        spelt = values.astype(str) if values.dtype.kind in "mM" else values
        texts = list(map(str, spelt.to_numpy()))
        if values.dtype.kind == "f":
            self._mark_exact(texts)
        if distinct.hasnans:
            texts.insert(distinct.isna().argmax(), "")
        return Column(heading, texts, codes.astype(np.int32))

    def _mark_exact(self, texts: list[str]) -> None:
        self.exact.update(filter(AMBIGUOUS_NUMBER.fullmatch, texts))


def _heading(name: object) -> str:
    """A column's heading. Where it has several levels, the lowest that is not empty."""
    levels = [str(level) for level in (name if isinstance(name, tuple) else (name,))]
    return next(filter(None, reversed(levels)), "")
