"""A model written as a function of a state and an action."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.core.errors import InputError
from sojourn.model.actions import Actions, Box
from sojourn.model.array_function import ArrayFunction
from sojourn.model.choices import Choices
from sojourn.model.outcome import ONE_KIND, Event, Outcome, OutcomeFunction

if TYPE_CHECKING:
    from sojourn.environments.model_env import ModelEnv
    from sojourn.model.smdp import SMDP

ActionsGiven = Actions | Choices | Callable[[Any], Actions]


class Dynamics:
    """A model whose states are too many to list, from the arguments of `SMDP.from_function`.

    Args:
        outcomes: A function of a state and an action that returns or yields `Outcome`s or `Event`s.
        actions: A list, an `Interval` or a `Box`, or a function of the state that gives one; or `Choices`.
        start: A list of the states where the process may begin.
        features: Turns a state into numbers for a network. By default a state is those numbers.
        vectorized: Whether all these functions take arrays, with a row for each of many states.
    """

    def __init__(
        self,
        outcomes: OutcomeFunction,
        *,
        actions: ActionsGiven,
        start: Iterable[Hashable],
        features: Callable[[Any], object] | None = None,
        vectorized: bool = False,
    ) -> None:
        if isinstance(start, str | tuple) or not isinstance(start, Iterable):
            raise InputError(f"start must be a list of states. For one, write start=[{start!r}].")
        self.start = list(dict.fromkeys(map(_as_state, start)))
        if not self.start:
            raise InputError("start must name at least one state.")
        self._outcomes, self._actions, self.features = outcomes, actions, features
        self.choices = actions if isinstance(actions, Choices) else None
        self.arrays = ArrayFunction(outcomes, actions, self.start) if vectorized else None
        """The function as it is called on many states at once, if it can be."""

    def listed(self, max_states: int | None = None) -> "SMDP":
        """The model with every state that the start states can reach.

        Args:
            max_states: The model is refused if it has more states than this. By default that is
                2,000,000, or 16,000,000 for a function on arrays.
        """
        from sojourn.model.listing import list_states

        return list_states(self, max_states)

    def to_env(self) -> "ModelEnv":
        """A Gymnasium environment that samples this model."""
        from sojourn.environments.model_env import ModelEnv

        return ModelEnv(self)

    def actions(self, state: Hashable) -> Actions:
        """The actions of a state: an empty list if it is terminal."""
        if isinstance(self._actions, Choices):
            return self._actions.combinations(self.masks([state])[0])
        actions = self._actions(state) if callable(self._actions) else self._actions
        if isinstance(actions, Box):
            return actions
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise InputError(
                f"The actions of state {state!r} are {actions!r}. Give a list, an Interval or a Box."
            )
        return list(dict.fromkeys(actions))

    def masks(self, states: Sequence[Hashable]) -> Bools:
        """For each state, which options of its `Choices` are allowed."""
        if self.arrays:
            return self.arrays.masks(self.arrays.states.encode(states))
        assert self.choices
        return np.array([self.choices.mask(state) for state in states])

    def outcomes(self, state: Hashable, action: Hashable) -> list[Any]:
        """What the function gives for this pair, checked to be all `Outcome`s or all `Event`s."""
        if self.arrays:
            return self.arrays.outcomes(state, action)
        given = self._outcomes(state, action)
        listed = list(given) if isinstance(given, Iterable) else [given]
        if set(map(type, listed)) not in ({Outcome}, {Event}):
            raise InputError(
                f"State {state!r}, action {action!r}: the function gave {listed!r:.200}. {ONE_KIND}"
            )
        return listed


def _as_state(given: object) -> Hashable:
    """A row of an array, or a list, stands for the tuple of its numbers."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    return tuple(given) if isinstance(given, list) else given
