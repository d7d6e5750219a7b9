"""What is optimised: the long-run average, a discounted sum, or the total until the end."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from sojourn.errors import InputError


@dataclass(frozen=True)
class Criterion:
    name: Literal["average", "discounted", "total"]
    rate: float = 0.0

    @classmethod
    def choose(
        cls, discount_rate: float | None, discount_factor: float | None, *, ends: bool
    ) -> Self:
        """Discounted if a discount is given; else total if the process `ends`; else average."""
        if discount_rate is not None and discount_factor is not None:
            raise InputError("Give a discount rate or a discount factor, not both.")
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
        if self.name == "discounted":
            return f"discounted at rate {self.rate:.6g} (factor {self.factor:.12g} per unit time)"
        return "long-run average per unit time" if self.name == "average" else "total until the end"
