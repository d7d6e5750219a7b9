"""A model written as a function of a state and an action."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Protocol, SupportsFloat

from sojourn.core.errors import InputError
from sojourn.model.actions import Actions, Box
from sojourn.model.durations import Law

if TYPE_CHECKING:
    from sojourn.environments.model_env import ModelEnv
    from sojourn.model.smdp import SMDP

MAX_STATES = 2_000_000


class Distribution(Protocol):
    """A `scipy.stats` distribution. Its old and new kinds have no base class in common."""

    def support(self) -> object: ...


Duration = SupportsFloat | Law | Distribution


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

    next_state: Hashable
    probability: float = 1.0
    _: KW_ONLY
    duration: Duration = 1.0
    cost: float = 0.0
    cost_rate: float = 0.0
    end_cost: float = 0.0
    reward: float = 0.0
    reward_rate: float = 0.0
    end_reward: float = 0.0
    measures: Mapping[str, float] | None = None
    measure_rates: Mapping[str, float] | None = None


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

    next_state: Hashable
    rate: float
    _: KW_ONLY
    cost: float = 0.0
    cost_rate: float = 0.0
    reward: float = 0.0
    reward_rate: float = 0.0
    measures: Mapping[str, float] | None = None
    measure_rates: Mapping[str, float] | None = None


OutcomeFunction = Callable[[Any, Any], Outcome | Event | Iterable[Outcome | Event]]
"""From a state and an action, which are of the user's own types, to what can follow."""


class Dynamics:
    """A model whose states are too many to list, from the arguments of `SMDP.from_function`.

    Args:
        outcomes: A function of a state and an action that returns or yields `Outcome`s or `Event`s.
        actions: A list, an `Interval` or a `Box`, or a function of the state that gives one.
        start: A list of the states where the process may begin.
        features: Turns a state into numbers for a network. By default a state is those numbers.
    """

    def __init__(
        self,
        outcomes: OutcomeFunction,
        *,
        actions: Actions | Callable[[Any], Actions],
        start: Iterable[Hashable],
        features: Callable[[Any], object] | None = None,
    ) -> None:
        if isinstance(start, str | tuple) or not isinstance(start, Iterable):
            raise InputError(f"start must be a list of states. For one, write start=[{start!r}].")
        self.start = list(dict.fromkeys(start))
        if not self.start:
            raise InputError("start must name at least one state.")
        self._outcomes, self._actions, self.features = outcomes, actions, features

    def listed(self, max_states: int = MAX_STATES) -> "SMDP":
        """The model with every state that the start states can reach.

        Args:
            max_states: The model is refused if it has more states than this.
        """
        from sojourn.model.listing import list_states

        return list_states(self, max_states)

    def to_env(self) -> "ModelEnv":
        """A Gymnasium environment that samples this model."""
        from sojourn.environments.model_env import ModelEnv

        return ModelEnv(self)

    def actions(self, state: Hashable) -> Actions:
        """The actions of a state: an empty list if it is terminal."""
        actions = self._actions(state) if callable(self._actions) else self._actions
        if isinstance(actions, Box):
            return actions
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise InputError(
                f"The actions of state {state!r} are {actions!r}. Give a list, an Interval or a Box."
            )
        return list(dict.fromkeys(actions))

    def outcomes(self, state: Hashable, action: Hashable) -> list[Any]:
        """What the function gives for this pair, checked to be all `Outcome`s or all `Event`s."""
        given = self._outcomes(state, action)
        listed = list(given) if isinstance(given, Iterable) else [given]
        if set(map(type, listed)) not in ({Outcome}, {Event}):
            raise InputError(
                f"State {state!r}, action {action!r}: the function gave {listed!r:.200}. "
                "It must give at least one sojourn.Outcome, or at least one sojourn.Event, not both."
            )
        return listed
