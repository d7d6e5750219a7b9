"""Independent answers for small models, in exact rational arithmetic, and models to try them on."""

from fractions import Fraction
from itertools import product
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
        self.smdp = sojourn.SMDP.from_arrays(
            self.p, state_index=self.state, cost=self.cost, duration=self.time
        )

    def policies(self):
        return product(*(np.flatnonzero(self.state == i) for i in np.unique(self.state)))

    def rows_of(self, solution):
        live = np.unique(self.state)
        return [np.flatnonzero(self.state == i)[solution.policy[i]] for i in live]

    def values(self, rows, rate):
        """None if the policy's equations are singular."""
        rate = Fraction(rate)
        weights = []
        for row in rows:
            x = rate * Fraction(self.time[row])
            # The series keeps the digits of 1 - exp(-x) that a float would lose.
            series = 1 - x + x**2 / 2 - x**3 / 6 + x**4 / 24
            factor = series if x < 1e-4 else 1 + Fraction(np.expm1(-float(x)))
            weights.append([factor * Fraction(p) for p in self.p[row, : len(rows)]])
        return solve_exactly(weights, [Fraction(self.cost[row]) for row in rows])

    def gains(self, rows):
        """As the limit of αV, at an α far below every rate of the model."""
        rate = Fraction(1, 2**400)
        return [rate * value for value in self.values(rows, rate)]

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
