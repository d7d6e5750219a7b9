"""When to replace a part that wears out: a continuous action, and durations that depend on it.

A new part runs until it fails or reaches the chosen age. A failure costs more than a planned stop,
and its repair takes longer. Times are in days.
"""

import math
from collections.abc import Iterator

from scipy import stats

from sojourn.model.actions import Actions, Interval
from sojourn.model.durations import lognormal
from sojourn.model.outcome import Outcome
from sojourn.model.smdp import SMDP

SHAPE, SCALE = 2.5, 100.0
DOWNTIME = 200.0  # the cost of a day without the part


def actions(state: str) -> Actions:
    return Interval(5, 300) if state == "new" else ["repair" if state == "failed" else "replace"]


def outcomes(state: str, action: float) -> Iterator[Outcome]:
    if state == "new":
        survival = math.exp(-((action / SCALE) ** SHAPE))
        life_if_it_fails = stats.truncweibull_min(SHAPE, 0, action / SCALE, scale=SCALE)
        yield Outcome("due", survival, duration=action)
        yield Outcome("failed", 1 - survival, duration=life_if_it_fails)
    elif state == "failed":
        yield Outcome("new", duration=lognormal(mu=1.0, sigma=0.6), cost=2000, cost_rate=DOWNTIME)
    else:
        yield Outcome("new", duration=0.5, cost=400, cost_rate=DOWNTIME)


def age_replacement() -> SMDP:
    return SMDP.from_function(outcomes, actions=actions, start=["new"])
