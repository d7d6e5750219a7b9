"""The network of `criss_cross` in heavy traffic, on arrays: both stations are busy 90% of the time.

Station A serves class 1 (option 0) or class 3 (option 1). With `places`, each queue has that limit, and
a job that comes to a full one is lost for free.
"""

from collections.abc import Iterator

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.examples.criss_cross import Classes
from sojourn.model.choices import Choices
from sojourn.model.dynamics import Dynamics
from sojourn.model.outcome import Event

ARRIVAL_RATE = 0.9


def criss_cross_heavy(places: int | None = None) -> Dynamics:
    limit = np.inf if places is None else places

    def allowed(jobs: Ints) -> list[Bools]:
        one, _, three = jobs.T
        return [np.column_stack([one > 0, (three > 0) | (one == 0)])]

    def events(jobs: Ints, choices: Ints) -> Iterator[Event]:
        (one, two, three), serves_one = jobs.T, choices[:, 0] == 0
        yield Event((one + (one < limit), two, three), ARRIVAL_RATE, cost_rate=one + two + three)
        yield Event((one, two, three + (three < limit)), ARRIVAL_RATE)
        yield Event((one, two - 1, three), 1.0 * (two > 0))
        yield Event((one - 1, two + (two < limit), three), 2.0 * serves_one)
        yield Event((one, two, three - 1), 2.0 * (~serves_one & (three > 0)))

    choices = Choices([2], allowed=allowed)
    return Dynamics(events, actions=choices, start=[Classes(0, 0, 0)], vectorized=True)
