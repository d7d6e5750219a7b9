"""When each row of a record happened, and when observation stopped."""

import math
import re
from dataclasses import dataclass, replace
from datetime import date
from numbers import Real
from typing import TypeAlias

import numpy as np

from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.sheets.dates import is_dated, read_times, shows_day_first, without_zone
from sojourn.sheets.measures import settle_time_unit
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.spans import SpanReader
from sojourn.sheets.timestamps import with_whole_times

AsOf: TypeAlias = str | float | date
"""A datetime and a pandas Timestamp are dates too."""

_DAY = 86_400_000_000
"""In microseconds, which are the ticks of dates."""
_CLOCK = re.compile(r"\d:\d|\dT\d|\d{12}|\d \d\d?\.\d\d$|\d ?[ap]m\b", re.IGNORECASE)
_MONTH_ALONE = re.compile(r"\d{6}|\w+\W+\w+")


@dataclass(frozen=True)
class Timeline:
    ticks: np.ndarray
    """Each row's time. Dates are whole microseconds, so that equal times stay equal."""
    end: float
    """When observation stopped, in ticks. Rows may lie after it."""
    ticks_per_unit: float
    time_unit: str | None
    end_text: str


class _AsOfCell(Sheet):
    """The value of --as-of as a sheet of one cell, whose errors name the flag in place of a row."""

    def where(self, place: int | np.integer) -> str:
        return "--as-of"


def read_timeline(
    sheet: Sheet,
    numbers: NumberReader,
    reading: Reading,
    day_first: bool | None,
    as_of: AsOf | None,
) -> Timeline:
    """`numbers` reads the other columns, whose decimal marks may settle those of the times."""
    sheet = with_whole_times(sheet)
    column, unit = sheet["time"], reading.time_unit or "day"
    numbers = NumberReader(sheet, [*numbers.evidence, column])
    ticks, per_unit = read_times(sheet, numbers, unit, day_first)
    time_unit = settle_time_unit(sheet, reading.time_unit, assumed="day" if per_unit else None)
    if as_of is None:
        return Timeline(
            ticks, ticks.max().item(), per_unit or 1.0, time_unit, column.text(ticks.argmax())
        )
    text = str(as_of).strip()
    if is_dated(column.texts):
        order = shows_day_first(sheet) if day_first is None else day_first
        end: float = _end_as_date(text, sheet, ticks, order)
    else:
        end = _end_as_number(as_of, sheet, SpanReader(numbers.parse, time_unit, column.heading))
    if end < ticks.min():
        raise InputError(
            f"--as-of {text} is before every row of {sheet.source}, whose first time is "
            f"{column.text(ticks.argmin())}. Give the time at which observation stopped."
        )
    return Timeline(ticks, end, per_unit or 1.0, time_unit, text)


def _end_as_number(as_of: AsOf, sheet: Sheet, spans: SpanReader) -> float:
    text = str(as_of).strip()
    if isinstance(as_of, Real) and not isinstance(as_of, bool) and math.isfinite(as_of):
        return float(as_of)
    if not text.isdigit() and is_dated([text]):
        raise InputError(
            f"--as-of {text} is a date, but the times in {sheet.source} are numbers, such as "
            f"{sheet['time'].text(0)}. Give a number."
        )
    try:
        return spans.parse(text)
    except InputError as error:
        raise InputError(f"--as-of: {error}") from None


def _end_as_date(text: str, sheet: Sheet, ticks: np.ndarray, day_first: bool | None) -> int:
    column = sheet["time"]
    if not is_dated([text]):
        raise InputError(
            f"--as-of {text} is not a date, but the times in {sheet.source} are dates, such as "
            f"{column.text(0)}. Give a date such as 2024-03-31."
        )
    if _MONTH_ALONE.fullmatch(text) and not _MONTH_ALONE.fullmatch(column.text(0)):
        raise InputError(f"--as-of {text} has no day. Give a date such as 2024-03-31.")
    end = _date_in_ticks(text, sheet, day_first)
    nearest = np.abs(ticks - end).argmin()
    local = without_zone(column.text(nearest))
    zoned = local != column.text(nearest)
    if without_zone(text) != text:
        if not zoned:
            raise InputError(
                f"--as-of {text} has a time zone, and the times in {sheet.source} have none. "
                "Leave it out."
            )
        return end
    utc_offset = _date_in_ticks(local, sheet, day_first) - int(ticks[nearest]) if zoned else 0
    # Where rows have dates alone, each stands at its midnight, and so must the end.
    if not _CLOCK.search(text) and ((ticks + utc_offset) % _DAY).any():
        end += _DAY - 1
    return end - utc_offset


def _date_in_ticks(text: str, sheet: Sheet, day_first: bool | None) -> int:
    column = Column("time", [text], np.zeros(1, np.int32))
    cell = _AsOfCell(**vars(replace(sheet, columns={"time": column})))
    return int(read_times(cell, NumberReader(cell, []), "day", day_first)[0][0])
