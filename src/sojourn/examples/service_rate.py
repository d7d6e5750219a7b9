"""How fast to serve a queue: competing events, with a continuous rate as the action.

Jobs arrive at rate 1. Each costs 1 per unit time while it waits, and 50 if it finds the queue full.
Serving at speed s costs s² per unit time.
"""

from collections.abc import Iterator

from sojourn.model.actions import Interval
from sojourn.model.outcome import Event
from sojourn.model.smdp import SMDP

PLACES = 20


def events(jobs: int, speed: float) -> Iterator[Event]:
    yield Event(min(jobs + 1, PLACES), 1.0, cost=50 * (jobs == PLACES), cost_rate=jobs + speed**2)
    if jobs:
        yield Event(jobs - 1, speed)


def service_rate() -> SMDP:
    return SMDP.from_function(events, actions=Interval(0, 5), start=[0])
