"""A DataFrame reads as the file that it would be saved as."""

import numpy as np
import pandas as pd
import pytest

from sojourn.core.errors import InputError
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import read_sheet

MOMENTS = pd.to_datetime(["2024-03-30 23:10:00.5", None, "2024-04-01 08:00"], format="ISO8601")
COLUMNS = {
    "floats": [0.1 + 0.2, np.nan, 1e-20],
    "whole floats": [1.0, 2.0, 1.0],
    "short floats": np.array([0.1, 2.5, np.nan], np.float32),
    "integers with a gap": pd.array([1, None, 3], "Int64"),
    "floats with a gap": pd.array([1.5, None, 3], "Float64"),
    "booleans": [True, False, True],
    "booleans with a gap": pd.array([True, None, False], "boolean"),
    "categories": pd.Categorical(["b", None, "a"], ["a", "b", "unused"]),
    "numbered categories": pd.Categorical([2, None, 1]),
    "texts": pd.array([" a ", None, "a"], "string"),
    "anything": pd.Series([1, True, [2]], dtype=object),
    "nothing": [None, np.nan, pd.NA],
    "moments": MOMENTS,
    "days": MOMENTS.normalize(),
    "zoned moments": MOMENTS.tz_localize("Europe/Berlin"),
    "spans": pd.to_timedelta([36.5, None, 0.25], "h"),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_cells_are_those_of_the_saved_file(kind, tmp_path):
    frame = pd.DataFrame({"unit": ["A", "B", "C"], "value": COLUMNS[kind]}).set_index("unit")
    frame.to_csv(tmp_path / "saved.csv")
    ours, saved = (read_sheet(t, ["unit"], ["value"]) for t in (frame, tmp_path / "saved.csv"))
    for name in ("unit", "value"):
        assert ours[name].cells() == saved[name].cells()
    assert ours.row_numbers.tolist() == saved.row_numbers.tolist()


def test_a_float_is_never_read_as_thousands():
    sheet = read_sheet(pd.DataFrame({"age": [1.234], "cost": ["2,5"]}), ["age", "cost"])
    numbers = NumberReader(sheet, sheet.columns.values())
    assert (numbers.column("age")[0], numbers.column("cost")[0]) == (1.234, 2.5)


@pytest.mark.parametrize(
    ("table", "complaint"), [([1, 2], "not a list"), (pd.DataFrame({"age": []}), "no rows")]
)
def test_what_holds_no_table_is_refused(table, complaint):
    with pytest.raises(InputError, match=complaint):
        read_sheet(table, ["age"])
