"""A model written as a function of a state and an action."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from sojourn.core.errors import InputError
from sojourn.model.actions import Actions, Box

if TYPE_CHECKING:
    from sojourn.environments.model_env import ModelEnv
    from sojourn.model.smdp import SMDP

MAX_STATES = 2_000_000


@dataclass(slots=True)
class Outcome:
    """One way that a decision can turn out. Give costs or rewards, not both."""

    next_state: Hashable
    probability: float = 1.0
    _: KW_ONLY
    duration: Any = 1.0
    """A time, a law such as `sojourn.weibull(...)`, or a `scipy.stats` distribution."""
    cost: float = 0.0
    cost_rate: float = 0.0
    end_cost: float = 0.0
    reward: float = 0.0
    reward_rate: float = 0.0
    end_reward: float = 0.0


@dataclass(slots=True)
class Event:
    """One of several exponential events that compete to happen first.

    `cost` is paid when it happens. `cost_rate` is what the state costs per unit time until any
    of them does: state it on one event, or the same on all.
    """

    next_state: Hashable
    rate: float
    _: KW_ONLY
    cost: float = 0.0
    cost_rate: float = 0.0
    reward: float = 0.0
    reward_rate: float = 0.0


class Dynamics:
    """A model whose states are too many to list, from the arguments of `SMDP.from_function`.

    `features` turns a state into numbers for a network. By default a state is those numbers.
    """

    def __init__(
        self,
        outcomes: Callable[[Any, Any], Any],
        *,
        actions: Actions | Callable[[Any], Actions],
        start: Iterable[Hashable],
        features: Callable[[Any], Any] | None = None,
    ) -> None:
        if isinstance(start, str | tuple) or not isinstance(start, Iterable):
            raise InputError(f"start must be a list of states. For one, write start=[{start!r}].")
        self.start = list(dict.fromkeys(start))
        if not self.start:
            raise InputError("start must name at least one state.")
        self._outcomes, self._actions, self.features = outcomes, actions, features

    def listed(self, max_states: int = MAX_STATES) -> "SMDP":
        """The model with every state that the start states can reach."""
        from sojourn.model.listing import list_states

        return list_states(self, max_states)

    def to_env(self) -> "ModelEnv":
        """A Gymnasium environment that samples this model."""
        from sojourn.environments.model_env import ModelEnv

        return ModelEnv(self)

    def actions(self, state: Hashable) -> Actions:
        """What can be done in a state. Nothing, if it is terminal."""
        actions = self._actions(state) if callable(self._actions) else self._actions
        if isinstance(actions, Box):
            return actions
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise InputError(
                f"The actions of state {state!r} are {actions!r}. Give a list, an Interval or a Box."
            )
        return list(dict.fromkeys(actions))

    def outcomes(self, state: Hashable, action: Hashable) -> list[Any]:
        """All `Outcome`s or all `Event`s."""
        given = self._outcomes(state, action)
        listed = list(given) if isinstance(given, Iterable) else [given]
        if set(map(type, listed)) not in ({Outcome}, {Event}):
            raise InputError(
                f"State {state!r}, action {action!r}: the function gave {listed!r:.200}. "
                "It must give at least one sojourn.Outcome, or at least one sojourn.Event, not both."
            )
        return listed
