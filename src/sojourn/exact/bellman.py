"""Residuals and policy improvement. `decisions` states the equation."""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import inline, kernel, lean_kernel, on_all_cores
from sojourn.exact.decisions import EPSILON, STOP, Decisions

_GAIN_NOISE = 1e-13


@inline
def _residual(d: Decisions, row: int, here: float, gain: float, values: Floats) -> float:
    residual = d.cost[row] - (gain + d.rate * here) * d.time[row]
    for k in range(d.first[row], d.first[row + 1]):
        residual += d.weight[k] * (values[d.target[k]] - here)
    return residual


@inline
def _leaving_weight(d: Decisions, row: int, state: int) -> float:
    """1 - Q(row, state)."""
    leaving = d.rate * d.time[row]
    for k in range(d.first[row], d.first[row + 1]):
        leaving += d.weight[k] if d.target[k] != state else 0.0
    return leaving


def residuals(d: Decisions, values: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """Each row's residual, and the most that rounding can have changed it."""
    residual, rounding = np.empty(len(d.cost)), np.empty(len(d.cost))
    on_all_cores(_all_residuals, d.n_states, d, values, gains, residual, rounding)
    return residual, rounding


@lean_kernel
def _all_residuals(
    low: int, high: int, d: Decisions, values: Floats, gains: Floats, out: Floats, rounding: Floats
) -> None:
    for i in range(low, high):
        here = values[i]
        for row in range(d.first_row[i], d.first_row[i + 1]):
            due = (gains[i] + d.rate * here) * d.time[row]
            residual, size = d.cost[row] - due, abs(d.cost[row]) + abs(due)
            for k in range(d.first[row], d.first[row + 1]):
                term = d.weight[k] * (values[d.target[k]] - here)
                residual += term
                size += abs(term)
            out[row] = residual
            rounding[row] = (8 + d.first[row + 1] - d.first[row]) * EPSILON * size


@kernel
def policy_residuals(
    d: Decisions, states: Ints, policy: Ints, values: Floats, gains: Floats
) -> Floats:
    """The residuals of the policy's rows in these states."""
    out = np.empty(len(states))
    for place, i in enumerate(states):
        out[place] = _residual(d, policy[i], values[i], gains[i], values)
    return out


@lean_kernel
def back_up(low: int, high: int, d: Decisions, values: Floats, gain: float, out: Floats) -> None:
    """The residuals of a model that has one row in each state."""
    for i in range(low, high):
        out[i] = _residual(d, i, values[i], gain, values)


@lean_kernel
def back_up_greedily(
    low: int,
    high: int,
    d: Decisions,
    values: Floats,
    gain: float,
    out: Floats,
    policy: Ints,
    taken: Decisions,
) -> None:
    """Each state's least residual and its row, which is copied to `taken` while still in the cache."""
    for i in range(low, high):
        least, best = np.inf, policy[i]
        for row in range(d.first_row[i], d.first_row[i + 1]):
            residual = _residual(d, row, values[i], gain, values)
            if residual < least:
                least, best = residual, np.int64(row)
        out[i] = least
        if best != policy[i]:
            policy[i], taken.cost[i], taken.time[i] = best, d.cost[best], d.time[best]
            k = np.int64(d.first[best])
            for place in range(taken.first[i], taken.first[i + 1]):
                real = k < d.first[best + 1]
                taken.weight[place] = d.weight[k] if real else 0.0
                taken.target[place] = d.target[k] if real else 0
                k += 1


@inline
def _gain_change(d: Decisions, row: int, here: float, gains: Floats) -> tuple[float, float]:
    """Σ p (g(j) - g(i)) and its rounding error. Equal gains add none, so the rarest exit still counts."""
    change = noise = 0.0
    for k in range(d.first[row], d.first[row + 1]):
        there = gains[d.target[k]]
        if there != here:
            change += d.weight[k] * (there - here)
            noise += d.weight[k] * _GAIN_NOISE * (abs(there) + abs(here))
    return change, noise


@lean_kernel
def improve_gains(d: Decisions, gains: Floats, policy: Ints) -> int:
    """Switch to rows that lead to a lower gain, and count the switches."""
    switches = 0
    for i in range(len(policy)):
        best, current = 0.0, policy[i]
        for row in range(d.first_row[i], d.first_row[i + 1]):
            change, noise = _gain_change(d, row, gains[i], gains)
            if row != current and change + noise < best:
                best, policy[i] = change + noise, row
        switches += policy[i] != current
    return switches


@kernel
def bar_worse_gains(d: Decisions, gains: Floats, policy: Ints) -> Floats:
    """The costs, made infinite on the rows that lead to a higher gain."""
    cost = d.cost.copy()
    for i in range(len(policy)):
        for row in range(d.first_row[i], d.first_row[i + 1]):
            change, noise = _gain_change(d, row, gains[i], gains)
            if change > noise and row != policy[i]:
                cost[row] = np.inf
    return cost


@lean_kernel
def sweep(
    d: Decisions,
    order: Ints,
    values: Floats,
    gains: Floats,
    policy: Ints,
    margin: float,
    cost_error: Floats,
) -> tuple[int, float, float]:
    """One Gauss-Seidel pass of improvement, in place.

    Returns the number of switches, and the largest improvement that one made: relative to the terms
    of its residual, and absolute. So that ties never switch, a row must be better by the relative
    `margin`, plus its `cost_error` if that is given. Self-loops are solved, not iterated.
    """
    switches, most_relative, most_absolute = 0, 0.0, 0.0
    for i in order:
        here, gain, current = values[i], gains[i], policy[i]
        current_residual = -here if current == STOP else _residual(d, current, here, gain, values)
        chosen, best = current, current_residual
        for row in range(d.first_row[i], d.first_row[i + 1]):
            if row == current:
                continue
            residual = _residual(d, row, here, gain, values)
            if residual < best:
                size = abs(d.cost[row]) + abs(gain) * d.time[row]
                for k in range(d.first[row], d.first[row + 1]):
                    if d.target[k] != i:
                        size += d.weight[k] * (abs(values[d.target[k]]) + abs(here))
                size += d.rate * d.time[row] * abs(here)
                floor = min(current_residual, 0.0) if d.rate == 0 else current_residual
                if floor - residual > margin * size + (cost_error[row] if len(cost_error) else 0.0):
                    chosen, best = np.int64(row), residual
                    most_relative = max(most_relative, (floor - residual) / size)
                    most_absolute = max(most_absolute, floor - residual)
        if d.may_stop[i] and -here < best - margin * abs(here):
            most_absolute = max(most_absolute, best + here)
            chosen, best = STOP, -here
        switches += chosen != current
        policy[i] = chosen
        if chosen == STOP:
            values[i] = 0.0
            continue
        leaving = _leaving_weight(d, chosen, i)
        if leaving > 0:
            values[i] = here + best / leaving
    return switches, most_relative, most_absolute


@lean_kernel
def first_sweep(d: Decisions, values: Floats, policy: Ints) -> None:
    """A Gauss-Seidel pass that takes the row of least value, with its self-loop solved."""
    for i in range(len(policy)):
        here, best = values[i], -values[i] if d.may_stop[i] else np.inf
        for row in range(d.first_row[i], d.first_row[i + 1]):
            change = _residual(d, row, here, 0.0, values) / _leaving_weight(d, row, i)
            if change < best:
                best, policy[i] = change, row
        values[i] = here + best
