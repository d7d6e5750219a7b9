"""A user's function, mapping or table. It speaks of a model's own states and actions, by name."""

from abc import abstractmethod
from bisect import bisect
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate
from os import PathLike
from typing import Any

import numpy as np
from gymnasium import spaces

from sojourn.core.arrays import Ints
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.core.reading import Reading
from sojourn.environments.model_env import OwnTerms
from sojourn.environments.task import EnvMaker, Task
from sojourn.model.actions import Timed
from sojourn.model.array_function import ArrayFunction
from sojourn.model.array_states import given_arrays
from sojourn.model.dynamics import Dynamics
from sojourn.model.following import following, shares_of
from sojourn.model.smdp import SMDP
from sojourn.policies.determinism import as_shares, decisions_of, decisions_on_arrays
from sojourn.policies.policy import OnArrays, Policy
from sojourn.policies.sheet import read_actions
from sojourn.spaces.description import Action, Info, Observation, describe, describe_finite
from sojourn.spaces.masks import allows
from sojourn.spaces.numbering import Numbering

Chooser = Callable[[Observation], Action]


class Rule(Policy):
    """For a state it gives an action, or `{action: probability}` to draw from."""

    source = "The policy"

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)

    @abstractmethod
    def choose(self, state: Hashable) -> Action: ...

    @abstractmethod
    def by_index(self, model: SMDP) -> Mapping[int, object]:
        """What it gives for each of the model's states."""

    def chooser(self, task: Task) -> Chooser:
        """`choose`, for an environment's observations."""
        return self.choose

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        return self.drawn(self.choose(observation))

    def drawn(self, action: Action) -> Action:
        if isinstance(action, Timed):
            raise Timed.needs_a_horizon(self.source)
        if not isinstance(chances := as_shares(action), dict):
            return action
        shares = shares_of(chances, "The policy, for one state,")
        place = bisect(list(accumulate(shares.values())), self._rng.random())
        return list(shares)[min(place, len(shares) - 1)]

    def chain(self, model: SMDP) -> SMDP:
        return following(model, self.by_index(model), self.source)

    def on_model(
        self, model: SMDP | Dynamics, own_env: EnvMaker | None = None
    ) -> tuple[Policy, EnvMaker]:
        return self, partial(OwnTerms, model)

    def in_environment(self, task: Task) -> Policy:
        return _InEnvironment(self, task)


class FunctionRule(Rule):
    """On a vectorized model, the function takes an array of states, as the model's own does."""

    def __init__(self, function: Chooser) -> None:
        super().__init__()
        self.function = function

    def choose(self, state: Hashable) -> Action:
        return self.function(state)

    def by_index(self, model: SMDP) -> Mapping[int, object]:
        live = np.flatnonzero(~model.terminal).tolist()
        if arrays := _arrays_of(model):
            states = arrays.states.encode(model.states)[live]
            actions = arrays.decode(decisions_on_arrays(partial(self._coded, arrays), states))
            return dict(zip(live, actions, strict=True))
        return dict(
            zip(live, decisions_of(self.function, [model.states[i] for i in live]), strict=True)
        )

    def _coded(self, arrays: ArrayFunction, states: Ints) -> np.ndarray:
        with given_arrays("the policy", shown := arrays.states.shown(states)):
            given = self.function(shown)
        return arrays.encode(given, states)

    def on_arrays(self, model: Dynamics) -> OnArrays | None:
        return OnArrays(partial(self._coded, model.arrays)) if model.arrays else None

    def on_model(
        self, model: SMDP | Dynamics, own_env: EnvMaker | None = None
    ) -> tuple[Policy, EnvMaker]:
        if not (arrays := _arrays_of(model)):
            return super().on_model(model, own_env)

        def of_one(state: Hashable) -> Hashable:
            return arrays.decode(self._coded(arrays, arrays.states.encode([state])))[0]

        return FunctionRule(of_one), partial(OwnTerms, model)


def _arrays_of(model: SMDP | Dynamics) -> ArrayFunction | None:
    dynamics = model.dynamics if isinstance(model, SMDP) else model
    return dynamics.arrays if dynamics else None


class MappingRule(Rule):
    def __init__(self, actions: Mapping[Any, object]) -> None:
        super().__init__()
        self.actions = actions

    @cached_property
    def _by_label(self) -> dict[str, object]:
        return {label(state): action for state, action in self.actions.items()}

    def choose(self, state: Hashable) -> Action:
        return self._by_label.get(label(state))

    def by_index(self, model: SMDP) -> Mapping[int, object]:
        return {model.find(state): as_shares(action) for state, action in self.actions.items()}

    def on_arrays(self, model: Dynamics) -> OnArrays | None:
        if not (arrays := model.arrays):
            return None
        env, checked = OwnTerms(model), dict[tuple[Hashable, str], np.ndarray]()

        def row_in(state: Hashable) -> np.ndarray:
            action = self.act(state)
            if (key := (state, str(action))) not in checked:
                checked[key] = arrays.row_of(env.named_in(state, env.choices(state), action))
            return checked[key]

        return OnArrays(lambda states: np.array(list(map(row_in, arrays.states.decode(states)))))

    def chooser(self, task: Task) -> Chooser:
        if not (observations := describe(task.spaces[0])).is_finite:
            raise InputError(NEEDS_A_FUNCTION)
        states = Numbering(observations)
        return lambda observation: self.choose(states.digits(states.number(observation)))


class FileRule(MappingRule):
    """A table with `state` and `action` columns. With a model at hand, errors name their row."""

    def __init__(self, path: str | PathLike[str], reading: Reading) -> None:
        super().__init__({})
        self.source, self.reading = str(path), reading

    @cached_property
    def _by_label(self) -> dict[str, object]:
        return dict(read_actions(self.source, str, self.reading))

    def by_index(self, model: SMDP) -> Mapping[int, object]:
        intervals = {i for i, box in model.boxes.items() if len(box.low) == 1}
        ends = set(np.flatnonzero(model.terminal).tolist())
        return read_actions(self.source, model.find, self.reading, intervals, ends)


NEEDS_A_FUNCTION = "Here the policy must be a run, or a function from observations to actions."


class _InEnvironment(Policy):
    """A rule whose actions are converted to the action space's type, and checked."""

    def __init__(self, rule: Rule, task: Task) -> None:
        self.rule, self.choose, self.space = rule, rule.chooser(task), task.spaces[1]
        finite = describe_finite(self.space)
        self.numbering = Numbering(finite) if finite else None

    def reset(self, seed: int | None = None) -> None:
        self.rule.reset(seed)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        action = self.choose(observation)
        if not isinstance(self.space, spaces.Dict):  # whose actions are dicts themselves
            action = self.rule.drawn(action)
        mask = (info or {}).get("action_mask")
        with suppress(TypeError, ValueError, OverflowError):
            chosen = self._as_member(action)
            if chosen in self.space and (
                mask is None or not self.numbering or allows(mask, self.numbering, chosen)
            ):
                return chosen
        raise InputError(
            f"The policy's action for state {observation!r} is {action!r}, "
            f"which {self.space} or the mask rules out."
        )

    def _as_member(self, action: Action) -> Action:
        """In the space's own shape and type. A table gives text."""
        space = self.space
        if space.shape is None or (space.shape == () and type(action) is int):
            return action
        numbers = np.array(
            action.strip("[]()").split(",") if isinstance(action, str) else action, float
        )
        if not isinstance(space, spaces.Box) and (numbers % 1 != 0).any():
            raise ValueError("not whole")
        return numbers.astype(space.dtype).reshape(space.shape)[()]
