"""Units of time."""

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


def per(unit: str | None) -> str:
    """As in `a cost of 3 a day`."""
    if unit not in SECONDS_IN:
        return f"per {unit or 'unit time'}"
    return "an hour" if unit == "hour" else f"a {unit}"
