"""A re-entrant line of any length (Bertsimas, Nasrabadi and Paschalidis, 2015): a model on arrays.

Station s serves the classes 3s, 3s + 1 and 3s + 2, one at a time, and may switch at any moment. Jobs
arrive in classes 0 and 2, and each service moves a job on by three. After the last station, those that
came in class 0 go through the line again from class 1, and the others leave. Every station is busy 90%
of the time. Each job costs 1 per unit time, and the queues have no limit.
"""

from collections.abc import Iterator

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.core.errors import InputError
from sojourn.model.choices import Choices
from sojourn.model.dynamics import Dynamics
from sojourn.model.outcome import Event

ARRIVAL_RATE = 9 / 140
SERVICE_RATES = (1 / 8, 1 / 2, 1 / 4, 1 / 6, 1 / 7, 1)
"""Of the first two stations, and so on in turn."""
MAX_CLASSES = 300


def reentrant(classes: int = 6) -> Dynamics:
    if classes not in range(3, MAX_CLASSES + 1, 3):
        raise InputError(f"classes is {classes!r}. Give a multiple of 3, up to {MAX_CLASSES}.")
    stations, job = classes // 3, np.eye(classes, dtype=int)
    rates = np.resize(SERVICE_RATES, classes)
    move = np.eye(classes, k=3, dtype=int) - job
    move[-3, 1] += 1

    def events(jobs: Ints, choices: Ints) -> Iterator[Event]:
        yield Event(jobs + job[0], ARRIVAL_RATE, cost_rate=jobs.sum(axis=1))
        yield Event(jobs + job[2], ARRIVAL_RATE)
        for station in range(stations):
            served = 3 * station + choices[:, station]
            busy = jobs[np.arange(len(jobs)), served] > 0
            yield Event(jobs + move[served], rates[served] * busy)

    choices = Choices([3] * stations, allowed=allowed)
    return Dynamics(events, actions=choices, start=[(0,) * classes], vectorized=True)


def allowed(jobs: Ints) -> Iterator[Bools]:
    """A station picks a class that has jobs. If it has none, it waits for its first class."""
    waiting = jobs > 0
    waiting[:, ::3] |= ~(waiting[:, 1::3] | waiting[:, 2::3])
    for first in range(0, jobs.shape[1], 3):
        yield waiting[:, first : first + 3]


def last_buffer_first(jobs: Ints) -> Ints:
    """The usual rule: each station serves its highest class that has jobs."""
    return np.where(jobs[:, 2::3] > 0, 2, jobs[:, 1::3] > 0)
