"""Units of time."""

import math
import re

from sojourn.core.errors import InputError

SECONDS_IN = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 7 * 86_400,
    "month": 365.25 * 86_400 / 12,
    "year": 365.25 * 86_400,
}
_SHORT = {
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "d": "day",
    "wk": "week",
    "yr": "year",
}


def known_unit(word: str) -> str | None:
    """`hour`, for `Hours`, `hrs` or `h`."""
    word = word.strip().lower()
    singular = _SHORT.get(word) or _SHORT.get(word.removesuffix("s"), word.removesuffix("s"))
    return singular if singular in SECONDS_IN else None


def seconds_in(unit: str | None, what: str) -> float:
    """The seconds in the model's unit of time. `what` names the value to convert, for the message."""
    if unit not in SECONDS_IN:
        lack = f"cannot be converted to {unit!r}" if unit else "needs the model's unit of time"
        raise InputError(f"{what} {lack}. Give --time-unit, as one of: {', '.join(SECONDS_IN)}.")
    return SECONDS_IN[unit]


def time_in(given: float | str, unit: str | None, what: str) -> float:
    """A time above 0 in the model's unit, from a number in that unit or a text such as `5 years`."""
    parts = re.fullmatch(r"\s*(\S*[\d.])\s*([a-z]*)\s*", str(given).lower())
    number, word = parts.groups() if parts else ("", "")
    try:
        time = float(number)
    except ValueError:
        time = math.nan
    is_own = not word or word.removesuffix("s") == (unit or "").lower().removesuffix("s")
    known = known_unit(word)
    if not (0 < time < math.inf and (is_own or known)):
        raise InputError(
            f"{what} is {given!r}. Give a number above 0, in the model's unit of time or with its own, "
            "as in '5 years'."
        )
    if is_own or known is None:
        return time
    return time * SECONDS_IN[known] / seconds_in(unit, f"{what} {given}")


def lasting(time: float, unit: str | None) -> str:
    """As in `30 days`."""
    if unit is None:
        return f"a time of {time:,.10g}"
    return f"{time:,.10g} {unit}{'s' * (time != 1 and not unit.endswith('s'))}"


def per(unit: str | None) -> str:
    """As in `a cost of 3 a day`."""
    if unit not in SECONDS_IN:
        return f"per {unit or 'unit time'}"
    return "an hour" if unit == "hour" else f"a {unit}"
