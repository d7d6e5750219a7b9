"""Modified policy iteration, for large models that soon forget where they started.

Their factors fill in, but plain sweeps converge at the rate of mixing once the part of the residual
that all states share is taken out. That part moves the gain, or all discounted values together.
"""

import numpy as np

from sojourn.arrays import Floats
from sojourn.exact.bellman import back_up
from sojourn.exact.decisions import Decisions, Iterate
from sojourn.jit import on_all_cores

_FEWEST_STATES = 1000
_SLOWEST_CONTRACTION = 0.8


def solve_if_mixing(d: Decisions, tolerance: float) -> Iterate | None:
    """A near-optimal iterate, or None after the few sweeps that show the model to mix slowly."""
    if d.n_states < _FEWEST_STATES or d.may_stop.any() or not d.time.all():
        return None
    x, residual = Iterate.of(d.first_row[:-1]), np.empty(d.n_states)
    gain = 0.0

    def step(greedy: bool, time: Floats) -> tuple[float, Floats]:
        nonlocal gain
        on_all_cores(back_up, d.n_states, d, x.values, gain, greedy, x.policy, residual)
        time = d.time[x.policy] if greedy else time
        shared = residual.sum() / time.sum()
        np.subtract(residual, shared * time, out=residual)
        x.values += d.unit * residual
        if d.average:
            gain += shared
        else:
            x.values += shared / d.rate
        return np.abs(residual / time).max(), time

    for _ in range(40):
        error, time = step(True, residual)
        goal = tolerance / 8 * (abs(gain) if d.average else d.rate * np.abs(x.values).min())
        goal = max(goal, 1e-14 * np.abs(x.values).max() / time.min())
        if error <= goal:
            x.gains[:] = gain
            return x
        left, sweeps = error, 0
        while left > max(goal / 2, error * min(0.05, (error / goal * tolerance) ** 2)):
            left, sweeps = step(False, time)[0], sweeps + 1
            if not left <= 2 * error * _SLOWEST_CONTRACTION**sweeps:
                return None
    return None
