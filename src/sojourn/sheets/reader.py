"""Finds the table in a CSV file or a workbook, whatever its separator, titles and column order."""

import csv
import io
import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from sojourn.errors import InputError, did_you_mean
from sojourn.sheets.reading import AS_IT_IS, Reading
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.text import check_size, read_text

MAX_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000
_HEADER_WITHIN = 1000
_SEPARATORS = ",;\t| "

Cells = list[str]


class _Grid(NamedTuple):
    """One way to read a file as rows of cells."""

    source: str
    separator: str | None
    rows: Iterator[Cells]


def key_of(heading: str) -> str:
    """A heading without its case, spacing, punctuation or bracketed unit."""
    return re.sub(r"[(\[][^(\[]*[)\]]\s*$|[\W_]", "", heading.casefold())


def read_sheet(
    path: str | PathLike[str],
    required: Sequence[str],
    optional: Collection[str] = (),
    *,
    reading: Reading = AS_IT_IS,
) -> Sheet:
    """Read the table whose header has the `required` columns."""
    path = Path(path)
    names = {key_of(name): name for name in (*required, *optional)}
    try:
        workbook = path.suffix.lower() in (".xlsx", ".xlsm")
        found, nearest = [], []
        for grid in _worksheets(path) if workbook else _separated(path, reading.encoding):
            number, header = _find_header(grid.rows, required)
            if not _missing(header, required):
                found.append((grid, number, header))
                if not workbook:
                    break
            nearest.append(header)
        if len(found) > 1:
            sources = " and ".join(grid.source for grid, _, _ in found)
            raise InputError(f"{sources} each hold a table. Keep one in the workbook.")
        if not found:
            header = min(nearest, key=lambda cells: len(_missing(cells, required)), default=[])
            missing = _missing(header, required)[0]
            raise InputError(
                f"{path}: no header with the column {missing!r} was found."
                f"{did_you_mean(missing, header)} The table needs: {', '.join(required)}."
            )
        return _read_body(*found[0], names)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _separated(path: Path, encoding: str | None) -> Iterator[_Grid]:
    # A StringIO would take four bytes a character.
    text = read_text(path, MAX_BYTES, encoding).encode()
    for separator in _SEPARATORS:
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
        yield _Grid(str(path), separator, _csv_rows(path, lines, separator))


def _csv_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Cells]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from rows
    except csv.Error as error:
        raise InputError(f"{path}, row {rows.line_num}: {error}. Is a quote left open?") from None


def _worksheets(path: Path) -> Iterator[_Grid]:
    import openpyxl

    def text(value: Any) -> str:
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        return "" if value is None else str(value)

    check_size(path, MAX_BYTES)
    content = io.BytesIO(path.read_bytes())
    try:
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES / 1e6:,.0f} MB.")
        workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError, OSError):
        raise InputError(f"{path} is not an Excel workbook. Save it as .xlsx or .csv.") from None
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # the stated size is often wrong
        rows = (list(map(text, row)) for row in sheet.iter_rows(values_only=True))
        yield _Grid(f"{path}, sheet {sheet.title!r}", None, rows)


def _missing(header: Cells, required: Sequence[str]) -> list[str]:
    present = set(map(key_of, header[:MAX_COLUMNS]))
    return [name for name in required if key_of(name) not in present]


def _find_header(rows: Iterator[Cells], required: Sequence[str]) -> tuple[int, Cells]:
    """The first row with every required heading, or else the one with most of them."""
    best: tuple[int, Cells] = 0, []
    fewest = len(required)
    for number, cells in enumerate(islice(rows, _HEADER_WITHIN), 1):
        if (missing := len(_missing(cells, required))) < fewest:
            best, fewest = (number, cells), missing
        if not missing:
            break
    return best


def _read_body(grid: _Grid, header_number: int, header: Cells, names: dict[str, str]) -> Sheet:
    width = len(header)
    if width > MAX_COLUMNS:
        raise InputError(f"{grid.source} has more than the limit of {MAX_COLUMNS:,} columns.")
    indexes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in header]
    codes = [array("i") for _ in header]
    while chunk := list(islice(grid.rows, 512)):
        if len(codes[0]) + len(chunk) > MAX_ROWS:
            raise InputError(f"{grid.source} has more than the limit of {MAX_ROWS:,} rows.")
        for place, cells in enumerate(chunk):
            if len(cells) != width:
                chunk[place] = _fitted(
                    grid, cells, width, header_number + len(codes[0]) + place + 1
                )
        for index, coded, texts in zip(indexes, codes, zip(*chunk, strict=True), strict=True):
            coded.extend(map(index.__getitem__, texts))

    whole = [_trimmed(*each) for each in zip(header, indexes, codes, strict=True)]
    known: dict[str, Column] = {}
    for column in whole:
        name = names.get(key_of(column.heading))
        if name and known.setdefault(name, column) is not column:
            raise InputError(
                f"{grid.source} has two {name} columns, {known[name].heading!r} and "
                f"{column.heading!r}. Remove or rename one."
            )
    kept = np.flatnonzero(~_filler(list(known.values())))
    if not len(kept):
        raise InputError(f"{grid.source} has a header but no rows.")
    return Sheet(
        grid.source,
        grid.separator,
        columns={name: _taken(column, kept) for name, column in known.items()},
        others=[_taken(each, kept) for each in whole if key_of(each.heading) not in names],
        row_numbers=header_number + 1 + kept,
    )


def _fitted(grid: _Grid, cells: Cells, width: int, number: int) -> Cells:
    """A row at the header's width. Only a text file can have cells that slipped sideways."""
    if grid.separator and len(cells) > width:
        joined: Cells = []
        for cell in cells[:MAX_COLUMNS]:  # a law such as erlang(k=2, mean=1), typed without quotes
            if joined and joined[-1].count("(") > joined[-1].count(")"):
                joined[-1] += grid.separator + cell
            else:
                joined.append(cell)
        cells = joined
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{grid.source}, row {number} has {len(cells)} cells under {width} headings. "
                f"Put quotes around a value that contains {grid.separator!r}."
            )
    return cells[:width] + [""] * (width - len(cells))


def _trimmed(heading: str, index: dict[str, int], codes: "array[int]") -> Column:
    texts: dict[str, int] = defaultdict(count().__next__)
    merged = np.array(
        [texts[_unguarded(normalize("NFC", text.strip()))] for text in index], np.int32
    )
    return Column(heading.strip(), list(texts), merged[np.asarray(codes)])


def _unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking the text for a formula."""
    return text[1:] if text[:1] == "'" and text.lstrip("'")[:1] in ("=", "+", "-", "@") else text


def _filler(columns: list[Column]) -> np.ndarray:
    """The rows that are empty, repeat the header, or hold only a `#` comment."""
    filled = sum(~column.blank() for column in columns)
    first = columns[0]
    comment = np.array([text.startswith("#") for text in first.texts], bool)[first.codes]
    repeated = np.ones(len(first.codes), bool)
    for column in columns:
        repeated &= column.codes == (
            column.texts.index(column.heading) if column.heading in column.texts else -1
        )
    return (filled == 0) | repeated | (comment & (filled == 1))


def _taken(column: Column, kept: np.ndarray) -> Column:
    if len(kept) == len(column.codes):
        return column
    used, codes = np.unique(column.codes[kept], return_inverse=True)
    return Column(column.heading, [column.texts[code] for code in used], codes.astype(np.int32))
