"""What is optimised: the long-run average, a discounted sum, or the total until the end."""

import math
import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Literal, Self

from sojourn.core.errors import InputError
from sojourn.core.units import SECONDS_IN, known_unit, per, seconds_in

Objective = Literal["cost", "reward"]
CriterionName = Literal["average", "discounted", "total"]
CRITERIA: tuple[CriterionName, ...] = ("average", "discounted", "total")
Terminal = Hashable | Collection[Hashable]
"""A state where the process ends, or several, or None."""


@dataclass(frozen=True)
class Criterion:
    """How costs or rewards are added up over time.

    Attributes:
        name: The long-run `average` per unit time, a `discounted` sum, or the `total` until the end.
        rate: The α of the discount exp(-α t). It is 0 unless the sum is discounted.
    """

    name: CriterionName
    rate: float = 0.0

    @property
    def factor(self) -> float:
        """The discount per unit of time."""
        return math.exp(-self.rate)

    def __str__(self) -> str:
        return self.in_words(None)

    def in_words(self, time_unit: str | None) -> str:
        each = per(time_unit)
        if self.name == "discounted":
            return f"discounted at rate {self.rate:.6g} (factor {self.factor:.12g} {each})"
        return f"long-run average {each}" if self.name == "average" else "total until the end"


@dataclass(frozen=True)
class Terms:
    """The keywords that choose a criterion, as the user gave them.

    Each public function builds this once. It becomes a Criterion when the problem has said whether it
    ends, and in what unit it counts time.
    """

    discount_rate: float | str | None = None
    discount_factor: float | None = None
    terminal: Terminal = None
    start: Hashable = None

    @property
    def has_discount(self) -> bool:
        return self.discount_rate is not None or self.discount_factor is not None

    def in_unit(self, time_unit: str | None) -> Self:
        """With a rate such as 8%/year turned into a number."""
        return replace(self, discount_rate=rate_per_unit(self.discount_rate, time_unit))

    def criterion(self, *, ends: bool, time_unit: str | None = None) -> Criterion:
        """Discounted if a discount is given; else total if the process `ends`; else average."""
        if self.discount_rate is not None and self.discount_factor is not None:
            raise InputError("Give a discount rate or a discount factor, not both.")
        rate = rate_per_unit(self.discount_rate, time_unit)
        if (factor := self.discount_factor) is not None:
            if not 0 < factor <= 1:
                raise InputError(
                    f"The discount factor is {factor}; it must be above 0 and at most 1."
                )
            rate = -math.log(factor)
        if rate is not None and not 0 <= rate < math.inf:
            raise InputError(f"The discount rate is {rate}; it must be finite and ≥ 0.")
        if rate:
            return Criterion("discounted", float(rate))
        return Criterion("total" if ends else "average")


NO_TERMS = Terms()

_RATE = re.compile(r"([-+\d.,e]+) ?(%)?(?: ?(?:/| per | an? ) ?([a-z]+))?")


def rate_per_unit(rate: float | str | None, time_unit: str | None) -> float | None:
    """The α of exp(-α t). `8%/year` discounts by 1/1.08 a year; a bare number is α itself."""
    if not isinstance(rate, str):
        return rate
    parts = _RATE.fullmatch(" ".join(rate.lower().split()))
    number, percent, period = parts.groups() if parts else ("", None, None)
    try:
        size = float(number.replace(",", "."))
    except ValueError:
        size = math.nan
    if not 0 <= size < math.inf or bool(percent) != bool(period):
        raise InputError(
            f"The discount rate is {rate!r}. Give a number ≥ 0, for the rate per unit of time, or "
            "a percentage with its period, such as 8%/year."
        )
    if not period:
        return size
    if (known_unit(period) or period) == (time_unit or "").lower():
        return math.log1p(size / 100)
    if not (known := known_unit(period)):
        raise InputError(
            f"The discount rate is {rate!r}. Its period must be one of: {', '.join(SECONDS_IN)}."
        )
    periods = seconds_in(time_unit, f"The discount rate {rate}") / SECONDS_IN[known]
    return math.log1p(size / 100) * periods
