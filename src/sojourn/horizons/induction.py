"""Backward induction over the time left τ. With V = 0 at τ ≤ 0, and for outcomes of duration T,

    V(i,τ) = min over i's rows of  Σ p (cost + cost_rate H(τ) + end_cost Φ(τ) + W(j,τ))

    H(τ) = E ∫ exp(-αt) dt up to min(T, τ)     Φ(τ) = E[exp(-αT); T ≤ τ]     W(j,τ) = E[exp(-αT) V(j, τ - T)]

A duration of whole steps is a delay, and its W is an earlier V. Any other is spread over the `cells` of
the grid, and its W is a convolution: a recursion, if it is exponential. A link is a law and a next state,
and W is kept once for each link. What ends within the first cell makes a stage depend on itself, and is
settled by Gauss-Seidel sweeps. All weights are positive, so that no step is too long to be stable.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import inline, kernel, lean_kernel
from sojourn.horizons.clock import Clock

SPREAD = -1
"""In place of a lag."""
_TIE = 1e-13


class Laws(NamedTuple):
    lag: Ints
    """For a delay, the stages that it takes."""
    time: Floats
    discount: Floats
    """Those of a delay."""
    first_cell: Ints
    empty_cells: Ints
    """How many of its first cells have no weight."""
    weights: Floats
    """The `near` and the `far` of each cell, in turn."""
    elapsed: Floats
    fading: Floats
    """For an exponential law, which keeps one cell, the ratio of each later cell to the one before."""
    rate: float
    settled: int
    """The stage after which H and Φ no longer change."""


class Moves(NamedTuple):
    """Rows and outcomes are laid out as in `Decisions`."""

    first_row: Ints
    first: Ints
    probability: Floats
    target: Ints
    link: Ints
    link_law: Ints
    link_target: Ints
    first_past: Ints
    stepping: Floats
    """Each outcome's weight on the stage's own values, in the first stage of a level. Empty if all are 0."""
    standing: Floats
    """The same in any other stage, where only instant outcomes have one."""
    accuracy: float
    most_sweeps: int


class Amounts(NamedTuple):
    """Row r owns the stays `first[r]:first[r + 1]`, each with its `share` of the row."""

    first: Ints
    share: Floats
    law: Ints
    start: Floats
    rate: Floats
    end: Floats


class Memory(NamedTuple):
    values: Floats
    recent: Floats
    """The values of the latest stages, in a ring."""
    past: Floats
    """For each state, its values at the near and the far end of each cell behind it, in turn.

    They lie in a ring that is written twice over, so that they can be read in one piece from the `head`.
    """
    head: Ints
    ahead: Floats
    """W, by link."""
    elapsed: Floats
    ended: Floats
    """H and Φ, by law."""
    cost: Floats
    known: Floats
    """By row: all of its worth that does not depend on the stage's own values."""


class Worths(NamedTuple):
    """A row is worth its constant, and for each outcome its weight times `source[place]`."""

    constant: Floats
    weight: Floats
    place: Ints
    source: Floats


@lean_kernel
def _take_time(stage: int, clock: Clock, laws: Laws, memory: Memory) -> None:
    level, side = divmod(stage, clock.sides)
    left = max(clock.horizon - (clock.steps - level) * clock.step, 0.0)
    for law, lag in enumerate(laws.lag):
        if lag != SPREAD:
            time = min(laws.time[law], left)
            memory.elapsed[law] = -math.expm1(-laws.rate * time) / laws.rate if laws.rate else time
            memory.ended[law] = laws.discount[law] * (stage - lag >= clock.first_end)
        elif level and not side:
            count = laws.first_cell[law + 1] - laws.first_cell[law]
            cell = laws.first_cell[law] + min(level, count) - 1
            share = laws.fading[law] ** (level - count) if level > count else 1.0
            memory.elapsed[law] += share * laws.elapsed[cell]
            memory.ended[law] += share * (laws.weights[2 * cell] + laws.weights[2 * cell + 1])


@lean_kernel
def _price(amounts: Amounts, memory: Memory) -> None:
    for row in range(len(memory.cost)):
        cost = 0.0
        for stay in range(amounts.first[row], amounts.first[row + 1]):
            law = amounts.law[stay]
            later = amounts.rate[stay] * memory.elapsed[law] + amounts.end[stay] * memory.ended[law]
            cost += amounts.share[stay] * (amounts.start[stay] + later)
        memory.cost[row] = cost


def _dot(weights: Floats, values: Floats) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k] * values[k]
    return total


_fast_dot = kernel(_dot, fastmath=True)


@inline
def _write(state: int, place: int, value: float, first: Ints, head: Ints, past: Floats) -> None:
    at = head[state] + place
    past[at] = past[at + (first[state + 1] - first[state]) // 2] = value


@lean_kernel
def _convolve(level: int, moves: Moves, laws: Laws, memory: Memory) -> None:
    """Leaves out the nearest weight, and carries the values on in a straight line as a first guess."""
    past, head, values, first_past = memory.past, memory.head, memory.values, moves.first_past
    for state in range(len(values)):
        slope = past[head[state]] - past[head[state] + 1]
        if head[state] == first_past[state]:
            head[state] = (first_past[state] + first_past[state + 1]) // 2
        head[state] -= 2
        _write(state, 0, 0.0, first_past, head, past)
        _write(state, 1, values[state], first_past, head, past)
        values[state] += slope
    for link, law in enumerate(moves.link_law):
        if laws.lag[law] == SPREAD:
            first, at = 2 * laws.first_cell[law], head[moves.link_target[link]]
            low, high = (
                2 * laws.empty_cells[law],
                min(2 * laws.first_cell[law + 1] - first, 2 * level),
            )
            if high == 2:
                behind = laws.weights[first + 1] * past[at + 1]
            else:
                behind = _fast_dot(
                    laws.weights[first + low : first + high], past[at + low : at + high]
                )
            memory.ahead[link] = laws.fading[law] * memory.ahead[link] + behind


@lean_kernel
def _look_back(stage: int, moves: Moves, laws: Laws, memory: Memory) -> None:
    ring = len(memory.recent)
    now = stage % ring
    for link, law in enumerate(moves.link_law):
        lag = laws.lag[law]
        if 0 < lag <= stage:
            slot = now - lag if now >= lag else now - lag + ring
            memory.ahead[link] = laws.discount[law] * memory.recent[slot, moves.link_target[link]]


@lean_kernel
def _add_up(moves: Moves, memory: Memory, choices: Ints, optimising: bool) -> None:
    first, probability, link, ahead = moves.first, moves.probability, moves.link, memory.ahead
    for state in range(len(choices)):
        low, high = moves.first_row[state], moves.first_row[state + 1]
        if not optimising and low < high:
            low += choices[state]
            high = low + np.uint32(1)
        for row in range(low, high):
            worth = memory.cost[row]
            for outcome in range(first[row], first[row + 1]):
                worth += probability[outcome] * ahead[link[outcome]]
            memory.known[row] = worth


@lean_kernel
def sweep(
    first_state: int,
    last_state: int,
    moves: Moves,
    worths: Worths,
    memory: Memory,
    choices: Ints,
    held: Ints,
    optimising: bool,
) -> bool:
    """Whether the values have settled. A tie keeps the action that is `held`."""
    first_row, first, values = moves.first_row, moves.first, memory.values
    constant, weight, place, source = worths
    change, size, noise = 0.0, 0.0, 0.0
    if len(memory.past):  # the cells' integrals are only so accurate
        for value in values:
            noise = max(noise, abs(value))
    for state in range(first_state, last_state):
        base, high = first_row[state], first_row[state + 1]
        if base == high:
            continue
        low = held_row = base + held[state]
        if optimising:
            low = base
        else:
            high = low + np.uint32(1)
        best, best_row, held_worth = math.inf, held_row, math.inf
        for row in range(low, high):
            worth = constant[row]
            for outcome in range(first[row], first[row + 1]):
                worth += weight[outcome] * source[place[outcome]]
            if worth < best:
                best, best_row = worth, row
            if row == held_row:
                held_worth = worth
        is_tied = held_worth <= best + _TIE * max(abs(best), noise)
        choices[state] = (held_row if is_tied else best_row) - base
        change, size = max(change, abs(best - values[state])), max(size, abs(best))
        values[state] = best
    return change <= moves.accuracy * size


@lean_kernel
def prepare(
    stage: int, clock: Clock, moves: Moves, laws: Laws, amounts: Amounts, memory: Memory
) -> bool:
    """Brings the costs and W up to this stage. Returns whether it is a step on from the one before."""
    level, side = divmod(stage, clock.sides)
    steps_on = level > 0 and side == 0
    if stage <= laws.settled:
        _take_time(stage, clock, laws, memory)
        _price(amounts, memory)
    if steps_on and len(memory.past):
        _convolve(level, moves, laws, memory)
    _look_back(stage, moves, laws, memory)
    return steps_on


@lean_kernel
def remember(stage: int, clock: Clock, moves: Moves, laws: Laws, memory: Memory) -> None:
    """Once the stage's values have settled."""
    values, slot = memory.values, stage % len(memory.recent)
    for state in range(len(values)):
        memory.recent[slot, state] = values[state]
    if stage and not stage % clock.sides and len(memory.past):
        for state in range(len(values)):
            _write(state, 0, values[state], moves.first_past, memory.head, memory.past)
        for link, law in enumerate(moves.link_law):
            if laws.lag[law] == SPREAD:
                nearest = laws.weights[2 * laws.first_cell[law]]
                memory.ahead[link] += nearest * values[moves.link_target[link]]


@lean_kernel
def induct(
    first: int,
    last: int,
    clock: Clock,
    moves: Moves,
    laws: Laws,
    amounts: Amounts,
    memory: Memory,
    choices: Ints,
    optimising: bool,
) -> int:
    """Go through these stages. Returns `last`, or a stage that the sweeps could not settle.

    `choices[stage, state]` is a place among the state's rows. It is written if `optimising`, and else read.
    """
    states = len(memory.values)
    for stage in range(first, last):
        steps_on = prepare(stage, clock, moves, laws, amounts, memory)
        own, held = moves.stepping if steps_on else moves.standing, choices[stage - optimising]
        if len(own):
            _add_up(moves, memory, choices[stage], optimising)
            worths, sweeps = Worths(memory.known, own, moves.target, memory.values), 0
            while not sweep(0, states, moves, worths, memory, choices[stage], held, optimising):
                if (sweeps := sweeps + 1) == moves.most_sweeps:
                    return stage
        else:
            worths = Worths(memory.cost, moves.probability, moves.link, memory.ahead)
            sweep(0, states, moves, worths, memory, choices[stage], held, optimising)
        remember(stage, clock, moves, laws, memory)
    return last
