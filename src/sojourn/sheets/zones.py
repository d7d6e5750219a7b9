"""Time zones by their names. pandas 2 drops most abbreviations, and pandas 3 refuses them."""

import re
from collections.abc import Collection

from sojourn.core.errors import InputError

# fmt: off
_HOURS_AHEAD = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MET": 1, "MEST": 2, "MEZ": 1,
    "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
    "NST": -3.5, "NDT": -2.5, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5,
    "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "BST": 1, "IST": 1,
}
# fmt: on
_ONLY_BESIDE = {"AST": "ADT", "CST": "CDT", "BST": "GMT", "IST": "GMT"}
"""Each of these names several zones, so it counts only if its summer or winter name also appears."""

_AFTER_A_CLOCK = re.compile(
    r"(?P<clock>:\d\d(?:\.\d+)?(?: ?[ap]m)?)(?P<offset> ?[-+]\d\d(?::?\d\d)?)?"
    r" ?\(?(?![ap]m\b)(?P<name>[a-z]{2,5})\)?(?P<year> \d{4})?$",
    re.IGNORECASE,
)
_REGIONS = {
    "PT": "America/Los_Angeles",
    "MT": "America/Denver",
    "CT": "America/Chicago",
    "ET": "America/New_York",
}
"""Abbreviations that stay the same when the clocks change, with their regions."""
_REGION = re.compile(r" ?[ (\[](?P<name>[PMCE]T|[A-Z][a-z]+(/[A-Z][\w-]+){1,2})[)\]]?$")


def is_zone(text: str) -> bool:
    return text in _HOURS_AHEAD or bool(_REGION.fullmatch(f" {text}"))


def split_region(text: str) -> tuple[str, str]:
    """The time without a name such as Europe/Berlin, and that name unless an offset says more."""
    if text[-1:].isdigit() or not (region := _REGION.search(text[:100])):
        return text, ""
    rest = text[: region.start()]
    if re.search(r":\d\d(\.\d+)? ?[-+]\d\d:?\d\d$", rest):
        return rest, ""
    return f"{rest} +00:00" if ":" in rest else rest, _REGIONS.get(region["name"], region["name"])


def zone_names(texts: Collection[str]) -> set[str]:
    found = (_AFTER_A_CLOCK.search(text[-40:]) for text in texts if text[-3:-2] != ":")
    return {zone["name"].upper() for zone in found if zone}


def with_offset(text: str, names: Collection[str]) -> str:
    """The text with an offset for its zone, as +01:00 for CET. `names` are the whole column's zones."""
    if not names or not (zone := _AFTER_A_CLOCK.search(text)):
        return text
    name, offset = zone["name"].upper(), zone["offset"]
    if not offset:
        known = name in _HOURS_AHEAD and _ONLY_BESIDE.get(name, name) in names
        if not known and len(names) > 1:
            raise InputError(f"{name} does not name one time zone. Write an offset such as +01:00.")
        # Within one zone, the time between two moments does not depend on which zone it is.
        minutes = round(60 * _HOURS_AHEAD.get(name, 0))
        offset = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return f"{text[: zone.start()]}{zone['clock']}{zone['year'] or ''} {offset.strip()}"
