"""The numerical example of Tang, Chen, Zhou and Wu (2007).

The paper only cites its model. This reconstruction has the optimal gain 3.71756325, against the
printed 3.71756324. The gain fixes only the mean of the stay, 1/a: its Erlang law is our choice.
"""

import math
from collections.abc import Iterator

from sojourn.model.actions import Interval
from sojourn.model.durations import erlang
from sojourn.model.outcome import Outcome
from sojourn.model.smdp import SMDP

STATES = range(1, 32)


def outcomes(state: int, action: float) -> Iterator[Outcome]:
    successor = state % len(STATES) + 1
    scale = len(STATES) * (1 + math.exp(-action))
    jumps = {j: math.exp(-action / j) / scale for j in STATES if j != successor}
    jumps[successor] = 1 - sum(jumps.values())
    stay = erlang(k=2, mean=1 / action)
    cost_rate = math.log((1 + state) * action) + math.sqrt(state) / (2 * action)
    for next_state, probability in jumps.items():
        yield Outcome(next_state, probability, duration=stay, cost_rate=cost_rate)


def actor_example() -> SMDP:
    """The SMDP of Tang et al. (2007): 31 states and a continuous action."""
    return SMDP.from_function(outcomes, actions=Interval(0.5, 3.5), start=STATES)
