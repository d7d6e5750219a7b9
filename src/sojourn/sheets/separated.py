"""The rows of a CSV file.

A quote that is left open, or typed as a ditto mark, would make one cell of the rows below it. So a
cell may run over several lines only if those lines are not themselves rows of the table. Where
both readings are well formed, the file is refused.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from sojourn.core.errors import InputError
from sojourn.sheets.source import BLOCK, MAX_BYTES, Cells, Flaw, Header, RowByRow, Source, at_width
from sojourn.sheets.text import text_and_notes

_SEPARATORS = ",;\t| "
_MOST_LINES_IN_A_ROW = 1000
_LINE_END = re.compile(r"[\r\n]")
_DIGIT = re.compile(r"\d")
_AMBIGUOUS_QUOTE = (
    "has a quote that closes on a later line, and what lies between may be rows or one cell's text. "
    "Remove the stray quotes, or put the cell on one line"
)


def separated(path: Path, encoding: str | None) -> Iterator[Source]:
    """The file as read with each separator in turn."""
    text, notes = text_and_notes(path, MAX_BYTES, encoding)
    content = text.encode(errors="replace")  # a StringIO would take four bytes a character
    del text
    for separator in _SEPARATORS:
        source = _Separated(str(path), separator, content)
        source.notes += notes
        yield source


class _Lines(Iterator[str]):
    """A file's lines, which can be put back."""

    def __init__(self, content: bytes) -> None:
        self.unread = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
        self.waiting: deque[str] = deque()

    def __next__(self) -> str:
        return self.waiting.popleft() if self.waiting else next(self.unread)

    def put_back(self, lines: list[str]) -> None:
        self.waiting.extendleft(reversed(lines))

    def block(self) -> list[str]:
        lines = [*self.waiting, *islice(self.unread, BLOCK)]
        self.waiting.clear()
        return lines


class _Separated(RowByRow):
    separator: str

    def __init__(self, name: str, separator: str, content: bytes) -> None:
        super().__init__(name, separator)
        self.content = content
        mark = re.escape(separator)
        end = rf"(?={mark}|$)"
        self.cell = re.compile(rf'{mark} *(?:(?!" *{end})"((?:[^"]|"")*+)" *?{end}|([^{mark}]*))')

    def head(self) -> Iterator[Cells]:
        return self._head(_Lines(self.content))

    def _head(self, lines: _Lines) -> Iterator[Cells]:
        for first in lines:
            taken, cells = self._record(first, lines)
            if cells is None:
                lines.put_back(taken[1:])
            yield self._cells_of_line(first) if cells is None else cells

    def body(self, header: Header) -> Iterator[list[Cells]]:
        lines, width = _Lines(self.content), len(header.cells)
        deque(islice(self._head(lines), header.number), 0)
        while block := lines.block():
            rows = self._at_once(block, width) or self._one_by_one(block, lines, header)
            self.widths.extend(map(len, rows))
            if set(map(len, rows)) != {width}:
                first = len(self.widths) - len(rows)
                rows = [
                    self._at_header_width(cells, i, header) for i, cells in enumerate(rows, first)
                ]
            yield rows

    def _reader(self, lines: Iterable[str]) -> Iterator[Cells]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)

    def _at_once(self, block: list[str], width: int) -> list[Cells] | None:
        """The block's rows, or None if its quotes need to be checked line by line."""
        try:
            rows = list(self._reader(block))
        except csv.Error:
            return None
        plain = len(rows) == len(block) and (
            min(map(len, rows)) >= width
            or all(
                len(cells) >= width or '"' not in line
                for cells, line in zip(rows, block, strict=True)
            )
        )
        return rows if plain else None

    def _one_by_one(self, block: list[str], lines: _Lines, header: Header) -> list[Cells]:
        lines.put_back(block)
        rows: list[Cells] = []
        while lines.waiting and len(rows) < BLOCK:
            taken, cells = self._record(next(lines), lines)
            if cells is None or self._has_stray_quotes(taken, cells, header):
                following = next((line for line in taken[1:] if _has_content(line)), None)
                number = header.number + len(self.widths) + len(rows) + 1
                if following and not _is_wide_enough(self._cells_of_line(following), header):
                    self.flaws.append(Flaw(number, None, "has a quote that is left open. Close it"))
                elif cells and self._may_be_one_row(taken, cells, header):
                    self.flaws.append(Flaw(number, None, _AMBIGUOUS_QUOTE))
                lines.put_back(taken[1:])
                cells = self._cells_of_line(taken[0])
            rows.append(cells)
        return rows

    def _record(self, first: str, lines: _Lines) -> tuple[list[str], Cells | None]:
        """The lines that CSV's own rules make one row of, and its cells if it is well formed."""
        taken = [first]

        def feed() -> Iterator[str]:
            yield first
            for line in islice(lines, _MOST_LINES_IN_A_ROW):
                taken.append(line)
                yield line

        try:
            return taken, next(self._reader(feed()))
        except csv.Error:
            return taken, None

    def _has_stray_quotes(self, taken: list[str], cells: Cells, header: Header) -> bool:
        """Whether a well-formed row is really two stray quotes, around other cells or rows."""
        width = len(header.cells)
        if len(taken) == 1:
            return len(cells) < width and len(self._cells_of_line(taken[0])) == width
        first, *others = map(self._cells_of_line, taken)
        for place, (opening, closing, cell) in enumerate(
            zip(first, others[-1], cells, strict=False)
        ):
            if opening == closing == '"' and place in header.names and _LINE_END.search(cell):
                return True
        if not _is_wide_enough(first, header) or any(first[width:]):
            return False
        if len(cells) == width:  # then both quotes are in one column, of rows that are as long
            spanning = list(filter(_LINE_END.search, cells))
            if len(spanning) > 1 or '"' in "".join(spanning):
                return False
            others = [other for other in others if len(other) == len(first) >= width]
        return any(_are_both_rows(first, other, header) for other in others)

    def _may_be_one_row(self, taken: list[str], cells: Cells, header: Header) -> bool:
        """Two quotes that each fill a cell are ditto marks; any others may be meant as a pair."""
        dittos = all('"' in self._cells_of_line(line) for line in (taken[0], taken[-1]))
        fits = _is_wide_enough(cells, header) and not any(cells[len(header.cells) :])
        return len(taken) > 1 and fits and not dittos

    def _cells_of_line(self, line: str) -> Cells:
        """The cells of one line. A lone quote is a ditto mark, and one left open is dropped."""
        cells = []
        line = line.rstrip("\r\n").lstrip(" ")
        for quoted, bare in self.cell.findall(self.separator + line):
            opened = bare.startswith('"') and bare.count('"') == 1 and bare.strip() != '"'
            cells.append(quoted.replace('""', '"') or bare[opened:].strip())
        return self._with_laws_joined(cells)

    def _with_laws_joined(self, cells: Cells) -> Cells:
        """A distribution such as erlang(k=2, mean=1) is often typed without quotes."""
        joined: list[Cells] = []
        depth = 0
        for cell in cells:
            if depth <= 0:
                joined.append([])
                depth = 0
            joined[-1].append(cell)
            depth += cell.count("(") - cell.count(")")
        return cells if depth > 0 else [self.separator.join(parts) for parts in joined]

    def _at_header_width(self, cells: Cells, index: int, header: Header) -> Cells:
        width = len(header.cells)
        if len(cells) != width and "(" in "".join(cells):
            cells = self._with_laws_joined(cells)
            self.widths[index] = len(cells)
        if "".join(cells[width:]).strip():
            number = header.number + index + 1
            complaint = (
                f"has {len(cells)} cells under {width} headings. "
                f"Put quotes around a value that contains {self.separator!r}"
            )
            if _has_content(cells[0]):
                raise InputError(f"{self.name}, row {number} {complaint}.")
            self.flaws.append(Flaw(number, None, complaint))
        return at_width(cells, width)


def _has_content(text: str) -> bool:
    return text.strip()[:1] not in ("", "#")


def _is_wide_enough(cells: Cells, header: Header) -> bool:
    """Whether there are enough cells for a row, which may leave off its last amount."""
    return len(cells) >= max(2, max(header.names))


def _are_both_rows(first: Cells, other: Cells, header: Header) -> bool:
    """Lines of prose may have as many commas as a row, but not its numbers or its ditto marks."""
    width = len(header.cells)
    if not _is_wide_enough(other, header) or any(other[width:]):
        return False
    if '"' in first and '"' in other:
        return True
    numbers, others = (
        {place for place in header.names if _DIGIT.search("".join(cells[place : place + 1]))}
        for cells in (first, other)
    )
    if not numbers | others:
        return len(first) == len(other) == width and '"' in (first[-1], other[-1])
    return 2 * len(numbers & others) >= len(numbers | others)
