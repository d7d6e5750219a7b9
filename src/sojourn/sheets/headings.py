"""Headings that would change a table's meaning if they were passed over."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from sojourn.errors import InputError, did_you_mean
from sojourn.sheets.header import key_of
from sojourn.sheets.reading import Reading
from sojourn.sheets.sheet import Column, Sheet
from sojourn.units import SECONDS_IN, known_unit

_TIME_UNIT = "|".join(SECONDS_IN)
_OTHER_WORDS = {
    "cost": r"cost(?!cent|code)|price|penalt|expense",
    "reward": r"reward|profit|revenue|payoff",
    "duration": rf"dur|sojourn|time(?!stamp)|^(tau|length|({_TIME_UNIT})s)$",
    "probability": r"^(p|prob.*|chance)$",
}
_QUANTITY = re.compile(r"\W*\d[\d\W_eE]*[^\W\d]*[\d\W]*|\w+ *\(.*\d.*\)")
_NO_QUANTITY = re.compile(
    r"(unnamed|row|line|record|serial)?\d*(id|no|nr|number|index)?|year|version|rev|revision|updated"
)
_AN_ID = re.compile(r".*([\W_](id|ID|no|nr|number)\.?|[a-z](Id|ID))")


def refuse_absent_headings(sheet: Sheet, reading: Reading, names: Collection[str]) -> None:
    """Each --column must have found its heading."""
    by_key = {key_of(name): name for name in names}
    for name, heading in (reading.column or {}).items():
        if key_of(name) not in by_key:
            raise InputError(
                f"--column {name}={heading}: Sojourn reads no column {name!r}."
                f"{did_you_mean(name, names)} Here it reads: {', '.join(names)}."
            )
        if by_key[key_of(name)] not in sheet.chosen:
            headings = [column.heading for column in (*sheet.columns.values(), *sheet.others)]
            raise InputError(
                f"{sheet.source} has no column {heading!r}.{did_you_mean(heading, headings)} "
                f"Its columns are: {', '.join(map(repr, headings[:30]))}."
            )


def refuse_lookalikes(sheet: Sheet, names: Collection[str]) -> list[str]:
    """Refuse a column of numbers that may be meant as one of `names`; note the others ignored."""
    ignored = []
    for column in sheet.others:
        numbers = any(_QUANTITY.fullmatch(text[:100]) for text in column.texts[:1000])
        if not numbers or column.heading.startswith("#"):
            continue
        meant = _meant(sheet, column, names)
        timeless = "duration" in names and "duration" not in sheet and "rate" not in sheet
        if not meant and timeless and _may_be_durations(column):
            raise InputError(
                f"{sheet.source} has no duration column, so each stay would last 1. If "
                f"{column.heading!r} holds the durations, give {_flag('duration', column)}. "
                "If not, start its heading with # to ignore it."
            )
        if meant and meant not in sheet.chosen:
            raise InputError(
                f"{sheet.source}: the column {column.heading!r} is not one that Sojourn reads. "
                f"Did you mean {meant!r}? Give {_flag(meant, column)}, or start its heading with # "
                "to ignore it."
            )
        ignored.append(repr(column.heading))
    return [f"Ignored the column(s) {', '.join(ignored)}."] if ignored else []


def _flag(name: str, column: Column) -> str:
    pair = f"{name}={column.heading}"
    return f"--column {pair}" if column.heading.isidentifier() else f'--column "{pair}"'


def _may_be_durations(column: Column) -> bool:
    """Any heading may mean a duration in some trade or language, so only the clear cases pass."""
    if _NO_QUANTITY.fullmatch(key_of(column.heading)) or _AN_ID.fullmatch(column.heading):
        return False
    texts = [text[:100] for text in column.texts[:1000] if text]
    return 2 * sum(bool(_QUANTITY.fullmatch(text)) for text in texts) >= len(texts)


def _meant(sheet: Sheet, column: Column, names: Collection[str]) -> str | None:
    key, weighted = key_of(column.heading), "probability" in sheet or "rate" in sheet
    if close := get_close_matches(key, [n for n in names if n != "rate" or not weighted], 1, 0.74):
        return close[0]
    for name, words in _OTHER_WORDS.items():
        settled = name not in ("cost", "reward") and (name in sheet or "rate" in sheet)
        if name in names and not settled and re.search(words, key):
            return name
    return None


def settle_time_unit(sheet: Sheet, given: str | None) -> str | None:
    """The unit given, or named in the headings. They must agree, and make no lump a rate."""
    units = {given: f"--time-unit {given}"} if given else {}
    scaled = False
    for name, column in sheet.columns.items():
        bracketed = "".join(re.findall(r"[(\[](.*)[)\]]", column.heading.lower()))
        words = re.findall(r"[a-z]+", bracketed)
        unit = next(filter(None, map(known_unit, words)), None)
        lump = name.endswith(("cost", "reward"))
        if lump and (unit or "time" in words) and re.search(r"/|\bper\b", bracketed):
            raise InputError(
                f"{sheet.source}: {column.heading!r} is paid once for each transition. "
                f"For an amount per unit time, name the column {name.removeprefix('end_')}_rate."
            )
        if name.endswith(("rate", "duration")) and not unit:
            spelt_out = re.search(rf"(?<![a-z])({_TIME_UNIT})s?(?![a-z])", column.heading.lower())
            unit = spelt_out[1] if spelt_out else None
        # Cells such as 36:30 or 2 days have their own unit, whatever the heading's.
        own = ":" in bracketed or (not lump and all(":" in text for text in column.texts))
        if unit and name.endswith(("rate", "duration", "time")) and not (own and given):
            units[unit] = column.heading
            scaled |= bool(re.search(r"\d\d", column.heading))  # such as per 1,000 hours
    if len(units) > 1:
        headings = " and ".join(map(repr, units.values()))
        raise InputError(f"{sheet.source}: {headings} use different units of time. Convert to one.")
    return given or (None if scaled else next(iter(units), None))
