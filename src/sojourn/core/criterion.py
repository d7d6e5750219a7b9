"""What is optimised: the long-run average, a discounted sum, or the total until the end."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

from sojourn.core.errors import InputError
from sojourn.core.units import SECONDS_IN, known_unit, per, seconds_in


@dataclass(frozen=True)
class Criterion:
    name: Literal["average", "discounted", "total"]
    rate: float = 0.0

    @classmethod
    def choose(
        cls,
        discount_rate: float | str | None,
        discount_factor: float | None,
        *,
        ends: bool,
        time_unit: str | None = None,
    ) -> Self:
        """Discounted if a discount is given; else total if the process `ends`; else average."""
        if discount_rate is not None and discount_factor is not None:
            raise InputError("Give a discount rate or a discount factor, not both.")
        discount_rate = rate_per_unit(discount_rate, time_unit)
        if discount_factor is not None:
            if not 0 < discount_factor <= 1:
                raise InputError(
                    f"The discount factor is {discount_factor}; it must be above 0 and at most 1."
                )
            discount_rate = -math.log(discount_factor)
        if discount_rate is not None and not 0 <= discount_rate < math.inf:
            raise InputError(f"The discount rate is {discount_rate}; it must be finite and ≥ 0.")
        if discount_rate:
            return cls("discounted", float(discount_rate))
        return cls("total" if ends else "average")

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
