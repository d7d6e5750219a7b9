"""SimPy's environment, with decisions and a ledger. Only this file imports SimPy."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import simpy
from simpy.events import URGENT, EventPriority

from sojourn.core.errors import InputError

MAX_EVENTS = 5_000_000
_COST = None
"""The ledger's key for the cost, beside the names of the measures."""
Value = TypeVar("Value")
Live: TypeAlias = Callable[[], Value] | Value
"""A value, or a function that gives it when it is needed."""


def _current(given: Live[Value]) -> Value:
    return given() if callable(given) else given


class Account(NamedTuple):
    """Of the time between two decisions. Its amounts are worth as much as if the `end` part fell then."""

    duration: float
    cost: float
    end_cost: float
    measures: dict[str, float]
    end_measures: dict[str, float]


class Decision(simpy.Event):
    def __init__(
        self, env: "Clock", state: Live[object], allowed: Live[Collection[Hashable] | None]
    ) -> None:
        super().__init__(env)
        self._state, self._allowed = state, allowed

    def as_it_stands(self) -> tuple[object, Collection[Hashable] | None]:
        """The state, and the actions that are allowed if not all are."""
        return _current(self._state), _current(self._allowed)

    def take(self, action: Hashable) -> None:
        """Its process goes on before any other, so that the next decision sees what this one did."""
        self._ok, self._value = True, action
        self.env.schedule(self, EventPriority(URGENT - 1))


class Clock(simpy.Environment):
    """What a `SimPyModel`'s function is given.

    Attributes:
        rng: A seeded NumPy generator.
        cost_rate: Paid per unit time: a number, or a function that gives it as things stand.
        reward_rate: Earned per unit time, and given likewise.
        measure_rates: The same for each measure, by its name.
    """

    def __init__(self, rng: np.random.Generator, discount_rate: float) -> None:
        super().__init__()
        self._is_reading_rates = False
        self.rng = rng
        self.cost_rate: Live[float] = 0.0
        self.reward_rate: Live[float] = 0.0
        self.measure_rates: dict[str, Live[float]] = {}
        self._discount_rate, self._since = discount_rate, 0.0
        self._waiting: deque[Decision] = deque()
        self._ledger: dict[str | None, list[float]] = defaultdict(lambda: [0.0, 0.0])
        """Each amount since the last decision: plain, and discounted."""

    @property
    def now(self) -> float:
        if self._is_reading_rates:
            raise InputError(
                "A rate's function reads env.now, but a rate holds from one event to the next. Have a "
                "process set the rate each time that it changes, as at the start of a shift."
            )
        return self._now

    def decide(
        self, state: Live[object], allowed: Live[Collection[Hashable] | None] = None
    ) -> Decision:
        """An event to yield, whose value is the action. It takes no time.

        Args:
            state: What the policy sees.
            allowed: The actions that are possible, if not all are. They must depend on the state alone.
        """
        self._waiting.append(decision := Decision(self, state, allowed))
        return decision

    def pay(self, cost: float) -> None:
        self._enter(_COST, cost, 1.0)

    def earn(self, reward: float) -> None:
        self._enter(_COST, -reward, 1.0)

    def count(self, measure: str, amount: float = 1.0) -> None:
        self._enter(measure, amount, 1.0)

    def next_decision(self, until: float) -> Decision | None:
        """Run to it. None if nothing is left to happen before `until`."""
        for _ in range(MAX_EVENTS):
            if (coming := min(self.peek(), until)) == math.inf:
                return None
            if coming > self.now:
                self._accrue(coming - self.now)
            if coming >= until:
                self._now = until
                return None
            self.step()
            if self._waiting:
                if not self._waiting[0].callbacks:
                    raise InputError(
                        "A decision must be yielded, as in: action = yield env.decide(state)"
                    )
                return self._waiting.popleft()
        raise InputError(
            f"The SimPy model ran for {MAX_EVENTS:,} events, to time {self.now:g}, without a decision. "
            "A process must yield env.decide(state). If the decisions come to an end, give until."
        )

    def close_the_ledger(self) -> Account:
        duration, self._since = self.now - self._since, self.now
        faded = -math.expm1(-self._discount_rate * duration) or 1.0
        cost, worth = self._ledger.pop(_COST, (0.0, 0.0))
        account = Account(duration, cost, (cost - worth) / faded, {}, {})
        while self._ledger:
            name, (plain, worth) = self._ledger.popitem()
            account.measures[str(name)], account.end_measures[str(name)] = (
                plain,
                (plain - worth) / faded,
            )
        return account

    def _accrue(self, time: float) -> None:
        lost = self._discount_rate * time
        kept = -math.expm1(-lost) / lost if lost else 1.0
        self._is_reading_rates = True
        self._enter(_COST, (_current(self.cost_rate) - _current(self.reward_rate)) * time, kept)
        for name, rate in self.measure_rates.items():
            self._enter(name, _current(rate) * time, kept)
        self._is_reading_rates = False

    def _enter(self, name: str | None, amount: float, kept: float) -> None:
        entry = self._ledger[name]
        entry[0] += amount
        entry[1] += amount * kept * math.exp(self._discount_rate * (self._since - self._now))
