"""Eight queues of 20 places with continuous service rates, posed as one model of 21^8 states."""

import sojourn
from sojourn import Box, Event

PLACES = 20
ARRIVALS = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3)
FASTEST = 4.0


def queues(arrivals=ARRIVALS):
    def events(jobs, speeds):
        cost_rate = sum(jobs) + sum(speed**2 for speed in speeds)
        for k, (waiting, arrival, speed) in enumerate(zip(jobs, arrivals, speeds, strict=True)):
            before, after = jobs[:k], jobs[k + 1 :]
            yield Event((*before, min(waiting + 1, PLACES), *after), arrival, cost_rate=cost_rate)
            if waiting:
                yield Event((*before, waiting - 1, *after), speed)

    count = len(arrivals)
    return sojourn.Dynamics(
        events, actions=Box([0] * count, [FASTEST] * count), start=[(0,) * count]
    )


def optimum(arrivals=ARRIVALS):
    """The queues are independent, which the learner is not told."""
    return sum(sojourn.solve(queues([arrival])).gain for arrival in arrivals)
