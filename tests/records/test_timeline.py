"""When observation stopped."""

from datetime import date

import pandas as pd
import pytest

from sojourn.core.errors import InputError
from sojourn.core.reading import AS_IT_IS
from sojourn.records.timeline import read_timeline
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import read_sheet

DAYS = ["2024-03-01", "2024-03-05", "2024-03-06"]
CLOCKS = ["2024-03-01 00:00", "2024-03-05 23:30", "2024-03-06 00:00"]
NUMBERS = ["0", "4,5", "9"]


def timeline(times, as_of):
    sheet = read_sheet(pd.DataFrame({"time": times, "unit": "A"}), ["time", "unit"])
    return read_timeline(sheet, NumberReader(sheet, []), AS_IT_IS, None, as_of)


@pytest.mark.parametrize(
    ("times", "as_of", "length", "rows"),
    [
        (NUMBERS, None, 9, 3),
        (NUMBERS, "5,250", 5.25, 2),
        (NUMBERS, 5.125, 5.125, 2),
        (DAYS, "2024-03-05", 4, 2),
        (DAYS, date(2024, 3, 11), 10, 3),
        (CLOCKS, "2024-03-05", 5, 2),
        (CLOCKS, pd.Timestamp("2024-03-05"), 4, 1),
        (["01/03/2024", "13/03/2024"], "02/04/2024", 32, 2),
        (["03/01/2024", "03/13/2024"], "04/02/2024", 32, 2),
        ([f"{time}-08:00" for time in CLOCKS], "5 March 2024", 5, 2),
        ([f"{time} Asia/Tokyo" for time in CLOCKS], "2024-03-05 12:00", 4.5, 1),
        ([f"{time} CET" for time in CLOCKS], "2024-03-05T23:00Z", 5, 3),
    ],
)
def test_the_end_is_read_as_the_times_are(times, as_of, length, rows):
    line = timeline(times, as_of)
    assert (line.end - line.ticks[0]) / line.ticks_per_unit == pytest.approx(length)
    assert (line.ticks <= line.end).sum() == rows


@pytest.mark.parametrize(
    ("times", "as_of", "complaint"),
    [
        (DAYS, 365, "not a date"),
        (DAYS, "2024-02-29", "before every row"),
        (DAYS, "03/04/2024", "--as-of: .* ambiguous"),
        (DAYS, "2024-04", "has no day"),
        (DAYS, "2024-04-01 10:00Z", "has a time zone"),
        (NUMBERS, "2024-03-01", "Give a number"),
        (NUMBERS, float("nan"), "not a finite number"),
    ],
)
def test_an_end_that_does_not_fit_the_times_is_refused(times, as_of, complaint):
    with pytest.raises(InputError, match=complaint):
        timeline(times, as_of)
