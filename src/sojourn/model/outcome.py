"""What a model's function gives: the ways in which a decision can turn out."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, SupportsFloat

import numpy as np

from sojourn.model.durations import Law

ONE_KIND = "It must give at least one sojourn.Outcome, or at least one sojourn.Event, not both."


class Distribution(Protocol):
    """A `scipy.stats` distribution. Its old and new kinds have no base class in common."""

    def support(self) -> object: ...


Duration = SupportsFloat | Law | Distribution
Number = float | np.ndarray
"""In a function on arrays, there may be one for each state of the batch."""


@dataclass(slots=True)
class Outcome:
    """One way that a decision can turn out. Give costs or rewards, not both.

    Attributes:
        next_state: The state of the next decision: any hashable value.
        probability: The chance of this outcome. At 0 it is dropped.
        duration: A time, a law such as `sojourn.weibull(...)`, or a `scipy.stats` distribution.
        cost: Paid at the start of the stay.
        cost_rate: Paid per unit time during the stay.
        end_cost: Paid at the end of the stay.
        reward: Earned at the start of the stay.
        reward_rate: Earned per unit time during the stay.
        end_reward: Earned at the end of the stay.
        measures: Other quantities by name, such as `{"failures": 1}`, counted at the start of the stay.
        measure_rates: The same per unit time during the stay, such as `{"down": 1}`.
    """

    next_state: Hashable | np.ndarray
    probability: Number = 1.0
    _: KW_ONLY
    duration: Duration = 1.0
    cost: Number = 0.0
    cost_rate: Number = 0.0
    end_cost: Number = 0.0
    reward: Number = 0.0
    reward_rate: Number = 0.0
    end_reward: Number = 0.0
    measures: Mapping[str, Number] | None = None
    measure_rates: Mapping[str, Number] | None = None


@dataclass(slots=True)
class Event:
    """One of several exponential events that compete to happen first.

    Attributes:
        next_state: The state that this event leads to: any hashable value.
        rate: How often it happens, per unit time.
        cost: Paid when it happens.
        cost_rate: Paid per unit time until any event happens. Give it on one event, or the same on all.
        reward: Earned when it happens. Give costs or rewards, not both.
        reward_rate: Earned per unit time, and given like `cost_rate`.
        measures: Other quantities by name, such as `{"lost": 1}`, counted when it happens.
        measure_rates: The same per unit time, and given like `cost_rate`.
    """

    next_state: Hashable | np.ndarray
    rate: Number
    _: KW_ONLY
    cost: Number = 0.0
    cost_rate: Number = 0.0
    reward: Number = 0.0
    reward_rate: Number = 0.0
    measures: Mapping[str, Number] | None = None
    measure_rates: Mapping[str, Number] | None = None


OutcomeFunction = Callable[[Any, Any], Outcome | Event | Iterable[Outcome | Event]]
"""From a state and an action, which are of the user's own types, to what can follow."""


# The same two as a function of one state gives them, for type checkers.


class _Plain(Protocol):
    next_state: Hashable
    cost: float
    cost_rate: float
    reward: float
    reward_rate: float
    measures: Mapping[str, float] | None
    measure_rates: Mapping[str, float] | None


class PlainOutcome(_Plain, Protocol):
    probability: float
    duration: Duration
    end_cost: float
    end_reward: float


class PlainEvent(_Plain, Protocol):
    rate: float
