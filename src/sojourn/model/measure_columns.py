"""The columns `measure:NAME` and `measure_rate:NAME` of a transition table."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.model.measures import Measures, measures_of
from sojourn.sheets.header import key_of
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Sheet

_HEADING = re.compile(r"measures?[\s_-]*(rate)?\s*:\s*(.*?)\s*([(\[][^(\[]*[)\]])?", re.IGNORECASE)
_A_RATE = re.compile(r"/|\bper\b")


def measure_columns(headings: Iterable[str]) -> list[str]:
    """Our names for those of the headings that are measures. Each measure has its first spelling."""
    spelling: dict[str, str] = {}
    columns = []
    for parts in filter(None, map(_HEADING.fullmatch, headings)):
        if not key_of(parts[2]):
            raise InputError(f"The column {parts[0]!r} names no measure. Head it as measure:down.")
        name = spelling.setdefault(key_of(parts[2]), parts[2])
        columns.append(f"measure_rate:{name}" if parts[1] else f"measure:{name}")
    return list(dict.fromkeys(columns))


def for_checking_units(sheet: Sheet, columns: list[str]) -> Sheet:
    """A measure's name may have any word, such as `hours` or `cost`, so only a bracketed rate counts."""
    kept = {name: column for name, column in sheet.columns.items() if name not in columns}
    for place, name in enumerate(columns):
        unit = "".join(re.findall(r"[(\[][^(\[]*[)\]]$", sheet[name].heading))
        if name.startswith("measure_rate:") and _A_RATE.search(unit):
            kept[f"{place}_rate"] = replace(sheet[name], heading=f"measure_rate {unit}")
    return replace(sheet, columns=kept)


def read_measures(sheet: Sheet, numbers: NumberReader, columns: list[str]) -> Measures:
    """An empty cell means 0."""
    found: dict[str, dict[str, Floats]] = {"measure": {}, "measure_rate": {}}
    for column in columns:
        kind, _, name = column.partition(":")
        found[kind][name] = np.nan_to_num(numbers.column(column))
    return measures_of(found["measure"], found["measure_rate"], len(sheet))
