"""What a planned replacement and a failure cost: as stated, or as the mean of the bills."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError

_USUAL_VARIATION = 0.5
"""A prior coefficient of variation. It counts as one more bill, so that a single bill has an error too."""


@dataclass(frozen=True)
class Cost:
    mean: float
    relative_error: float = 0.0
    bills: int = 0

    @classmethod
    def stated(cls, amount: float, name: str) -> Self:
        if isinstance(amount, bool) or not isinstance(amount, Real) or not 0 < amount < math.inf:
            raise InputError(f"The {name} cost is {amount!r}; it must be a finite number above 0.")
        return cls(float(amount))

    @classmethod
    def of_bills(cls, amounts: Floats) -> Self | None:
        """The mean of the bills with its relative standard error, or None if that mean is not above 0."""
        if not amounts.sum() > 0:
            return None
        amounts = np.sort(amounts)  # so that the order of the rows cannot change the last digit
        mean, count = float(amounts.mean()), len(amounts)
        variance = (np.sum((amounts / mean - 1) ** 2) + _USUAL_VARIATION**2) / count
        return cls(mean, math.sqrt(variance / count), count)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        scores = np.clip(rng.standard_t(self.bills + 1, count), -8, 8)
        return self.mean * np.exp(np.minimum(self.relative_error, 1.0) * scores)


@dataclass(frozen=True)
class Costs:
    planned: Cost
    failure: Cost
