"""The criss-cross network, where no priority rule is optimal: actions that depend on the state.

Classes 1 and 3 arrive at station A at rate 0.6 each. It serves one of them at rate 2, and may switch
at any time. Class 1 then joins station B, of rate 1, as class 2. Each job costs 1 per unit time.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sojourn.model.outcome import Event
from sojourn.model.smdp import SMDP

PLACES = 35
Jobs = tuple[int, int, int]


class Classes(NamedTuple):
    class_1: int
    class_2: int
    class_3: int


def actions(state: Jobs) -> list[str]:
    one, two, three = state
    return ["class 1"] * (one > 0 and two < PLACES) + ["class 3"] * (three > 0) or ["idle"]


def events(state: Jobs, action: str) -> Iterator[Event]:
    one, two, three = state
    yield Event((min(one + 1, PLACES), two, three), 0.6, cost_rate=one + two + three)
    yield Event((one, two, min(three + 1, PLACES)), 0.6)
    if two:
        yield Event((one, two - 1, three), 1.0)
    if action == "class 1":
        yield Event((one - 1, two + 1, three), 2.0)
    if action == "class 3":
        yield Event((one, two, three - 1), 2.0)


def criss_cross() -> SMDP:
    return SMDP.from_function(events, actions=actions, start=[Classes(0, 0, 0)])
