"""Reads the table in a CSV file or a workbook, whatever its separator, titles and column order."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count, product
from os import PathLike
from pathlib import Path
from unicodedata import normalize
from zipfile import is_zipfile

import numpy as np

from sojourn.arrays import Bools
from sojourn.errors import InputError
from sojourn.sheets.filler import SPREADSHEET_ERROR, comments, filler
from sojourn.sheets.header import Wanted, find_table
from sojourn.sheets.reading import AS_IT_IS, Reading
from sojourn.sheets.separated import separated
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.slips import refuse_cut_numbers
from sojourn.sheets.source import MAX_ROWS, Header, Source

_UNSEEN = " \t\r\n\0\x1a\ufeff\u200b\u200e\u200f"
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
    path: str | PathLike[str],
    required: Sequence[str],
    optional: Collection[str] = (),
    *,
    reading: Reading = AS_IT_IS,
) -> Sheet:
    """Read the table whose header has the `required` columns.

    One `reading` may serve a model and its policy, so a heading that this file lacks is passed over.
    """
    path, wanted = Path(path), Wanted(required, optional, reading.column or {})
    try:
        source, header = find_table(str(path), _sources(path, reading), wanted)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    columns = _columns(source, header)
    known = {name: columns[place] for place, name in header.names.items()}
    needed = [known[name] for name in required]
    first = next((column for column in columns if column.texts != [""]), columns[0])
    commented = comments(first, known, needed)
    unfilled = filler(first, list(known.values()), needed)
    kept = ~(unfilled | commented.rows)
    if not kept.any():
        raise InputError(f"{source.name} has a header but no rows.")
    _refuse_flaws(source, header, kept)

    columns = [
        _finished(column.taking(kept), is_read=place in header.names)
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
    _refuse_marks(sheet)
    if source.separator == ",":
        refuse_cut_numbers(sheet, columns, np.asarray(source.widths)[kept])
    return sheet


def _sources(path: Path, reading: Reading) -> Iterable[Source]:
    if path.suffix.lower() not in (".xlsx", ".xlsm") and not (path.is_file() and is_zipfile(path)):
        return separated(path, reading.encoding)
    from sojourn.sheets.workbook import worksheets  # openpyxl is slow to load

    return worksheets(path)


def _columns(source: Source, header: Header) -> list[Column]:
    indexes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in header.cells]
    codes = [array("i") for _ in header.cells]
    for block in source.body(header):
        if len(codes[0]) + len(block) > MAX_ROWS:
            raise InputError(f"{source.name} has more than the limit of {MAX_ROWS:,} rows.")
        for index, coded, texts in zip(indexes, codes, zip(*block, strict=True), strict=True):
            coded.extend(map(index.__getitem__, texts))
    return [
        Column(_trimmed(heading), list(index), np.asarray(coded)).respelt(map(_trimmed, index))
        for heading, index, coded in zip(header.cells, indexes, codes, strict=True)
    ]


def _trimmed(text: str) -> str:
    return normalize("NFC", text.strip().strip(_UNSEEN))


def _finished(column: Column, *, is_read: bool) -> Column:
    """With ditto marks filled in, and without the apostrophes that keep a label plain text."""
    if not is_read:
        return column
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


def _refuse_marks(sheet: Sheet) -> None:
    """They would otherwise pass for labels."""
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
