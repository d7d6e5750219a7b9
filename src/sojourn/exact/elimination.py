"""Exact evaluation of small components, by elimination without subtraction.

Each pivot is the sum of what leaves a state (Grassmann, Taksar and Heyman, 1985), so rates many
orders of magnitude apart lose no digits. Under the average criterion a component that nothing
leaves is a recurrent class: it gets a gain of its own, and its first state the value 0.
"""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import kernel
from sojourn.exact.decisions import STOP, Decisions


@kernel
def evaluate_small(
    d: Decisions,
    order: Ints,
    first: Ints,
    component: Ints,
    begin: int,
    limit: int,
    policy: Ints,
    values: Floats,
    gains: Floats,
) -> int:
    """Evaluate components from `begin` on. Returns the first one left undone, or their number.

    It stops at a component that has more than `limit` states, or never ends under the total criterion.
    """
    place = np.empty(len(policy), np.int64)
    for c in range(begin, len(first) - 1):
        if first[c + 1] - first[c] > 1:
            states = order[first[c] : first[c + 1]].copy()
            if len(states) > limit or not _evaluate_block(
                d, states, component, place, policy, values, gains
            ):
                return c
            continue
        i = order[first[c]]
        row = policy[i]
        if row == STOP:
            values[i] = 0.0
            continue
        leaving, ahead, gain, shift = d.rate * d.time[row], d.cost[row], np.nan, 0.0
        for k in range(d.first[row], d.first[row + 1]):
            j = d.target[k]
            if j != i:
                leaving += d.weight[k]
                ahead += d.weight[k] * values[j]
                if d.average:  # as a shift from the first, so that equal gains stay exactly equal
                    gain = gains[j] if np.isnan(gain) else gain
                    shift += d.weight[k] * (gains[j] - gain)
        if leaving > 0:
            gains[i] = gain + shift / leaving if d.average else 0.0
            values[i] = (ahead - gains[i] * d.time[row]) / leaving
        elif d.average:
            gains[i], values[i] = d.cost[row] / d.time[row], 0.0
        else:
            return c
    return len(first) - 1


@kernel
def _evaluate_block(
    d: Decisions,
    states: Ints,
    component: Ints,
    place: Ints,
    policy: Ints,
    values: Floats,
    gains: Floats,
) -> bool:
    """Evaluate a component of several states. False if it never ends under the total criterion."""
    m, lowest = len(states), states[0]
    for attempt in range(2):
        flow, out = np.zeros((m, m)), np.zeros(m)
        cost, time, shift, gain = np.zeros(m), np.zeros(m), np.zeros(m), np.nan
        for a in range(m):
            place[states[a]] = a
        for a in range(m):
            row = policy[states[a]]
            cost[a], time[a], out[a] = d.cost[row], d.time[row], d.rate * d.time[row]
            for k in range(d.first[row], d.first[row + 1]):
                j = d.target[k]
                if component[j] == component[lowest]:
                    flow[a, place[j]] += d.weight[k]
                else:
                    gain = gains[j] if np.isnan(gain) else gain
                    out[a] += d.weight[k]
                    cost[a] += d.weight[k] * values[j]
                    shift[a] += d.weight[k] * (gains[j] - gain)
        closed = not out.any()
        if closed and not d.average:
            return False
        pivot = eliminate(flow, out)
        if not closed:
            _substitute(flow, pivot, shift)
            break
        # Costs are summed until the process returns to the last state, so that should be a common one.
        visits = stationary(flow)
        commonest = visits.argmax()
        if attempt or visits[m - 1] > 1e-3 * visits[commonest]:
            gain = (visits * cost).sum() / (visits * time).sum()
            pivot[m - 1] = np.inf
            break
        states[commonest], states[m - 1] = states[m - 1], states[commonest]
    for a in range(m):
        gains[states[a]] = gain + shift[a] if d.average else 0.0
        cost[a] -= gains[states[a]] * time[a]
    _substitute(flow, pivot, cost)
    for a in range(m):
        values[states[a]] = cost[a] - (cost[place[lowest]] if closed else 0.0)
    return True


@kernel
def eliminate(flow: Floats, out: Floats) -> Floats:
    """Factor in place, multipliers below the diagonal, and return the pivots."""
    m = len(out)
    pivot = np.empty(m)
    for k in range(m):
        onward = flow[k, k + 1 :]
        pivot[k] = out[k] + onward.sum()
        for i in range(k + 1, m):
            if flow[i, k]:
                share = flow[i, k] = flow[i, k] / pivot[k]
                out[i] += share * out[k]
                rest = flow[i, k + 1 :]
                for j in range(len(rest)):
                    rest[j] += share * onward[j]
    return pivot


@kernel
def stationary(factors: Floats) -> Floats:
    """Relative numbers of visits in a recurrent class, from the result of `eliminate`."""
    m = len(factors)
    visits = np.zeros(m)
    visits[m - 1] = 1.0
    for k in range(m - 2, -1, -1):
        for i in range(k + 1, m):
            visits[k] += visits[i] * factors[i, k]
        if visits[k] > 1e100:
            visits /= visits[k]
    return visits


@kernel
def _substitute(factors: Floats, pivot: Floats, x: Floats) -> None:
    m = len(x)
    for i in range(m):
        for k in range(i):
            x[i] += factors[i, k] * x[k]
    for i in range(m - 1, -1, -1):
        for j in range(i + 1, m):
            x[i] += factors[i, j] * x[j]
        x[i] /= pivot[i]
