"""What every policy can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.environments.model_env import Layout, ModelEnv
from sojourn.environments.task import EnvMaker, Task
from sojourn.model.dynamics import Dynamics
from sojourn.model.following import following
from sojourn.model.lookahead import ArrayLookahead, Lookahead
from sojourn.model.option import Option
from sojourn.model.smdp import SMDP
from sojourn.policies.determinism import decisions_of
from sojourn.policies.library import Library
from sojourn.results.subgoals import Regions
from sojourn.spaces.description import Action, Info, Observation

OWN = "own"
"""The kind of a stored policy whose class is the user's."""
OTHER_MODEL = (
    "The policy was trained on a model with other states or actions, or with them in another "
    "order. Give that model, or the run's policy.csv, which goes by labels."
)


class OnArrays(NamedTuple):
    """Functions of a vectorized model's states, in the form that `ArrayFunction` has inside."""

    act: Callable[[Ints], np.ndarray]
    potentials: Callable[[Ints], Floats] | None = None
    """A guess at the policy's own, in units of reward."""


class Policy(ABC):
    """Chooses actions. Your own needs only `act`, and `export` if a run is to store it."""

    deterministic = False
    """Whether the observation alone fixes the action. On a model, such a policy is priced exactly."""
    option = 0
    """The option that chose the last action, counted from 0."""
    option_is_new = False
    """Whether that option started with the last action."""
    has_options = False

    layout: Layout | None = None
    """Set by training, if the policy was trained in a model's environment."""
    reusable: Sequence[Option] = ()
    """The options that a later run takes from this one, if not its trained ones."""
    library: Library | None = None
    """Likewise for vectors and images."""
    seen_moves: Checkpoint | None = None
    """Where the actions were seen to lead, for a later OC-SQO on finitely many states."""
    regions: Regions | None = None
    """What exploration found before training."""
    find_model: Callable[[], SMDP | Dynamics | None] | None = None
    """Set by a run: fetches the model that it was trained on."""

    @abstractmethod
    def act(self, observation: Observation, info: Info | None = None) -> Action:
        """The action to give to `env.step`. Pass `info` if the environment gives an action mask."""

    def __call__(self, observation: Observation, info: Info | None = None) -> Action:
        return self.act(observation, info)

    def reset(self, seed: int | None = None) -> None:  # noqa: B027
        """Call at the start of each episode. `seed` is for the policy's own random draws."""

    def ending_chance(self, observation: Observation) -> float | None:
        """The chance that the option in force ends on arriving at this observation; None if it has none."""
        return None

    def export(self) -> Checkpoint:
        """The arrays and plain values from which the agent's `restore_policy` makes it again."""
        return {}

    def to_onnx(self, path: str | PathLike[str], *, action_mask: bool | None = None) -> Path:
        """For a network, write an ONNX file, which runs without Sojourn or PyTorch."""
        raise InputError(
            "Only the policy of a built-in network can be written as ONNX. If this one is a table "
            "of actions, it is in the run's policy.csv."
        )

    def __getitem__(self, state: Hashable) -> object:
        """If it was trained on a model, that model's own action in one of its own states."""
        self.reset()
        return self._trained_in.decide(self, state)

    def decide(
        self, states: Iterable[Hashable] | np.ndarray, model: SMDP | Dynamics | None = None
    ) -> np.ndarray:
        """`policy[state]` for many states, as an array. With `Choices` its shape is (batch, choices).

        Args:
            states: A list of the model's states, or an array with a row for each.
            model: The model that it was trained on, if its run was opened without that.
        """
        env, actions = self.env_of(model) if model else self._trained_in, []
        for state in states.tolist() if isinstance(states, np.ndarray) else states:
            self.reset()
            actions.append(env.decide(self, tuple(state) if isinstance(state, list) else state))
        return np.array(actions)

    @cached_property
    def _trained_in(self) -> ModelEnv:
        try:
            model = self.find_model and self.find_model()
        except InputError as error:
            raise InputError(
                "This run was opened without its model. Give that too: policy.decide(states, model)."
            ) from error
        if model is None:
            raise InputError("Only a policy trained on a model has policy[state]. Use policy.act.")
        return self.env_of(model)

    # The rest is what problems ask of a policy. Your own seldom needs to change it.

    def attach(self, **known: object) -> None:
        """Set what training knows of it, even if the user's class is a frozen dataclass."""
        vars(self).update(known)

    def stored(self) -> Checkpoint:
        return {"kind": OWN, "content": self.export()}

    @property
    def needs_listed_states(self) -> bool:
        return False

    def actions_by_label(self) -> dict[Hashable, object] | None:
        """The action in each state, if the policy is a table."""
        return None

    def chain(self, model: SMDP) -> SMDP | None:
        """The model under this policy, with one action in each state; None if it must be simulated."""
        if not self.deterministic:
            return None
        live = np.flatnonzero(~model.terminal).tolist()
        env = self.env_of(model)
        actions = self._actions_in(env, [model.states[i] for i in live])
        return None if actions is None else following(model, dict(zip(live, actions, strict=True)))

    def _actions_in(self, env: ModelEnv, states: list[Hashable]) -> list[object] | None:
        """None if the code turns out to draw its actions after all."""
        decide = partial(env.decide, self)
        actions: list[object] = list(map(decide, states))
        try:
            decisions_of(decide, states)
        except InputError:
            return None
        return actions

    def env_of(self, model: SMDP | Dynamics) -> ModelEnv:
        """The model as an environment whose observations and actions this policy knows."""
        if self.layout is None:
            return ModelEnv(model)
        if isinstance(model, Dynamics):
            model = model.listed() if self.layout.listed else model
        elif not self.layout.listed:
            model = model.dynamics or model
        env = ModelEnv(model, features=self.layout.features)
        if env.layout() != self.layout:
            raise InputError(OTHER_MODEL)
        return env

    def on_model(
        self, model: SMDP | Dynamics, own_env: EnvMaker | None = None
    ) -> tuple["Policy", EnvMaker]:
        """How to simulate it on a model: what acts, and where. A map brings its `own_env`."""
        return self, own_env or partial(self.env_of, model)

    def on_arrays(self, model: Dynamics) -> OnArrays | None:
        """How it acts in many states of a vectorized model at once, if it can."""
        return None

    def on_walkers(
        self, model: SMDP | Dynamics, walkers: Lookahead
    ) -> Callable[[np.ndarray], np.ndarray]:
        """From states to actions, both in the form that the `walkers` have them."""
        if isinstance(walkers, ArrayLookahead) and (acting := self.on_arrays(walkers.dynamics)):
            return lambda states: walkers.from_function(acting.act(states))
        policy, make_env = self.on_model(model)
        decide = partial(cast("ModelEnv", make_env()).decide, policy)
        return lambda states: walkers.coded(states, list(map(decide, walkers.named(states))))

    def in_environment(self, task: Task) -> "Policy":
        """What acts for it where there is no model."""
        return self
