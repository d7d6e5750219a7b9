"""Headings that would change a table's meaning if they were passed over."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.reading import Reading
from sojourn.core.units import SECONDS_IN
from sojourn.sheets.dates import holds_dates
from sojourn.sheets.header import FOR_WORDS, key_of
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.spans import ISO_SPAN

_TIME_UNIT = "|".join(SECONDS_IN)
_OTHER_WORDS = {
    "cost": r"cost(?!cent|code)|price|penalt|expense",
    "reward": r"reward|profit|revenue|payoff",
    "duration": rf"dur|sojourn|time(?!stamp)|^(tau|length|({_TIME_UNIT})s)$",
    "probability": r"^(p|prob.*|chance)$",
}
_QUANTITY = re.compile(rf"\W*\d[\d\W_eE]*[^\W\d]*[\d\W]*|\w+ *\(.*\d.*\)|=…|{ISO_SPAN.pattern}")
"""A number, a law, a formula without its result, or a span."""
_COUNTED = rf"({_TIME_UNIT}|hr|min|cycle|shift|step|period)s"
_NUMBER_OF = re.compile(rf"# ?of\b.*|# {_COUNTED}", re.IGNORECASE)
_NO_QUANTITY = re.compile(
    r"(row|line|record|serial)?\d*(id|no|nr|number|index)?|date|year|version|rev|revision|updated"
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
    timeless = "duration" in names and "duration" not in sheet and "rate" not in sheet
    dated = [column for column in sheet.unread if holds_dates(column)]
    for column in sheet.others:
        if timeless and _NUMBER_OF.fullmatch(column.heading) and _holds_quantities(column):
            raise InputError(
                f"{sheet.source} has no duration column, so each stay would last 1. If # means "
                f"'number of' in {column.heading!r}, give {_flag('duration', column)}. "
                "To ignore the column, start its heading with ##."
            )
        numbers = any(_QUANTITY.fullmatch(text[:100]) for text in column.texts[:1000])
        if not numbers or column.heading.startswith("#"):
            continue
        if any(column is each for each in dated):
            ignored.append(repr(column.heading))
            continue
        meant = _likely_name(sheet, column, names)
        if not meant and timeless and not column.heading and _may_be_durations(sheet, column):
            raise InputError(
                f"{sheet.source} has no duration column, so each stay would last 1, and a column of "
                "numbers has no heading. Head it duration, or # to ignore it."
            )
        if not meant and timeless and _may_be_durations(sheet, column):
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
    # A transition table's one date says when the row was written.
    if timeless and len(dated) > ("rate" in names):
        raise InputError(
            f"{sheet.source} has dates in {' and '.join(repr(c.heading) for c in dated)} but no "
            "durations, so each stay would last 1. Add a duration column, or start those headings "
            f"with # to ignore them. For a log of events, give {_flag('time', dated[0])}."
        )
    return [f"Ignored the column(s) {', '.join(ignored)}."] if ignored else []


def _flag(name: str, column: Column) -> str:
    pair = f"{name}={column.heading}"
    return f"--column {pair}" if column.heading.isidentifier() else f'--column "{pair}"'


def _may_be_durations(sheet: Sheet, column: Column) -> bool:
    """Any heading may mean a duration in some trade or language, so only the clear cases pass."""
    key = key_of(column.heading)
    if re.fullmatch(r"(unnamed\d*)?", key):  # pandas' index, or a jotting beside the table
        exempt = column is sheet.leftmost or column.blank().mean() >= 0.5
    else:
        an_id = _AN_ID.fullmatch(column.heading) and not re.search(_COUNTED, key)
        exempt = bool(an_id or _NO_QUANTITY.fullmatch(key) or FOR_WORDS.fullmatch(key))
    return not exempt and _holds_quantities(column)


def _holds_quantities(column: Column) -> bool:
    texts = [text[:100] for text in column.texts[:1000] if text]
    return 2 * sum(bool(_QUANTITY.fullmatch(text)) for text in texts) >= len(texts) > 0


def _likely_name(sheet: Sheet, column: Column, names: Collection[str]) -> str | None:
    key, weighted = key_of(column.heading), "probability" in sheet or "rate" in sheet
    if key == "date":
        return None
    if close := get_close_matches(key, [n for n in names if n != "rate" or not weighted], 1, 0.74):
        return close[0]
    for name, words in _OTHER_WORDS.items():
        settled = name not in ("cost", "reward") and (name in sheet or "rate" in sheet)
        if name in names and not settled and re.search(words, key):
            return name
    return None
