"""The tabular update rules, apart from the loops that apply them.

A state's actions are the rows `first:last` of a table. `chance` is a uniform random number.
"""

import math

from sojourn.core.arrays import Bools, Floats
from sojourn.core.jit import inline


@inline
def td_error(
    reward: float, gain: float, time: float, discount: float, next_value: float, value: float
) -> float:
    """One error for every criterion (Tang et al., 2007). `gain` stays 0 in an episodic problem."""
    return reward - gain * time + discount * next_value - value


@inline
def step_size(initial: float, half_life: float, visits: float) -> float:
    return initial * half_life / (half_life + visits)


@inline
def best_value(values: Floats, allowed: Bools, first: int, last: int) -> float:
    best = -math.inf
    for row in range(first, last):
        if allowed[row] and values[row] > best:
            best = values[row]
    return best


@inline
def spread(values: Floats, allowed: Bools, first: int, last: int) -> float:
    low, high = math.inf, -math.inf
    for row in range(first, last):
        if allowed[row]:
            low, high = min(low, values[row]), max(high, values[row])
    return high - low


@inline
def epsilon_greedy(
    values: Floats, allowed: Bools, first: int, last: int, explore: bool, chance: float
) -> int:
    """Any allowed index if exploring, else any of the best: ties are broken at random."""
    floor = -math.inf if explore else best_value(values, allowed, first, last)
    count = 0
    for row in range(first, last):
        count += allowed[row] and values[row] >= floor
    skip, chosen = int(chance * count), first
    for row in range(first, last):
        if allowed[row] and values[row] >= floor:
            chosen = row if skip == 0 else chosen
            skip -= 1
    return chosen


@inline
def softmax(
    weights: Floats, allowed: Bools, first: int, last: int, temperature: float, out: Floats
) -> None:
    top, total = best_value(weights, allowed, first, last), 0.0
    for row in range(first, last):
        out[row] = math.exp(max((weights[row] - top) / temperature, -50.0)) if allowed[row] else 0.0
        total += out[row]
    for row in range(first, last):
        out[row] /= total


@inline
def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(min(-x, 700.0)))


@inline
def value_on_arrival(
    termination: float, option_value: float, best: float, deliberation: float
) -> float:
    """U: continue the option, or with probability β pay the deliberation cost and choose again."""
    return (1 - termination) * option_value + termination * (best - deliberation)


@inline
def ascend_policy(
    weights: Floats,
    chances: Floats,
    first: int,
    last: int,
    taken: int,
    temperature: float,
    step: float,
) -> None:
    """θ += step ∇log π(taken)."""
    for row in range(first, last):
        weights[row] += step * ((row == taken) - chances[row]) / temperature


@inline
def termination_gradient(termination: float, advantage: float) -> float:
    """∂U/∂ϑ, where `termination` is β = sigmoid(ϑ) and `advantage` is Q_Ω - V_Ω + ξ."""
    return -termination * (1 - termination) * advantage
