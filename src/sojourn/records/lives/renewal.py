"""The cost of replacing at each age T of a grid, under every draw of the law and of the costs.

    gain = C(T)/L(T)        L(T) = ∫₀ᵀ exp(-αt) S(t) dt
    C(T) = planned cost × exp(-αT) S(T) + failure cost × ∫₀ᵀ exp(-αt) dF(t)

Where T is itself drawn, as in a logged practice, the gain is E[C(T)]/E[L(T)]. The hazard is taken as
constant between two ages of the grid, whose last age stands for running to failure.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import exprel

from sojourn.core.arrays import Floats
from sojourn.records.lives.costs import Costs
from sojourn.records.lives.lifetime import Lifetime


@dataclass(frozen=True)
class Renewals:
    """The expected cost and length of one life, with a row for each draw and a column for each age."""

    ages: Floats
    cost: Floats
    time: Floats

    @classmethod
    def of(cls, lifetime: Lifetime, costs: Costs, rate: float, rng: np.random.Generator) -> Self:
        widths, count = np.diff(lifetime.ages), len(lifetime.draws)
        rise = np.maximum(np.diff(lifetime.draws), 0)
        lasting = np.exp(-lifetime.draws - rate * lifetime.ages)
        mean_lasting = lasting[:, :-1] * exprel(-rise - rate * widths)
        cost = costs.planned.draws(count, rng)[:, None] * lasting[:, 1:]
        cost += costs.failure.draws(count, rng)[:, None] * (mean_lasting * rise).cumsum(axis=1)
        return cls(lifetime.ages[1:], cost, (mean_lasting * widths).cumsum(axis=1))

    @cached_property
    def gains(self) -> Floats:
        return self.cost / self.time

    def gains_at(self, age: float) -> Floats:
        return self.gains_of(np.array([age]), np.ones(1))

    def gains_of(self, ages: Floats, shares: Floats) -> Floats:
        """Each draw's gain, if these shares of the units are due at these ages."""
        count = len(self.ages)
        place = np.interp(np.minimum(ages, self.ages[-1]), self.ages, np.arange(count))
        below = np.minimum(place.astype(int), count - 2)
        upper = shares * (place - below)
        weights = np.bincount(below, shares - upper, count) + np.bincount(below + 1, upper, count)
        return (self.cost @ weights) / (self.time @ weights)

    def best_ages(self, limit: float) -> Floats:
        """Each draw's best age, or infinity where that lies past `limit` or saves nothing."""
        best = self.gains.argmin(axis=1)
        saves = self.gains.min(axis=1) < (1 - 1e-4) * self.gains[:, -1]
        return np.where(saves & (self.ages[best] <= limit), self.ages[best], np.inf)
