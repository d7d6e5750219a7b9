"""Compiled runs of a model under a schedule, with sampled durations. Amounts count as in `induction`."""

import math
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import inline, lean_kernel
from sojourn.horizons.clock import SAME_TIME
from sojourn.model.durations import Family
from sojourn.model.sampling import draw_outcome_inline

_FIXED, _GAMMA, _UNIFORM, _WEIBULL, _LOGNORMAL, _SCIPY = map(int, Family)
NO_REFILL = -1


class Course(NamedTuple):
    """The `Schedule`, and the outcomes of its rows."""

    first_entry: Ints
    start: Floats
    row: Ints
    first: Ints
    probability: Floats
    target: Ints
    stays: Floats
    """For each outcome: the family, a and b of its law, and then a `Measure` for each quantity."""
    action: Ints
    starts: Ints
    horizon: float
    rate: float


class Tally(NamedTuple):
    totals: Floats
    """By run and quantity. The first is the cost."""
    by_action: Floats
    """The cost, over all the runs."""
    place: Ints
    """The run in hand, its state or -1 before it has begun, and the transitions of all the runs."""
    clock: Floats
    """That run's time, the rounding error of that sum, and its discount."""
    drawn: Floats
    """Times from each of SciPy's laws, which cannot be drawn here."""
    left: Ints
    """How many of those are unused."""


@inline
def _duration(stay: Floats, tally: Tally, rng: np.random.Generator) -> float:
    family, a, b = stay[0], stay[1], stay[2]
    if family == _GAMMA:
        return b * (rng.standard_exponential() if a == 1 else rng.standard_gamma(a))
    if family == _FIXED:
        return a
    if family == _UNIFORM:
        return a + (b - a) * rng.random()
    if family == _WEIBULL:
        return b * rng.standard_exponential() ** (1 / a)
    if family == _LOGNORMAL:
        return math.exp(a + b * rng.standard_normal())
    tally.left[int(a)] -= 1
    return tally.drawn[int(a), tally.left[int(a)]]


@inline
def _row_in_force(course: Course, state: int, time: float) -> int:
    low, high = course.first_entry[state], course.first_entry[state + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if course.start[middle] <= time else (low, middle)
    return course.row[low]


@lean_kernel
def walk(course: Course, tally: Tally, rng: np.random.Generator, transitions: int) -> int:
    """Go on until all runs are done, or so many `transitions` in all. Returns a law to refill, if any."""
    horizon, rate, instant = course.horizon, course.rate, SAME_TIME * course.horizon
    run, state, count = tally.place
    time, lost, discount = tally.clock
    refill = NO_REFILL
    while run < len(tally.totals) and count < transitions and refill == NO_REFILL:
        if state < 0:
            state = course.starts[int(rng.random() * len(course.starts))]
            time, lost, discount = 0.0, 0.0, 1.0
        row = _row_in_force(course, state, time + instant)
        first, last = course.first[row], course.first[row + 1] - 1
        outcome = draw_outcome_inline(course.probability, first, last, rng.random())
        stay = course.stays[outcome]
        duration = _duration(stay, tally, rng)
        spent, kept = min(duration, horizon - time), 1.0
        if rate:
            fall = math.expm1(-rate * spent)
            spent, kept = -fall / rate, 1 + fall
        # Kahan's sum, so that a million stays of 0.1 end at the horizon and not beside it.
        later = time + (duration - lost)
        time, lost = later, (later - time) - (duration - lost)
        ended = kept * (time <= horizon + instant)
        for quantity in range(tally.totals.shape[1]):
            at = 3 + 3 * quantity
            amount = discount * (stay[at] + stay[at + 1] * spent + stay[at + 2] * ended)
            tally.totals[run, quantity] += amount
            if not quantity:
                tally.by_action[course.action[outcome]] += amount
        state, count, discount = course.target[outcome], count + 1, discount * kept
        if time >= horizon - instant or course.first_entry[state] == course.first_entry[state + 1]:
            run, state = run + 1, -1
        if stay[0] == _SCIPY and not tally.left[int(stay[1])]:
            refill = int(stay[1])
    tally.place[0], tally.place[1], tally.place[2] = run, state, count
    tally.clock[0], tally.clock[1], tally.clock[2] = time, lost, discount
    return refill
