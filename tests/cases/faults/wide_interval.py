"""Change a seal at a chosen age in days. 'No upper limit' is written as 10,000, since inf is refused."""

import math

from scipy import stats

from sojourn import SMDP, Interval, Outcome

SHAPE, SCALE = 3.0, 60.0


def outcomes(state, age):
    lasts = math.exp(-((age / SCALE) ** SHAPE))
    early = stats.truncweibull_min(SHAPE, 0, age / SCALE, scale=SCALE)
    yield Outcome("new", lasts, duration=age, end_cost=50)
    yield Outcome("new", 1 - lasts, duration=early, end_cost=600)


def model(limit=10_000):
    return SMDP.from_function(outcomes, actions=Interval(1, limit), start=["new"])
