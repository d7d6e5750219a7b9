"""Headings that would change a table's meaning if they were passed over."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from sojourn.errors import InputError
from sojourn.sheets.reader import key_of
from sojourn.sheets.sheet import Column, Sheet

_TIME_UNIT = r"second|minute|hour|day|week|month|year"
_SHORT_UNITS = {
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "d": "day",
    "wk": "week",
    "yr": "year",
}
_OTHER_WORDS = {
    "cost": r"cost(?!cent|code)|price|penalt|expense",
    "reward": r"reward|profit|revenue|payoff",
    "duration": rf"dur|sojourn|time(?!stamp)|^(tau|length|({_TIME_UNIT})s)$",
    "probability": r"^(p|prob.*|chance)$",
}
_QUANTITY = re.compile(r"\W*\d[\d\W_eE]*[^\W\d]*|\w+ *\(.*\d.*\)")


def refuse_lookalikes(sheet: Sheet, names: Collection[str]) -> list[str]:
    """Refuse a column of numbers that seems meant as one of `names`; note the others ignored."""
    ignored = []
    for column in sheet.others:
        numbers = any(_QUANTITY.fullmatch(text[:100]) for text in column.texts[:1000])
        if not numbers or column.heading.startswith("#"):
            continue
        if meant := _meant(sheet, column, names):
            raise InputError(
                f"{sheet.source}: the column {column.heading!r} is not one that Sojourn reads. "
                f"Did you mean {meant!r}? Rename it, or start its heading with # to ignore it."
            )
        ignored.append(repr(column.heading))
    return [f"Ignored the column(s) {', '.join(ignored)}."] if ignored else []


def _meant(sheet: Sheet, column: Column, names: Collection[str]) -> str | None:
    key, weighted = key_of(column.heading), "probability" in sheet or "rate" in sheet
    if close := get_close_matches(key, [n for n in names if n != "rate" or not weighted], 1, 0.74):
        return close[0]
    for name, words in _OTHER_WORDS.items():
        settled = name not in ("cost", "reward") and (name in sheet or "rate" in sheet)
        if name in names and not settled and re.search(words, key):
            return name
    return None


def refuse_clashing_units(sheet: Sheet, unit_of_dates: str | None = None) -> None:
    """A bracketed unit is otherwise ignored, so it must not make a lump a rate, or mix times."""
    units = {unit_of_dates: f"--time-unit {unit_of_dates}"} if unit_of_dates else {}
    for name, column in sheet.columns.items():
        bracketed = "".join(re.findall(r"[(\[](.*)[)\]]", column.heading.lower()))
        words = (
            _SHORT_UNITS.get(word, word.rstrip("s")) for word in re.findall(r"[a-z]+", bracketed)
        )
        if unit := next((word for word in words if re.fullmatch(f"{_TIME_UNIT}|time", word)), None):
            if name.endswith(("cost", "reward")) and re.search(r"/|\bper\b", bracketed):
                raise InputError(
                    f"{sheet.source}: {column.heading!r} is paid once for each transition. "
                    f"For an amount per unit time, name the column {name.removeprefix('end_')}_rate."
                )
            if unit != "time" and name.endswith(("rate", "duration", "time")):
                units[unit] = column.heading
    if len(units) > 1:
        headings = " and ".join(map(repr, units.values()))
        raise InputError(f"{sheet.source}: {headings} use different units of time. Convert to one.")
