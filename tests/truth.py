"""Independent answers for small models, in exact rational arithmetic, and models to try them on."""

from copy import copy
from fractions import Fraction
from itertools import product
from math import factorial
from pathlib import Path

import numpy as np

import sojourn

CASES = Path(__file__).parent / "cases"


class SmallModel:
    """A random model whose probabilities are dyadic, so that floats hold it exactly."""

    def __init__(self, seed, *, instants=False, stiff=False, ends=False, costs=(-3, 6)):
        rng = np.random.default_rng(seed)
        self.n = n = int(rng.integers(2, 6))
        self.state = np.repeat(np.arange(n - ends), rng.integers(1, 4, n - ends))
        self.p = np.zeros((len(self.state), n))
        for row, state in zip(self.p, self.state, strict=True):
            rare = 2.0 ** -rng.integers(1, 35 if stiff else 3)
            shares = [[1], [1 - rare, rare], [0.5, 0.5 - rare / 2, rare / 2]][rng.integers(3)]
            # Drifting upwards makes several recurrent classes common.
            np.add.at(row, rng.integers(state if rng.random() < 0.5 else 0, n, len(shares)), shares)
        self.cost = rng.integers(*costs, len(self.state)).astype(float)
        times = [0.0] * instants + ([2.0**-20, 1.0, 2.0**12] if stiff else [0.5, 1.0, 3.0])
        self.time = rng.choice(times, len(self.state))
        self.amounts = [[(1, cost, 0)] for cost in self.cost]  # a share, a cost and an end cost
        self.smdp = sojourn.SMDP.from_arrays(
            self.p, state_index=self.state, cost=self.cost, duration=self.time
        )

    def policies(self):
        return product(*(np.flatnonzero(self.state == i) for i in np.unique(self.state)))

    def rows_of(self, solution):
        live = np.unique(self.state)
        return [np.flatnonzero(self.state == i)[solution.policy[i]] for i in live]

    def add_cancelling_amounts(self, kind, rng):
        """A large deposit that comes back at each stay's end, or a large and nearly fair bet."""
        stakes = rng.uniform(1, 2, len(self.state)) * 10.0 ** rng.integers(3, 9)

        def outcomes(state, action):
            row = np.flatnonzero(self.state == state)[action]
            cost, stake = self.cost[row], stakes[row]
            sides = [(1, cost + stake, -stake)]
            if kind == "bet":
                sides = [(0.75, cost + stake, 0), (0.25, cost - 3 * stake, 0)]
            self.amounts[row] = sides
            return [
                sojourn.Outcome(j, p * share, duration=self.time[row], cost=first, end_cost=last)
                for j, p in enumerate(self.p[row])
                for share, first, last in sides
            ]

        self.smdp = sojourn.SMDP.from_function(
            outcomes, actions=lambda state: range((self.state == state).sum()), start=range(self.n)
        )

    def values(self, rows, rate):
        """None if the policy's equations are singular."""
        weights, costs = [], []
        for row in rows:
            x = Fraction(rate) * Fraction(self.time[row])
            # The series keeps the digits of 1 - exp(-x) that a float would lose.
            factor = Fraction(np.exp(-float(x)))
            if x < 1e-2:
                factor = sum((-x) ** k / factorial(k) for k in range(4 if x < 1e-12 else 12))
            elif x < 1:
                factor = 1 + Fraction(np.expm1(-float(x)))
            weights.append([factor * Fraction(p) for p in self.p[row, : len(rows)]])
            sides = [map(Fraction, side) for side in self.amounts[row]]
            costs.append(sum(share * (first + factor * last) for share, first, last in sides))
        return solve_exactly(weights, costs)

    def gains(self, rows):
        """As the limit of αV, at an α far below every rate of the model."""
        rate = Fraction(1, 2**400)
        values = self.values(rows, rate)
        return values and [rate * value for value in values]

    def totals(self, rows):
        """Infinite where the policy may not end, if all costs are positive."""
        values = self.values(rows, Fraction(1, 2**100))
        return [value if value < 2**70 else np.inf for value in values]

    def stops_time(self):
        """Whether every policy can loop in no time, or one can at no cost."""
        looping = [rows for rows in self.policies() if self.values(rows, 1) is None]
        by_step = copy(self)
        by_step.time = np.ones(len(self.time))
        # A fine on each timed row leaves a gain of at most 0 to the free loops alone.
        by_step.amounts = [
            [(1, c + 1e30 * t, 0)] for c, t in zip(self.cost, self.time, strict=True)
        ]
        free = any(min(by_step.gains(rows)) < 1e-60 for rows in looping)
        return free or len(looping) == len(list(self.policies()))

    def best(self, worth):
        answers = [answer for rows in self.policies() if (answer := worth(rows)) is not None]
        return [min(column) for column in zip(*answers, strict=True)]


def solve_exactly(weights, costs):
    """x = costs + weights x, by Gauss-Jordan elimination on fractions."""
    n = len(costs)
    table = [[(i == j) - weights[i][j] for j in range(n)] + [costs[i]] for i in range(n)]
    for k in range(n):
        if table[k][k] == 0:
            return None
        table[k] = [entry / table[k][k] for entry in table[k]]
        for i in range(n):
            if i != k and table[i][k]:
                table[i] = [a - table[i][k] * b for a, b in zip(table[i], table[k], strict=True)]
    return [row[n] for row in table]


def distance(found, truth):
    return max(abs(Fraction(float(a)) - b) for a, b in zip(found, truth, strict=False))
