"""Admission to two stations in a row: states that are pairs, and two choices in one action.

Jobs arrive at rate 1, and a refused one costs 200. Each station has a server of rate 0.7, and a
third can help at either. Waiting costs 1 per unit time at the first, and 1.5 at the second. The measure
`lost` counts the refused jobs.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sojourn.model.outcome import Event
from sojourn.model.smdp import SMDP

SPEED = 0.7
_LOST = {"lost": 1.0}


class Queues(NamedTuple):
    queue_1: int
    queue_2: int


def tandem(places: int = 40, refusal_cost: float = 200.0) -> SMDP:
    def actions(state: tuple[int, int]) -> list[tuple[str, str]]:
        gates = ("admit", "refuse") if state[0] < places else ("refuse",)
        return [(gate, helped) for gate in gates for helped in ("first", "second")]

    def events(state: tuple[int, int], action: tuple[str, str]) -> Iterator[Event]:
        (first, second), (gate, helped) = state, action
        waiting = first + 1.5 * second
        if gate == "admit":
            yield Event((first + 1, second), 1.0, cost_rate=waiting)
        else:
            yield Event(state, 1.0, cost=refusal_cost, cost_rate=waiting, measures=_LOST)
        if first and second < places:
            yield Event((first - 1, second + 1), SPEED * (1 + (helped == "first")))
        if second:
            yield Event((first, second - 1), SPEED * (1 + (helped == "second")))

    return SMDP.from_function(events, actions=actions, start=[Queues(0, 0)])
