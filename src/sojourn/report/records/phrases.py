"""Numbers, ages and savings as a manager would say them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

import numpy as np

from sojourn.core.units import SECONDS_IN, per
from sojourn.results.summary import Fact
from sojourn.sheets.source import FRAME

Interval = tuple[float | None, float | None]
"""A lower and an upper end. None is unbounded."""


def rounded(number: float, digits: int = 3) -> str:
    """The number to `digits` significant digits, with thousands separators and never an exponent."""
    plain = np.format_float_positional(number + 0.0, digits, fractional=False, trim="-")
    whole, point, fraction = plain.lstrip("-").partition(".")
    return f"{'-' if number < 0 else ''}{int(whole):,}{point}{fraction}"


def interval_of(ends: Sequence[float | None] | None) -> Interval:
    return (ends[0], ends[1]) if ends else (None, None)


def ranged(interval: Interval, scale: float = 1, digits: int = 3) -> str:
    low, high = (None if end is None else rounded(end * scale, digits) for end in interval)
    if low and high:
        return f"{low} to {high}"
    return f"{low} or more" if low else f"{high} or less" if high else "unbounded"


def plural(unit: str) -> str:
    return unit if unit.endswith("s") or unit == "km" else f"{unit}s"


def whole_age(time: float) -> str:
    """An age to at least whole units, because people will act on it exactly as it is written."""
    return rounded(time, max(3, len(f"{time:.0f}")))


def lasting(time: float, unit: str | None) -> str:
    """A time with its unit, as in `268 days`."""
    size = whole_age(time)
    return f"{size} {unit if size == '1' else plural(unit)}" if unit else size


def at_age(age: float, unit: str | None) -> str:
    return f"at {lasting(age, unit)}" if unit else f"at age {whole_age(age)}"


def in_unit(name: str, unit: str | None) -> str:
    return f"{name} ({plural(unit)})" if unit else name


def discounting(rate: float, unit: str | None) -> str:
    period = Period.of(unit)
    if rate * period.scale > 1:  # then a yearly percentage would be astronomical
        return f"discounted by a factor of {rounded(math.exp(-rate), 4)} {per(unit)}"
    return f"discounted at {rounded(100 * math.expm1(rate * period.scale))}% {period.words}"


def listed(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


@dataclass(frozen=True)
class Period:
    """What amounts are counted over: a year, if the unit of time says how long that is."""

    scale: float
    words: str
    currency: str | None = None

    @classmethod
    def of(cls, unit: str | None, currency: str | None = None) -> Self:
        if unit in SECONDS_IN:
            return cls(SECONDS_IN["year"] / SECONDS_IN[unit], "a year", currency)
        return cls(1, per(unit) if unit else "per unit of time", currency)

    def amount(self, rate: float) -> str:
        return f"{money(rate * self.scale, self.currency)} {self.words}".rstrip()


def money(amount: float, currency: str | None) -> str:
    """An amount with its currency, as in `-$1,200` or `1,200 CHF`."""
    if currency and currency.isalpha():
        return f"{rounded(amount)} {currency}"
    return f"{'-' * (amount < 0)}{currency or ''}{rounded(abs(amount))}"


def with_interval(amount: str, interval: Interval, scale: float = 1) -> str:
    low, high = (None if end is None else rounded(end * scale) for end in interval)
    if low == high:
        return amount
    return f"{amount} (95% interval {ranged(interval, scale)})"


@dataclass(frozen=True)
class Saving:
    """A saving for one unit: per unit of time, or a lump sum if `period` names no time."""

    size: float
    interval: Interval
    baseline: float
    """What the practice that it is measured against costs."""
    period: Period

    def in_words(self, verb: str, against: str, units: int | None) -> list[str]:
        (low, high), words = self.interval, self.period.words
        if high is not None and high < 0:
            loss = ranged((-high, None if low is None else -low), self.period.scale)
            return [sentence(f"that is worse than {against}, by {loss} {words}".rstrip())]
        fleet = units if units and units > 1 and words else 1
        each = " for each unit" if words and units != 1 else ""
        whole = self._times(fleet, f" over {fleet:,} units" if fleet > 1 else each)
        if self.size < 0:
            loss = self.period.amount(-self.size) + each
            return [f"No saving is shown: that may be worse than {against} by about {loss}."]
        share = f", or {rounded(100 * self.size / abs(self.baseline), 2)}%" if self.baseline else ""
        said = [f"That {verb} {whole}{share}, against {against}."]
        if fleet > 1:
            said.append(f"For each unit, that is {self._times(1, '')}.")
        if low is None or low < 0:
            said[0] += " The records do not rule out a loss."
        return said

    def _times(self, count: int, whose: str) -> str:
        scale = self.period.scale * count
        amount = f"about {self.period.amount(self.size * count)}{whose}"
        return with_interval(amount, self.interval, scale)


def titled(subject: str, problem: str) -> str:
    return subject if problem == FRAME else f"{subject}: {PurePath(problem).name}"


def on_years(unit: str | None) -> list[str]:
    """A remark on the yearly figures: how long a year is, or how to get them."""
    if unit == "hour":  # running hours may be far fewer
        return [f"A year here is {SECONDS_IN['year'] / SECONDS_IN[unit]:,.0f} hours."]
    hint = "The records do not name their unit of time. Give --time-unit, such as day, for yearly figures."
    return [] if unit else [hint]


def row_facts(used: int, unused: Mapping[str, int], notes: Sequence[str]) -> list[Fact]:
    return [
        ("Rows used", f"{used:,}"),
        *(("Not used", f"{count:,}, each {reason}") for reason, count in unused.items() if count),
        *(("Note", note) for note in notes),
    ]
