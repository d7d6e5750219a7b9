"""Reads the table in a CSV file, a workbook or a DataFrame, whatever its titles and column order."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from unicodedata import normalize
from zipfile import is_zipfile

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.core.errors import InputError
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.sheets.filler import SPREADSHEET_ERROR, comments, filler
from sojourn.sheets.header import Wanted, find_table
from sojourn.sheets.separated import separated
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.source import Header, Source
from sojourn.sheets.split_numbers import refuse_split_numbers

if TYPE_CHECKING:
    import pandas as pd

Tabular: TypeAlias = "str | PathLike[str] | pd.DataFrame"

_INVISIBLE = " \t\r\n\0\x1a\ufeff\u200b\u200e\u200f"
"""What padding, an old end-of-file mark, joined files and copying leave around a text."""
_QUOTES = '"', "''", "’’", "‘’", "“", "”", "„", "〃", "″"
_DITTO_MARKS = frozenset(
    [
        *_QUOTES,
        *(
            f"{dash}{gap}{mark}{gap}{dash}"
            for dash, gap, mark in product(("-", "--", "–", "—"), ("", " "), (*_QUOTES, "//", "||"))
        ),
        *(
            case(word)
            for word in ("ditto", "ditto.", "dito", "do.", "dto.", "idem")
            for case in (str.lower, str.title, str.upper)
        ),
    ]
)


def read_sheet(
    table: Tabular,
    required: Sequence[str],
    optional: Collection[str] = (),
    *,
    reading: Reading = AS_IT_IS,
) -> Sheet:
    """Read the table whose header has the `required` columns.

    One `reading` may serve a model and its policy, so a heading that this file lacks is passed over.
    """
    return sheet_among(sources_of(table, reading), Wanted(required, optional, reading.column or {}))


def sources_of(table: Tabular, reading: Reading) -> list[Source]:
    """The ways to read a table: a file with each separator, or each sheet of a workbook."""
    if not isinstance(table, str | PathLike):
        from sojourn.sheets.frame import Frame  # pandas is slow to load

        return [Frame(table)]
    path = Path(table)
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm") or (path.is_file() and is_zipfile(path)):
            from sojourn.sheets.workbook import worksheets  # and so is openpyxl

            return list(worksheets(path))
        return list(separated(path, reading.encoding))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def sheet_among(sources: Sequence[Source], wanted: Wanted) -> Sheet:
    source, header = find_table(sources, wanted)
    columns = [
        replace(column, heading=_trimmed(column.heading)).respelt(map(_trimmed, column.texts))
        for column in source.columns(header)
    ]
    known = {name: columns[place] for place, name in header.names.items()}
    needed = [known[name] for name in wanted.required]
    first = next((column for column in columns if column.texts != [""]), columns[0])
    commented = comments(first, known, needed)
    unfilled = filler(first, list(known.values()), needed)
    kept = ~(unfilled | commented.rows)
    if not kept.any():
        raise InputError(f"{source.name} has a header but no rows.")
    _refuse_flaws(source, header, kept)

    columns = [
        filled_in(column.taking(kept)) if place in header.names else column.taking(kept)
        for place, column in enumerate(columns)
    ]
    numbers = header.number + 1 + np.arange(len(kept))
    whole = ~np.any([column.blank() for column in needed], axis=0)
    sheet = Sheet(
        source.name,
        source.separator,
        columns={name: columns[place] for place, name in header.names.items()},
        others=[column for place, column in enumerate(columns) if place not in header.names],
        leftmost=columns[0],
        row_numbers=numbers[kept],
        chosen=frozenset(name for _, name in wanted.chosen(header.cells)),
        notes=tuple(source.notes),
        exact=source.exact,
        merged={header.names[p]: row for p, row in source.merged.items() if p in header.names},
        commented_out=numbers[commented.rows & whole],
        maybe_comments=numbers[commented.doubtful & kept],
    )
    _refuse_dittos_and_errors(sheet)
    if source.separator == "," and source.widths:
        refuse_split_numbers(sheet, columns, np.asarray(source.widths)[kept])
    return sheet


def _trimmed(text: str) -> str:
    return normalize("NFC", text.strip().strip(_INVISIBLE))


def filled_in(column: Column) -> Column:
    """The column with ditto marks filled in, and without the apostrophes that keep a label plain text."""
    if not _DITTO_MARKS.isdisjoint(column.texts):
        own = ~column.where(_DITTO_MARKS.__contains__)
        above = np.maximum.accumulate(np.where(own, np.arange(len(own)), 0))
        column = column.taking(above)
    return column.respelt(map(_unguarded, column.texts)) if "'" in "".join(column.texts) else column


def _unguarded(text: str) -> str:
    guarded = text[:1] == "'" and text.lstrip("'")[:1] in ("=", "+", "-", "@", "#")
    return text[1:] if guarded else text


def _refuse_flaws(source: Source, header: Header, kept: Bools) -> None:
    for number, place, complaint in source.flaws:
        if number > header.number and kept[number - header.number - 1]:
            if place is None:
                raise InputError(f"{source.name}, row {number} {complaint}.")
            if place in header.names:
                raise InputError(f"{source.name}, row {number}: {header.names[place]} {complaint}.")


def _refuse_dittos_and_errors(sheet: Sheet) -> None:
    """A ditto mark in the first row, or an error such as #N/A, would otherwise pass for a label."""
    for name, column in sheet.columns.items():
        if column.texts[column.codes[0]] in _DITTO_MARKS:
            raise InputError(
                f"{sheet.where(0)}: {name} is a lone quote or ditto mark, with no row above to repeat."
            )
        if (
            "#" in "".join(column.texts)
            and (wrong := column.where(SPREADSHEET_ERROR.fullmatch)).any()
        ):
            text = column.texts[column.codes[wrong.argmax()]]
            raise InputError(
                f"{sheet.where(wrong.argmax())}: {name} is the spreadsheet error {text}. Mend its formula."
            )
