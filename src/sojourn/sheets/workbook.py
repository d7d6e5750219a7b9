"""The rows of an Excel workbook's sheets, the visible ones first.

openpyxl streams the values, but gives nothing for a merged cell or for a formula that was never
calculated. Those are found in the sheet's XML.
"""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import to_excel

from sojourn.core.errors import InputError
from sojourn.sheets.source import BLOCK, MAX_BYTES, Cells, Flaw, Header, RowByRow, Source, at_width
from sojourn.sheets.text import check_size

_UNCALCULATED = (
    "is a formula that was never calculated. Open the workbook in a spreadsheet program and save it"
)
_MERGED_SIDEWAYS = "is merged with the cell to its left. Give each column its own cell"


class _Merge(NamedTuple):
    """Columns and rows count from 1."""

    left: int
    top: int
    right: int
    bottom: int


def worksheets(path: Path) -> Iterator[Source]:
    check_size(path, MAX_BYTES)
    content = io.BytesIO(path.read_bytes())
    with _refusing_damage(str(path)):
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES / 1e6:,.0f} MB.")
        book = ExcelReader(content, read_only=True, data_only=True)
        book.read()
        parts = {sheet.name: link.target for sheet, link in book.parser.find_sheets()}
    if not book.wb.worksheets:
        raise InputError(f"{path} has no sheet of cells.")
    for sheet in sorted(book.wb.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
        yield _Worksheet(path, book, sheet.title, parts[sheet.title])


def _is_a_caption(merge: _Merge, cells: Cells, header: Header) -> bool:
    """Whether a merged cell is a section's title or a footer. In an event log it may name a unit instead."""
    covered = {
        name for place, name in header.names.items() if merge.left <= place + 1 <= merge.right
    }
    beside = [
        cells[p] for p, name in header.names.items() if name not in covered and p < len(cells)
    ]
    names = set(header.names.values())
    may_name_a_unit = "time" in names and "unit" not in names
    labels = ({"state", "action"}, {"unit", "time"}, {"age", "failed"})
    return any(covered >= pair for pair in labels) and not any(beside) and not may_name_a_unit


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of what it could not write back
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zip, zlib, XML and openpyxl each have their own
        raise InputError(
            f"{name} is damaged or cut off, has a password, or is not an Excel workbook. "
            "Save it again as .xlsx or .csv."
        ) from error


class _Worksheet(RowByRow):
    def __init__(self, path: Path, book: ExcelReader, title: str, part: str) -> None:
        super().__init__(str(path), None, f"{path}, sheet {title!r}")
        self.book, self.sheet, self.part = book, book.wb[title], part
        self.sheet.reset_dimensions()  # the stated size is often wrong
        self.hidden = self.sheet.sheet_state != "visible"
        self.notes += [f"Read the hidden sheet {title!r}: no other has a table."] * self.hidden

    def head(self) -> Iterator[Cells]:
        for block in self._blocks(None):
            yield from block

    def body(self, header: Header) -> Iterator[list[Cells]]:
        return self._blocks(header)

    def _blocks(self, header: Header | None) -> Iterator[list[Cells]]:
        rows = islice(self._rows(header), header.number if header else 0, None)
        while True:
            with _refusing_damage(self.name):
                block = list(islice(rows, BLOCK))
            if not block:
                return
            yield block

    def _rows(self, header: Header | None) -> Iterator[Cells]:
        merges, formulas = self._merges_and_formulas
        width = len(header.cells) if header else None
        spreading: dict[_Merge, str] = {}
        for number, values in enumerate(self.sheet.iter_rows(max_col=width, values_only=True), 1):
            cells = list(map(self._text, values))
            for place in formulas.get(number, ()):
                cells = at_width(cells, max(len(cells), place + 1))
                cells[place] = "=…"
                if header:
                    self.flaws.append(Flaw(number, place, _UNCALCULATED))
            for merge in merges.get(number, ()):
                spreading[merge] = "".join(cells[merge.left - 1 : merge.left])
            if spreading:
                cells = self._spread(spreading, cells, number, header)
                spreading = {
                    merge: text for merge, text in spreading.items() if merge.bottom > number
                }
            yield cells if width in (None, len(cells)) else at_width(cells, width or 0)

    def _spread(
        self, spreading: dict[_Merge, str], cells: Cells, number: int, header: Header | None
    ) -> Cells:
        """Copy each merged cell's text down its rows. A merge across columns is recorded as a flaw."""
        cells = at_width(cells, max(len(cells), *(merge.left for merge in spreading)))
        for merge, text in spreading.items():
            if header and _is_a_caption(merge, cells, header):
                cells[merge.left - 1] = ""
                continue
            cells[merge.left - 1] = text
            if header and number > header.number and text not in ("", "0"):
                if number > merge.top:
                    self.merged.setdefault(merge.left - 1, number)
                self.flaws += [
                    Flaw(number, place, _MERGED_SIDEWAYS)
                    for place in header.names
                    if merge.left <= place < merge.right
                ]
        return cells

    def _text(self, value: object) -> str:
        if isinstance(value, float):
            if value.is_integer() and abs(value) < 1e15:
                return str(int(value))
            self.exact.add(text := str(value))
            return text
        if isinstance(value, datetime) and value.year <= self.book.wb.epoch.year + 1:
            # In the format h:mm, 30 hours arrive as a time on one of the calendar's first days.
            value = timedelta(to_excel(value, self.book.wb.epoch))
        if isinstance(value, timedelta):
            minutes, seconds = divmod(abs(value.total_seconds()), 60)
            sign = "-" if value.days < 0 else ""
            return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(
                ".000"
            )
        return "" if value is None else str(value)

    @cached_property
    def _merges_and_formulas(self) -> tuple[dict[int, list[_Merge]], dict[int, list[int]]]:
        """By row, the merges that begin there and the places of formulas without a result."""
        merges: dict[int, list[_Merge]] = defaultdict(list)
        formulas: dict[int, list[int]] = defaultdict(list)
        xml = self.book.archive.read(self.part)
        if not re.search(rb"[<:](f[ >/]|mergeCell )", xml):
            return merges, formulas
        # XlsxWriter stores 0 for each result, and asks for the workbook to be calculated on opening.
        about = self.book.archive.read(self.book.parser.workbook_part_name)
        no_result = ("", "0") if re.search(rb'fullCalcOnLoad="(1|true)"', about) else ("",)
        number = 0
        for _, element in iterparse(io.BytesIO(xml)):
            if element.tag.endswith("}mergeCell"):
                merge = _Merge(*range_boundaries(element.attrib["ref"]))
                merges[merge.top].append(merge)
            elif element.tag.endswith("}row"):
                number, column = int(element.get("r", number + 1)), 0
                space = element.tag.removesuffix("row")
                for cell in element:
                    column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                    if cell.find(f"{space}f") is None or cell.get("t") in ("str", "inlineStr"):
                        continue
                    if cell.findtext(f"{space}v", "") in no_result:
                        formulas[number].append(column - 1)
                element.clear()
        return merges, formulas
