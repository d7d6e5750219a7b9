"""A column of times: numbers, or dates in their usual spellings.

`03/04/2024` is read as the column's other dates settle, and refused if none does.
"""

import re
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from sojourn.core.errors import InputError
from sojourn.core.units import seconds_in
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.spans import SpanReader
from sojourn.sheets.zones import split_region, with_offset, zone_names

_YEAR_LAST = re.compile(r"(?:[A-Za-z]+,? )?(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?,?(.*)")
_YEAR_FIRST = re.compile(r"\d{4}([./-]\d\d?[./-]\d|-\d\d$)|\d{8}(T| \d\d?:|$)")
_PLAIN_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?", re.ASCII)
_NAMED_MONTH = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_LIKE_A_NUMBER = re.compile(
    r"(?P<year>(19|20)\d\d)(?P<month>0[1-9]|1[0-2])((?P<day>[0-2]\d|3[01])(?P<clock>\d{4}|\d{6})?)?"
    r"|(?P<first>0?[1-9]|1[0-2])[./-](?P<last>(19|20)\d\d)"
)
_SIX_DIGITS = [
    re.compile(order.format(y=r"\d\d", m="(0[1-9]|1[0-2])", d=r"(0[1-9]|[12]\d|3[01])"))
    for order in ("{y}{m}{d}", "{d}{m}{y}", "{m}{d}{y}")
]
_DOTTED_CLOCK = re.compile(r"(?<=\d )(\d\d?)\.(\d\d)$")
_END_OF_DAY = re.compile(r"(?<=[ T])24(?=:00(:00)?(?![:.\d]))")
_ZONE = re.compile(r":\d\d(\.\d+)?( ?[AaPp][Mm])?( \d{4})? ?(Z|[-+]\d\d?(:?\d\d)?)( \(.*\))?$")
_NAMED_OFFSET = re.compile(r" ?(?:UTC|GMT)([-+])(\d\d?):?(\d\d)?(?: \(.*\))?$")


def read_times(
    sheet: Sheet, numbers: NumberReader, unit: str, day_first: bool | None
) -> tuple[np.ndarray, float | None]:
    """The `time` column in ticks, and the ticks in one `unit`, or None if the times are plain numbers."""
    column = sheet.labels("time")
    if not is_dated(column.texts):
        if (
            fraction := next((k for k, text in enumerate(column.texts) if "/" in text), None)
        ) is not None:
            raise _refusal(sheet, fraction, "is not a date. Write one such as 2024-03-31")
        if any(all(map(order.fullmatch, column.texts)) for order in _SIX_DIGITS):
            raise _refusal(
                sheet,
                0,
                "may be a date or a number. Write dates as 2024-03-31, or a number with .0",
            )
        return _elapsed(sheet, numbers, unit)
    ticks_in_unit = 1e6 * seconds_in(unit, f"{sheet.source}: a date")
    if all(map(_PLAIN_ISO.fullmatch, column.texts)):  # most exports, and ten times as fast
        moments = _moments(pd.Series(column.texts), "ISO8601")
        if moments.notna().all():
            return moments.astype("int64").to_numpy()[column.codes], ticks_in_unit
    day_first = _day_first(sheet) if day_first is None else day_first
    zones = zone_names([split_region(text)[0] for text in column.texts])
    regions = pd.Series([split_region(text)[1] for text in column.texts])
    texts = sheet.parsed(
        "time", lambda text: _year_first(with_offset(split_region(text)[0], zones), bool(day_first))
    )
    late = np.array(["24:00" in text and bool(_END_OF_DAY.search(text)) for text in texts])
    for code in np.flatnonzero(late):
        texts[code] = _END_OF_DAY.sub("00", texts[code])
    spelt, zoned = pd.Series(texts), np.array([bool(_ZONE.search(text)) for text in texts])
    if zoned.any() and not zoned.all():
        raise _refusal(
            sheet, zoned.argmin(), "has no time zone, and other rows have one. Give all one"
        )
    moments = _moments(spelt, "ISO8601")
    if (rest := moments.isna()).any():
        # Year-day-month is no one's spelling, so a month above 12 must not be read as a day.
        spelt = spelt[rest].mask(spelt[rest].str.match(r"\d{4}[./-](1[3-9]|[2-9]\d)"))
        moments = moments.fillna(_moments(spelt, "mixed"))
    if (unread := (moments.isna() | (moments.dt.year < 1000)).to_numpy()).any():
        raise _refusal(sheet, unread.argmax(), "is not a date. Write one such as 2024-03-31 14:00")
    moments = _localised(sheet, moments + pd.to_timedelta(late.astype(int), "D"), regions)
    return moments.dt.as_unit("us").astype("int64").to_numpy()[column.codes], ticks_in_unit


def is_dated(texts: list[str]) -> bool:
    """Whether `read_times` takes these for dates, and not for numbers."""
    return any(map(_is_date, texts)) or all(map(_LIKE_A_NUMBER.fullmatch, texts))


def shows_day_first(sheet: Sheet) -> bool | None:
    """Whether the day comes first in the `time` column, or None if no date shows it."""
    matches = filter(None, map(_YEAR_LAST.match, sheet["time"].texts))
    return next((int(m[1]) > 12 for m in matches if max(int(m[1]), int(m[3])) > 12), None)


def without_zone(text: str) -> str:
    """The text without its time zone, which leaves the local time."""
    text = _NAMED_OFFSET.sub("", with_offset(split_region(text)[0], {"UTC"}))
    return text[: zone.start(4)].rstrip() if (zone := _ZONE.search(text)) else text


def holds_dates(column: Column) -> bool:
    texts = [text[:100] for text in column.texts[:1000] if text]
    return bool(texts) and all(
        _LIKE_A_NUMBER.fullmatch(text) and len(text) == 8 if text.isdigit() else _is_date(text)
        for text in texts
    )


def _localised(sheet: Sheet, moments: pd.Series, regions: pd.Series) -> pd.Series:
    """Correct the times that name a region: they were parsed as UTC, but are its local time."""
    for name in regions[regions != ""].unique():
        shown = moments[regions == name].dt.tz_localize(None)
        try:
            zone = ZoneInfo(name)
        except (KeyError, OSError):
            raise _refusal(sheet, shown.index[0], "has an unknown zone. Write an offset") from None
        local = shown.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
        if local.isna().any():
            raise _refusal(
                sheet,
                shown.index[local.isna()][0],
                "falls in a change of the clocks. Write its offset",
            )
        moments = moments.mask(regions == name, local.dt.tz_convert("UTC"))
    return moments


def _moments(texts: pd.Series, spelling: str) -> pd.Series:
    return pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).dt.as_unit("us")


def _elapsed(sheet: Sheet, numbers: NumberReader, unit: str) -> tuple[np.ndarray, float | None]:
    """Numbers, or readings of an hour meter such as 1250:30."""
    column = sheet["time"]
    spans = SpanReader(numbers.parse, unit, column.heading)
    if all(re.match(r"([01]?\d|2[0-3]):", text) for text in column.texts):
        raise _refusal(sheet, 0, "has no date. Write one such as 2024-03-31 14:00")
    return numbers.column("time", spans.parse), 1.0 if any(map(spans.parts, column.texts)) else None


def _is_date(text: str) -> bool:
    named = _NAMED_MONTH.search(text) and re.search(r"\d{4}|\d\W*[A-Za-z]+\W*\d|\d\W+\d", text)
    return bool((_YEAR_FIRST.match(text) and not text.isdigit()) or _YEAR_LAST.match(text) or named)


def _day_first(sheet: Sheet) -> bool:
    texts = sheet["time"].texts
    pairs = {
        code: (int(m[1]), int(m[3]))
        for code, text in enumerate(texts)
        if (m := _YEAR_LAST.match(text))
    }
    short = [m for text in texts if (m := _YEAR_LAST.match(text)) and len(m[4]) == 2]
    firsts, lasts = ({int(m[k]) for m in short} for k in (1, 4))
    if short and max(lasts) <= 31 and len(firsts) < len(lasts) and max(firsts) > 12:
        raise _refusal(
            sheet, texts.index(short[0].string), "may have its year first. Write four digits for it"
        )
    days = next((code for code, (first, _) in pairs.items() if first > 12), None)
    months = next((code for code, (_, second) in pairs.items() if second > 12), None)
    if days is not None and months is not None:
        raise _refusal(
            sheet,
            months,
            f"has the month first, but {texts[days]!r} has the day first. Use one order",
        )
    doubtful = next((code for code, (first, second) in pairs.items() if first != second), None)
    if days is None and months is None and doubtful is not None:
        raise _refusal(
            sheet,
            doubtful,
            "is ambiguous: no date shows whether the day or the month comes first. "
            "Give --day-first or --month-first",
        )
    return days is not None


def _year_first(text: str, day_first: bool) -> str:
    if bare := _LIKE_A_NUMBER.fullmatch(text):
        year, month = bare["year"] or bare["last"], bare["month"] or bare["first"]
        return f"{year}{month:0>2}{bare['day'] or '01'}T{bare['clock'] or '0000'}"
    if len(text) > 100 or not _is_date(text):
        raise InputError(
            f"{text[:100]!r} is not a date, as other rows are. Write one such as 2024-03-31."
        )
    text = _DOTTED_CLOCK.sub(r"\1:\2", text)
    # Left as it is, GMT+1 would be read the POSIX way, with the opposite sign.
    text = _NAMED_OFFSET.sub(lambda zone: f"{zone[1]}{zone[2]:0>2}:{zone[3] or '00'}", text)
    if short := re.fullmatch(r"(\d\d?[ -][A-Za-z]+[ -])(\d\d)( .*)?", text):
        return f"{short[1]}{_four_digit_year(short[2])}{short[3] or ''}"
    if not (match := _YEAR_LAST.match(text)):
        return text
    day, month = (match[1], match[3]) if day_first else (match[3], match[1])
    return f"{_four_digit_year(match[4])}-{month:0>2}-{day:0>2}{match[5]}"


def _four_digit_year(year: str) -> int:
    """A log lies in the past, so two digits mean the latest such year."""
    latest = date.today().year + 1
    return int(year) if len(year) == 4 else latest - (latest - int(year)) % 100


def _refusal(sheet: Sheet, code: int | np.integer, complaint: str) -> InputError:
    column = sheet["time"]
    return InputError(
        f"{sheet.where((column.codes == code).argmax())}: the time {column.texts[code]!r} {complaint}."
    )
