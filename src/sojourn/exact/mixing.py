"""Modified policy iteration, for large models whose chains mix rapidly.

Their LU factors fill in, but plain sweeps converge at the rate of mixing once the part of the residual
that all states share is taken out. That part moves the gain, or all discounted values together.
"""

import numpy as np

from sojourn.core.activity import pause
from sojourn.core.arrays import offsets
from sojourn.core.jit import on_all_cores
from sojourn.exact.bellman import back_up, back_up_greedily
from sojourn.exact.decisions import STOP, Decisions, Iterate, StepCounter
from sojourn.model.rows import Embedded

_FEWEST_STATES = 1000
_SLOWEST_CONTRACTION = 0.8


def solve_if_mixing(d: Decisions, tolerance: float, counter: StepCounter) -> Iterate | None:
    """A near-optimal iterate, or None after the few sweeps that show the model to mix slowly."""
    if d.n_states < _FEWEST_STATES or d.may_stop.any() or not d.time.all():
        return None
    x, residual = Iterate.of(np.full(d.n_states, STOP)), np.empty(d.n_states)
    taken, gain = _blank_policy_rows(d), 0.0

    def step() -> float:
        """Add the residuals to the values and gain. Returns the largest unshared one per unit time."""
        nonlocal gain
        shared = residual.sum() / taken.time.sum()
        np.subtract(residual, shared * taken.time, out=residual)
        x.values += d.unit * residual
        if d.average:
            gain += shared
        else:
            x.values += shared / d.rate
        return np.abs(residual / taken.time).max()

    for _ in range(40):
        before = x.policy.copy()
        on_all_cores(back_up_greedily, d.n_states, d, x.values, gain, residual, x.policy, taken)
        counter.steps += 1
        pause(f"Solving {d.n_states:,} states: step {counter.steps}")
        error, switched = step(), np.mean(x.policy != before)
        goal = tolerance / 4 * (abs(gain) if d.average else d.rate * np.abs(x.values).min())
        goal = max(goal, 1e-14 * np.abs(x.values).max() / taken.time.min())
        # The fewer states switch, the likelier this policy is the last, and worth evaluating fully.
        remaining, sweeps = error, 0
        while remaining > max(goal, error * min(0.03, 10 * switched**2)):
            on_all_cores(back_up, d.n_states, taken, x.values, gain, residual)
            remaining, sweeps = step(), sweeps + 1
            if not remaining <= 2 * error * _SLOWEST_CONTRACTION**sweeps:
                return None
        if remaining <= goal and (switched == 0 or error <= goal):
            x.gains[:] = gain
            return x
    return None


def _blank_policy_rows(d: Decisions) -> Decisions:
    """Blank rows to copy a policy's rows into. Sweeps over the copy miss the cache far less."""
    # Each state gets room for its longest row.
    first = offsets(np.maximum.reduceat(np.diff(d.first), d.first_row[:-1].astype(np.int64)))
    rows = Embedded(
        first,
        np.zeros(first[-1], np.int32),
        np.zeros(first[-1]),
        np.zeros(d.n_states),
        np.zeros(d.n_states),
    )
    return Decisions.of(np.arange(d.n_states + 1), rows, d.rate, d.average)
