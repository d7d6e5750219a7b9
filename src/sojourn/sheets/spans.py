"""Lengths of time that carry their own unit: 36:30, 2.5 h, 1 day 06:00:00, P1DT6H."""

import re
from collections.abc import Callable

from sojourn.core.errors import InputError
from sojourn.core.units import SECONDS_IN, known_unit, seconds_in

_CLOCK = re.compile(r"(?<![\d:.,])(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?$")
_PART = re.compile(r"(\d[\d.,/]*|\.\d+) ?([^\W\d_]+)[ ,]*")
ISO_SPAN = re.compile(
    r"P(?=T?\d)(?:(?P<year>#)Y)?(?:(?P<month>#)M)?(?:(?P<week>#)W)?(?:(?P<day>#)D)?"
    r"(?:T(?:(?P<hour>#)H)?(?:(?P<minute>#)M)?(?:(?P<second>#)S)?)?".replace("#", r"\d+(?:\.\d+)?")
)
_MINUTES_FIRST = re.compile(r"(?<![h:\w])m(m|in)?\]?:s", re.IGNORECASE)


class SpanReader:
    """Reads a column's cells in `unit`. Only the heading can say that 2:30 is not hours and minutes."""

    def __init__(self, number: Callable[[str], float], unit: str | None, heading: str) -> None:
        self.number, self.unit = number, unit
        self.minutes_first = bool(_MINUTES_FIRST.search(heading))

    def parse(self, text: str) -> float:
        if not (parts := self.parts(text)):
            return self.number(text)
        if all(unit == self.unit for _, unit in parts):
            return sum(size for size, _ in parts)
        seconds = 0.0
        for size, unit in parts:
            if unit not in SECONDS_IN:
                raise InputError(f"{text!r} is in more than one unit. Convert it to {self.unit}s.")
            seconds += size * SECONDS_IN[unit]
        return seconds / seconds_in(self.unit, repr(text))

    def parts(self, text: str) -> list[tuple[float, str]]:
        """Each size with its unit, or nothing if the text is no span."""
        if len(text) > 100 or not (":" in text or text[-1:].isalpha()):
            return []
        if iso := ISO_SPAN.fullmatch(text):
            return [(float(size), unit) for unit, size in iso.groupdict().items() if size]
        parts = []
        if clock := _CLOCK.search(text):
            sizes = [float(part.replace(",", ".")) for part in clock.groups() if part]
            short = self.minutes_first and len(sizes) == 2
            parts = list(zip(sizes, ("hour", "minute", "second")[short:], strict=False))
            text = text[: clock.start()]
        if _PART.sub("", text):
            return []
        for size, word in _PART.findall(text):
            own = self.unit and word.lower().removesuffix("s") == self.unit.lower().removesuffix(
                "s"
            )
            if not (unit := self.unit if own else known_unit(word)):
                return []
            parts.append((self.number(size), unit))
        return parts
