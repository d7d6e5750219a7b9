"""Column generation over unmixed policies (Dantzig and Wolfe, 1960).

Policy j has the cost C_j and the measures M_jk. A mix θ of policies has their weighted sums, and every
policy that draws its actions does as some mix does (Altman, 1999). So the master problem is

    min Σ θ_j C_j        Σ θ_j M_jk ≤ b_k        Σ θ_j = 1        θ ≥ 0

With its prices λ, the ordinary solver finds the best policy for the cost c + λ·m, which is the next column.
That policy's worth L proves that nothing within the limits costs less than L - λ·b.

A mix that meets the limits is found one limit at a time, by minimising that measure within the earlier
ones. The cost keeps some weight at first, since a policy that ignores it is extreme, and slow to solve.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import SolveError
from sojourn.exact.decisions import STOP, Decisions, Iterate
from sojourn.exact.occupancy import visits_of
from sojourn.exact.optimise import optimise

HIGHS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_MOST_COLUMNS = 2000
_LARGEST_ENTRY = 1e6
_WEIGHTS_OF_THE_COST = (*3.0 ** -np.arange(-3, 7), 0.0)


class Program(NamedTuple):
    decisions: Decisions
    amounts: Floats
    """By row: the cost, and then each limit's measure, negated if it must be at least its bound."""
    bounds: Floats
    start: Floats
    tolerance: float

    def only(self, rows: Ints) -> "Program":
        return self._replace(decisions=self.decisions.only(rows), amounts=self.amounts[:, rows])

    def column(self, policy: Ints) -> "Column":
        visits = visits_of(self.decisions, policy, self.start).counted
        return Column(policy, visits, self.amounts[:, policy] @ visits)


class Column(NamedTuple):
    policy: Ints
    visits: Floats
    totals: Floats
    """Of the program's `amounts`."""


class Mix(NamedTuple):
    columns: list[Column]
    shares: Floats
    value: float
    prices: Floats
    floor: float = -np.inf
    """No policy within the limits has a lower value."""


class Impossible(Exception):
    """A limit cannot be met together with those before it. `least` is the nearest to it that can be had."""

    def __init__(self, limit: int, least: float) -> None:
        self.limit, self.least = limit, least


class Columns:
    def __init__(self, program: Program) -> None:
        self.program, self.bounds = program, program.bounds.copy()
        self.may_cancel = (program.amounts.min(axis=1) < 0) & (program.amounts.max(axis=1) > 0)
        self.found: list[Column] = []
        self.latest: Iterate | None = None
        self.solves = self.iterations = 0

    def best_mix(self) -> Mix:
        """Raises Impossible."""
        cost = self._unit(0)
        self.found.append(self.best_for(cost)[0])
        for limit in range(len(self.bounds)):
            self._meet(limit)
        return self._minimise(cost, len(self.bounds))

    def best_for(self, weights: Floats) -> tuple[Column, float]:
        """The policy of the least weighted amounts, and a certain floor under them."""
        d, amounts, _, start, tolerance = self.program
        weighted = d._replace(cost=weights @ amounts, cancelled=np.zeros(0))
        best = optimise(weighted, tolerance / 10, deepcopy(self.latest))
        self.latest = Iterate(best.iterate.policy, best.iterate.values, best.iterate.gains)
        self.solves, self.iterations = self.solves + 1, self.iterations + best.iterations
        floor = start @ best.iterate.answer(d) - best.error_bound
        known = (each for each in self.found if np.array_equal(each.policy, self.latest.policy))
        return next(known, None) or self.program.column(self.latest.policy), float(floor)

    def scales(self) -> Floats:
        """What each limit's tolerance is relative to."""
        sizes = np.abs([each.totals[1:] for each in self.found])
        scales = np.maximum(np.abs(self.bounds), 1e-6 * sizes.max(axis=0) * self.may_cancel[1:])
        # A limit of 0 must tell even the least amount from none.
        return np.where(scales > 0, scales, np.where(sizes > 0, sizes, 1.0).min(axis=0))

    def _unit(self, amount: int) -> Floats:
        return np.eye(len(self.program.amounts))[amount]

    def _meet(self, limit: int) -> None:
        measure, bound = self._unit(1 + limit), self.bounds[limit]
        if (least := self._least(limit)) <= bound:
            return
        costs, times = np.abs(self.program.amounts[0]), self.program.decisions.time
        usual_cost = abs(self.found[0].totals[0]) or costs.mean() / times.mean() or 1.0
        as_the_measure = max(abs(least), abs(bound)) / usual_cost * self._unit(0)
        for weight in _WEIGHTS_OF_THE_COST:
            self._minimise(measure + weight * as_the_measure, limit, until_the_next_is_met=True)
            if (least := self._least(limit)) <= bound:
                return
        if least - bound > self.program.tolerance * self.scales()[limit] / 10:
            raise Impossible(limit, least)
        self.bounds[limit] = least

    def _minimise(
        self, objective: Floats, limits: int, *, until_the_next_is_met: bool = False
    ) -> Mix:
        """Within the first so many limits."""
        bounds, floor = self.bounds[:limits], -np.inf
        while len(self.found) < _MOST_COLUMNS:
            mix, weights = self._master(objective, limits), objective.copy()
            weights[1 : 1 + limits] += mix.prices
            column, worth = self.best_for(weights)
            floor = max(floor, worth - float(mix.prices @ bounds))
            saving = mix.value + mix.prices @ bounds - weights @ column.totals
            is_new = not any(column is each for each in self.found)
            if is_new:
                self.found.append(column)
            if not is_new or saving <= self.program.tolerance / 10 * abs(mix.value):
                return mix._replace(floor=floor)
            if until_the_next_is_met and self._least(limits) <= self.bounds[limits]:
                return mix
        raise SolveError(f"The limits were not settled after {_MOST_COLUMNS:,} policies.")

    def _least(self, limit: int) -> float:
        """Of its measure, over the mixes found that meet the earlier limits."""
        return self._master(self._unit(1 + limit), limit).value

    def _master(self, objective: Floats, limits: int) -> Mix:
        totals, scales = np.array([each.totals for each in self.found]), self.scales()[:limits]
        values = totals @ objective
        if not limits:
            return Mix([self.found[values.argmin()]], np.ones(1), values.min(), np.zeros(0))
        excess = (totals[:, 1 : 1 + limits] - self.bounds[:limits]) / scales
        # A policy that is far past a limit can have only a tiny share, so that is counted in a small unit.
        small = 1 / np.maximum(excess.max(axis=1, initial=0) / _LARGEST_ENTRY, 1)
        # HiGHS can fail where the values span many powers of ten, and then gets a coarser unit.
        for finest in (1e-6, 1e-3, 1):
            unit = max(abs(values.min()), finest * np.ptp(values)) or 1.0
            result = linprog(
                small * (values - values.min()) / unit,
                A_ub=small * excess.T,
                b_ub=np.zeros(limits),
                A_eq=small[None],
                b_eq=[1],
                method="highs-ds",
                options=HIGHS,
            )
            if result.success:
                break
        else:
            raise SolveError(
                f"The policies could not be mixed to meet the limits: {result.message}"
            )
        used = np.flatnonzero(result.x > 0)
        shares = (small * result.x)[used] / (small * result.x)[used].sum()
        prices = np.maximum(-result.ineqlin.marginals, 0) * unit / scales
        return Mix([self.found[j] for j in used], shares, float(shares @ values[used]), prices)


def rows_of(policy: Ints) -> Ints:
    return policy[policy != STOP]
