"""Algorithm 1 of Tang et al. (2007): TD(λ) for potentials, one formula for both criteria.

    z ← βλz, then z(X_n) += 1 (accumulating) or z(X_n) = 1 (replacing)
    η̄ ← (1 - δ_n) η̄ + δ_n f_α(X_n)
    d = f_α(X_n) - βη̄ + β g̃(X_n+1) - g̃(X_n)
    g̃(i) += γ_n(i) z(i) d

The paper leaves the step sizes open. Here γ_n(i) shrinks with the visits to i, and δ_n, faster,
with all steps. A trace under 1e-6 is dropped, so a step's work grows with the traces left. Where
the process can end, η̄ stays 0 and a terminal state has the potential 0.
"""

from typing import NamedTuple

import numpy as np

from sojourn.agents.actor.chain import Steps
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.jit import kernel
from sojourn.model.sampling import draw_outcome_inline

_SMALLEST_TRACE = 1e-6
_FIRST_STEP = 0.5
_GAIN_HALF_LIFE = 10.0


class Estimates(NamedTuple):
    potentials: Floats
    visits: Floats
    average: Floats
    """Running means of f_α and of whether a step takes time, and the number of steps averaged."""

    @property
    def gain(self) -> float:
        return float(self.average[0] / self.average[1]) if self.average[1] else 0.0


class Traces(NamedTuple):
    beta: float
    decay: float
    replacing: bool
    half_life: float


@kernel
def learn_potentials(
    steps: Steps,
    row_of: Ints,
    traces: Traces,
    estimates: Estimates,
    starts: Ints,
    length: int,
    learn_gain: bool,
    visited: Bools,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Follow a path of `length` steps from each start, or until it ends.

    `row_of` gives each state's row of `steps`, or -1. Returns the last state and the steps taken.
    """
    potentials, visits, average = estimates
    trace, live = np.zeros(len(potentials)), np.empty(len(potentials), np.int64)
    state = taken = 0
    for state in starts:
        n_live = 0
        for _ in range(length):
            row = row_of[state]
            if row < 0:
                break
            stay = steps.first[row + 1]  # one past the row's moves
            move = draw_outcome_inline(steps.probability, steps.first[row], stay, rng.random())
            successor = state if move == stay else steps.target[move]
            if trace[state] == 0:
                live[n_live] = state
                n_live += 1
            trace[state] = 1.0 if traces.replacing else trace[state] + 1
            visits[state] += 1
            visited[state] = True

            cost, timed = steps.cost[row], steps.timed[row]
            if learn_gain:
                delta = _GAIN_HALF_LIFE / (_GAIN_HALF_LIFE + average[2])
                average[0] += delta * (cost - average[0])
                average[1] += delta * (timed - average[1])
                average[2] += 1
            gain = average[0] / average[1] if timed and average[1] else 0.0
            beta = traces.beta if timed else 1.0
            error = cost - beta * gain + beta * potentials[successor] - potentials[state]

            kept = 0
            for i in live[:n_live]:
                gamma = _FIRST_STEP * traces.half_life / (traces.half_life + visits[i])
                potentials[i] += min(gamma * trace[i], 1.0) * error
                trace[i] *= beta * traces.decay
                if trace[i] < _SMALLEST_TRACE:
                    trace[i] = 0.0
                else:
                    live[kept] = i
                    kept += 1
            n_live, state, taken = kept, successor, taken + 1
        for i in live[:n_live]:
            trace[i] = 0.0
    return state, taken
