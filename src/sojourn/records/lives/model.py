"""Age replacement as an SMDP: one state, a new unit, whose action is the age T at which to replace it.

With probability S(T) the unit lasts until T and the planned cost is paid. Otherwise it fails, and the
failure cost is paid then. Either way a new unit starts at once. With a(t) = (1 - exp(-αt))/α,

    L(T) = ∫₀ᵀ exp(-αt) S(t) dt = S(T) a(T) + (1 - S(T)) E[a(life) | life < T]

The solver needs only that expectation of a life that fails, so the fixed time with the same a stands
for it exactly.
"""

import math
from collections.abc import Iterator

import numpy as np

from sojourn.arrays import Floats
from sojourn.exact.api import solve
from sojourn.model.actions import Interval
from sojourn.model.dynamics import Outcome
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
        self._time_to = np.r_[0.0, self._time_between(self._ages[:-1], self._ages[1:]).cumsum()]

    def best_age(self, low: float, high: float) -> float:
        """The model's time is counted in units of `high`, so that no size of age troubles it."""
        model = SMDP.from_function(
            lambda state, share: self._outcomes(share * high, high),
            actions=Interval(low / high, 1.0),
            start=["new"],
        )
        solution = solve(model, discount_rate=self._rate * high, tolerance=1e-7)
        return float(solution.policy["new"]) * high

    def cycle(self, ages: Floats) -> tuple[Floats, Floats]:
        """The discounted cost and length of one life, for each age of replacement."""
        ages = np.minimum(ages, self._ages[-1])
        time = self._time_until(ages)
        planned = np.exp(-self._law.cumulative_hazard(ages) - self._rate * ages)
        failed = np.maximum(1 - planned - self._rate * time, 0)
        return self._planned_cost * planned + self._failure_cost * failed, time

    def gain(self, age: float) -> float:
        """The cost per unit time; under a discount, the steady cost of the same present value."""
        cost, time = self.cycle(np.array([age]))
        return float(cost[0] / time[0])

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

    def _time_until(self, ages: Floats) -> Floats:
        piece = self._ages.searchsorted(ages, "right") - 1
        return self._time_to[piece] + self._time_between(self._ages[piece], ages)

    def _time_between(self, starts: Floats, ends: Floats) -> Floats:
        half = (ends - starts) / 2
        ages = starts[:, None] + half[:, None] * (_NODES + 1)
        return half * (np.exp(-self._law.cumulative_hazard(ages) - self._rate * ages) @ _WEIGHTS)
