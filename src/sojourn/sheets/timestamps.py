"""Times that a log spreads over several columns: the date, the time of day and the zone."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sojourn.core.errors import InputError
from sojourn.sheets.dates import holds_dates
from sojourn.sheets.header import key_of
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.zones import is_zone

_CLOCK = re.compile(r"([01]?\d|2[0-4])(:\d\d.*| ?[ap]m)", re.IGNORECASE)
_BARE_CLOCK = re.compile(r"([01]\d|2[0-4])[.h]?([0-5]\d)([0-5]\d)?")
_SHORTENED_CLOCK = re.compile(r"(1?\d|2[0-4])\.?[0-5]\d|[0-5]?\d")
_MIDNIGHT = re.compile(r"[ T]00:00(:00)?$")
_FOR_CLOCKS = re.compile(r"time(ofday)?|hour|clock|(uhr)?zeit|heure|hora")
_FOR_ZONES = re.compile(r"tz|timezone|(utc|tz|gmt)offset")
_OFFSET = re.compile(r"([-+]?)(\d\d?):?(\d\d)?")


def with_whole_times(sheet: Sheet) -> Sheet:
    """The sheet with its date, time of day and zone joined in the `time` column."""
    time = sheet.labels("time")
    others = sheet.unread
    dates = [column for column in others if holds_dates(column)]
    dates = [column for column in dates if key_of(column.heading) == "date"] or dates
    clocks = [c for c in others if _FOR_CLOCKS.fullmatch(key_of(c.heading)) and _holds_clocks(c)]
    if holds_dates(time):
        if len(clocks) == 1 and not any(":" in _MIDNIGHT.sub("", text) for text in time.texts):
            sheet = _joined(sheet, time, clocks[0], _date_and_clock)
    elif len(dates) == 1 and _holds_clocks(time):
        sheet = _joined(sheet, dates[0], time, _date_and_clock)
    else:
        if dates and _may_hold_clocks(time):
            raise InputError(
                f"{sheet.source}: {time.heading!r} may be the time of day on {dates[0].heading!r}, or "
                "a running count. Write times of day as 08:00, and start with # the heading of "
                "any dates that do not belong to them."
            )
        return sheet
    for column in others:
        key = key_of(column.heading)
        if _FOR_ZONES.fullmatch(key) or (key == "zone" and all(map(is_zone, column.texts))):
            return _joined(sheet, sheet["time"], column, _in_zone)
    return sheet


def _holds_clocks(column: Column) -> bool:
    """Whether these are times of day. Only a leading zero shows that 0800 is not a count."""
    texts = [text for text in column.texts if text]
    padded = all(map(_BARE_CLOCK.fullmatch, texts)) and any(text[0] == "0" for text in texts)
    return padded or (bool(texts) and all(map(_CLOCK.fullmatch, texts)))


def _may_hold_clocks(column: Column) -> bool:
    """Whether these may be times of day that lost their leading zero, as a spreadsheet makes 800 of 0800."""
    fits = all(_SHORTENED_CLOCK.fullmatch(t) or _BARE_CLOCK.fullmatch(t) for t in column.texts)
    return fits and "(" not in column.heading and any(len(text) > 2 for text in column.texts)


def _date_and_clock(day: str, clock: str) -> str:
    if not (day and clock):
        raise InputError("the date or the time of day is empty. Fill it in on every row.")
    if bare := _BARE_CLOCK.fullmatch(clock):
        clock = ":".join(filter(None, bare.groups()))
    return f"{_MIDNIGHT.sub('', day)} {clock}"


def _in_zone(moment: str, zone: str) -> str:
    """A date alone has no zone, and a time's own outranks the column's."""
    if not re.search(r"[ T]\d\d?(:\d\d)+(\.\d+)?( ?[AaPp][Mm])?$", moment):
        return moment
    if offset := _OFFSET.fullmatch(zone):
        zone = f"{offset[1] or '+'}{offset[2]:0>2}:{offset[3] or '00'}"
    return f"{moment} {zone}".strip()


def _joined(sheet: Sheet, left: Column, right: Column, join: Callable[[str, str], str]) -> Sheet:
    size = len(right.texts)
    pairs, codes = np.unique(left.codes.astype(np.int64) * size + right.codes, return_inverse=True)
    texts = [f"{left.texts[pair // size]}\0{right.texts[pair % size]}" for pair in pairs.tolist()]
    both = Column("time", texts, codes.astype(np.int32))
    whole = replace(sheet, columns=sheet.columns | {"time": both}).parsed(
        "time", lambda text: join(*text.split("\0", 1))
    )
    return replace(
        sheet,
        columns=sheet.columns | {"time": both.respelt(whole)},
        others=[column for column in sheet.others if column is not left and column is not right],
    )
