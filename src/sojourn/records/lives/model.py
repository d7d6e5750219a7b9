"""Age replacement as an SMDP: one state, a new unit, whose action is the age T at which to replace it.

With probability S(T) the unit lasts until T and the planned cost is paid. Otherwise it fails, and the
failure cost is paid then. Either way a new unit starts at once. With a(t) = (1 - exp(-αt))/α,

    L(T) = ∫₀ᵀ exp(-αt) S(t) dt = S(T) a(T) + (1 - S(T)) E[a(life) | life < T]

The solver needs only that expectation of a life that fails, so the fixed time with the same a stands
for it exactly.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.criterion import Terms
from sojourn.exact.solver import solve_model
from sojourn.model.actions import Interval
from sojourn.model.outcome import Outcome
from sojourn.model.smdp import SMDP
from sojourn.records.lives.costs import Costs
from sojourn.records.lives.laws import LifeLaw

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


class AgeReplacement:
    """`ages` is a grid from 0 to an age that no unit reaches, on whose pieces S is smooth."""

    def __init__(self, law: LifeLaw, ages: Floats, costs: Costs, rate: float) -> None:
        self._law, self._rate = law, rate
        self._ages = np.r_[0.0, np.geomspace(1e-6, 0.5, 20) * ages[1], ages[1:]]
        self._planned_cost, self._failure_cost = costs.planned.mean, costs.failure.mean
        self._time_until = _Integral(self._lasted, self._ages)
        self._failed_until = _Integral(self._failed, self._ages)

    def best_age(self, low: float, high: float) -> float:
        """The best age in [low, high]. Time is in units of `high`, so that its scale does not matter."""
        model = SMDP.from_function(
            lambda state, share: self._outcomes(share * high, high),
            actions=Interval(low / high, 1.0),
            start=["new"],
        )
        solution = solve_model(model, Terms(self._rate * high), tolerance=1e-7)
        return float(solution.policy["new"]) * high

    def cycle(self, ages: Floats) -> tuple[Floats, Floats]:
        """The discounted cost and length of one life, for each age of replacement."""
        ages = np.minimum(ages, self._ages[-1])
        # ∫ exp(-αt) dF by parts, which subtracts nothing and so keeps its digits.
        failures = self._failed(ages) + self._rate * self._failed_until(ages)
        cost = self._planned_cost * self._lasted(ages) + self._failure_cost * failures
        return cost, self._time_until(ages)

    def gains(self, ages: Floats) -> Floats:
        """The cost per unit time; under a discount, the steady cost of the same present value."""
        cost, time = self.cycle(ages)
        return cost / time

    def gain(self, age: float) -> float:
        return float(self.gains(np.array([age]))[0])

    def _lasted(self, ages: Floats) -> Floats:
        return np.exp(-self._law.cumulative_hazard(ages) - self._rate * ages)

    def _failed(self, ages: Floats) -> Floats:
        return -np.expm1(-self._law.cumulative_hazard(ages)) * np.exp(-self._rate * ages)

    def _outcomes(self, age: float, time_unit: float) -> Iterator[Outcome]:
        hazard = float(self._law.cumulative_hazard(np.array(age)))
        survives, fails = math.exp(-hazard), -math.expm1(-hazard)
        relative_cost = self._planned_cost / self._failure_cost
        yield Outcome("new", survives, duration=age / time_unit, end_cost=relative_cost)
        if fails:
            life = self._life_if_it_fails(age, survives, fails)
            yield Outcome("new", fails, duration=life / time_unit, end_cost=1.0)

    def _life_if_it_fails(self, age: float, survives: float, fails: float) -> float:
        rate = self._rate
        whole = -math.expm1(-rate * age) / rate if rate else age
        time = float(self._time_until(np.array([age]))[0])
        part = min(max((time - survives * whole) / fails, 0.0), whole)
        return -math.log1p(-min(rate * part, 1 - 1e-16)) / rate if rate else part


class _Integral:
    """The integral from 0 to any age, by Gauss-Legendre quadrature on each piece of a grid."""

    def __init__(self, integrand: Callable[[Floats], Floats], grid: Floats) -> None:
        self._integrand, self._grid = integrand, grid
        self._to_edge = np.r_[0.0, self._between(grid[:-1], grid[1:]).cumsum()]

    def __call__(self, ages: Floats) -> Floats:
        piece = self._grid.searchsorted(ages, "right") - 1
        return self._to_edge[piece] + self._between(self._grid[piece], ages)

    def _between(self, starts: Floats, ends: Floats) -> Floats:
        half = (ends - starts) / 2
        return half * (self._integrand(starts[:, None] + half[:, None] * (_NODES + 1)) @ _WEIGHTS)
