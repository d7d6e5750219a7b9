"""A user's function, mapping or table, as a policy that acts."""

from bisect import bisect
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
from gymnasium import spaces

from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.model.policies import shares_of
from sojourn.problems.problem import Problem
from sojourn.spaces.description import describe, describe_finite
from sojourn.spaces.masks import allows
from sojourn.spaces.numbering import Numbering


class GivenPolicy:
    """For a state it may give an action, or `{action: probability}` to draw from."""

    def __init__(self, problem: Problem, policy: Any) -> None:
        self.choose: Callable[[Any], Any] = policy
        self.rng = np.random.default_rng(0)
        observations, self.actions = problem.spaces
        finite = describe_finite(self.actions)
        self.finite_actions = Numbering(finite) if finite else None
        self.own = bool(problem.model or problem.unlisted)
        if callable(policy):
            return
        if not hasattr(policy, "items") or not (self.own or describe(observations).is_finite):
            raise InputError(
                "Here the policy must be a run, or a function from observations to actions."
            )
        self.table = {label(state): action for state, action in policy.items()}
        self.numbering = None if self.own else Numbering(describe(observations))
        self.choose = self._look_up

    def _look_up(self, observation: Any) -> Any:
        numbering = self.numbering
        state = label(numbering.digits(numbering.number(observation)) if numbering else observation)
        return self.table.get(state)

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self.rng = np.random.default_rng(seed)

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        action = self.choose(observation)
        if hasattr(action, "items") and not isinstance(self.actions, spaces.Dict):
            action = self._draw(dict(action.items()))
        if self.own:  # the model checks it
            return action
        mask = (info or {}).get("action_mask")
        with suppress(TypeError, ValueError, OverflowError):
            chosen = self._as_member(action)
            finite = self.finite_actions
            if chosen in self.actions and (
                mask is None or not finite or allows(mask, finite, chosen)
            ):
                return chosen
        raise InputError(
            f"The policy's action for state {observation!r} is {action!r}, "
            f"which {self.actions} or the mask rules out."
        )

    def _as_member(self, action: Any) -> Any:
        """In the space's own shape and type. A table gives text."""
        space = self.actions
        if space.shape is None or (space.shape == () and type(action) is int):
            return action
        numbers = np.array(
            action.strip("[]()").split(",") if isinstance(action, str) else action, float
        )
        if not isinstance(space, spaces.Box) and (numbers % 1 != 0).any():
            raise ValueError("not whole")
        return numbers.astype(space.dtype).reshape(space.shape)[()]

    def _draw(self, chances: Mapping[Any, Any]) -> Any:
        shares = shares_of(chances, "The policy, for one state,")
        place = bisect(list(accumulate(shares.values())), self.rng.random())
        return list(shares)[min(place, len(shares) - 1)]
