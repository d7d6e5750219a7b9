"""What every problem can do. The base class knows only an environment, so it must simulate."""

import math
from collections.abc import Hashable
from contextlib import closing
from copy import deepcopy
from functools import cached_property
from typing import ClassVar, Literal

import gymnasium as gym
import numpy as np

from sojourn.core.errors import InputError
from sojourn.core.randomness import undisturbed
from sojourn.core.storage import Checkpoint
from sojourn.environments.copies import Copies
from sojourn.environments.model_env import Layout, ModelEnv
from sojourn.environments.task import EnvMaker, Task
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE
from sojourn.experience.batch import Batch, EnvBatch
from sojourn.experience.world import EnvWorld, World
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import Cell, Grid
from sojourn.model.lookahead import Lookahead
from sojourn.model.rooms import Rooms
from sojourn.model.smdp import SMDP
from sojourn.policies.index import SpaceIndex, TableIndex
from sojourn.policies.policy import Policy
from sojourn.problems.score import Score
from sojourn.results.estimate import Estimate
from sojourn.simulation.episodes import NeverEnds
from sojourn.simulation.estimate import simulate
from sojourn.simulation.player import STEPS
from sojourn.spaces.description import Action, Env, Observation, describe

_MOST_EPISODES = 100


class Problem(Task):
    """What an agent is trained on: an environment, a criterion, and all else that is known of it.

    `sojourn.pose` makes one from a model, a map or an environment, as `train` does.

    Args:
        make_env: Returns a new Gymnasium environment at each call.
        criterion: How its rewards are added up.
        episodic: Whether it is judged by episodes, or by one long run.
        objective: Whether scores are shown as rewards, or negated as costs.
        restarts: Whether the long-run average was asked for, across any ends that it has.
    """

    kind: ClassVar[Literal["environment", "map", "model"]] = "environment"
    model: SMDP | None = None
    """The listed model behind a model or a map."""
    grid: Grid | None = None
    goal: Cell | None = None
    rooms: Rooms | None = None
    """A map that was given arguments, with its goals drawn."""
    discounts_returns = False
    """Whether `evaluate` discounts an episode's rewards, or gives their plain sum."""
    clips_rewards = False
    """Whether networks learn from the sign of each reward, by default."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The further packages on whose versions a result depends."""

    def evaluate(
        self,
        policy: Policy,
        seed: int = 0,
        steps: int | None = None,
        tolerance: float = TOLERANCE,
    ) -> Solution | Estimate:
        """What a policy is worth: exactly if that is possible, and else by simulation.

        Args:
            policy: The policy to price.
            seed: Seeds a simulation.
            steps: Simulate for at least this many steps, even if an exact answer is possible.
            tolerance: The largest error of an exact answer, relative to it.
        """
        # A Solution has one action for each state, and a policy with options has not.
        exact = None if steps or policy.has_options else self._exactly(policy, tolerance)
        if exact is not None:
            return exact
        acting, make_env = self.stage(policy)
        return simulate(
            self, acting, make_env, seed, steps or STEPS, discounted=self.discounts_returns
        )

    def optimum(self, tolerance: float = TOLERANCE) -> Solution | None:
        """The best policy, if there is a listed model to solve."""
        return None

    def _exactly(self, policy: Policy, tolerance: float) -> Solution | None:
        return None

    def stage(self, policy: Policy) -> tuple[Policy, EnvMaker]:
        """The policy in the form that acts here, and the environment that it understands."""
        return policy.in_environment(self), self.make_env

    def env_for(self, policy: Policy) -> Env:
        """An environment in which a policy that was trained here acts."""
        return self.make_env() if self.own_model is None else policy.env_of(self.own_model)

    def in_own_terms(
        self, env: Env, observation: Observation, action: Action
    ) -> tuple[Observation, Action]:
        """The state and the action as the problem's author names them."""
        if isinstance(env, ModelEnv):
            return env.state, env.named(env.choices(env.state), action)
        return deepcopy((observation, action))  # an environment may write into its own arrays

    @undisturbed()
    def separate_envs(self) -> None:
        """So that evaluation cannot disturb the learner's episode, as it would with `lambda: env`."""
        first, second = self.make_env(), self.make_env()
        if first.unwrapped is second.unwrapped:
            self.make_env = Copies(first)
        else:
            first.close()
            second.close()

    # A problem that changes as an agent is trained on it.

    @property
    def changes_after(self) -> int | None:
        """The steps of training after which it changes."""
        return self.rooms.goal_moves_after if self.rooms else None

    def reach(self, steps: int) -> None:
        """Become the problem in force after so many steps. Until this is called, it is the final one."""

    # What training reports.

    def score(self, policy: Policy, seed: int = 0, trained_steps: int = STEPS) -> Score:
        """As `evaluate`, but a simulation takes at most a few times `trained_steps`."""
        by_episodes = self.episodic and self.kind != "model"
        steps = min(trained_steps // 5 if by_episodes else trained_steps, STEPS)
        try:
            estimate = simulate(
                self,
                *self.stage(policy),
                seed,
                steps,
                discounted=not by_episodes,
                most_steps=steps if by_episodes else 4 * trained_steps,
                most_runs=_MOST_EPISODES if by_episodes else math.inf,
            )
        except NeverEnds:
            return Score(None)
        actions = policy.actions_by_label()
        return Score(
            estimate.score, estimate.episode_length, estimate, actions, estimate.measures.copy
        )

    def best_score(self) -> Score:
        return Score(None)

    @cached_property
    def layout(self) -> Layout | None:
        """What the observations and actions stand for, if the environment is a model's."""
        with closing(self.make_env()) as env:
            return env.unwrapped.layout() if isinstance(env.unwrapped, ModelEnv) else None

    # How learners take steps.

    @property
    def is_finite(self) -> bool:
        """Whether a table can hold its states and actions."""
        return all(describe(space).is_finite for space in self.spaces)

    def table_index(self) -> TableIndex:
        return SpaceIndex.of(*self.spaces)

    def world(self) -> World:
        """For tabular learners, in the numbers of `table_index`."""
        index = SpaceIndex.of(*self.spaces)
        return EnvWorld(self, index.states, index.actions)

    def batch(self, count: int, threads: int = 1) -> Batch:
        """For networks: copies of the environment that step together."""
        return EnvBatch(self, count)

    def lookahead(self) -> Lookahead:
        """For a learner that averages over all the outcomes of an action."""
        raise InputError("expectations=true needs a model, not a map or an environment.")

    # What a run's folder records.

    @property
    def own_model(self) -> SMDP | Dynamics | None:
        """The model as the user wrote it. A map or an environment has none."""
        return None

    @property
    def data(self) -> SMDP | None:
        """The model, if it is all data and so can be stored and compared."""
        return None

    @property
    def terminal_states(self) -> list[Hashable]:
        return []

    @property
    def time_unit(self) -> str | None:
        return None

    def protocol(self) -> Checkpoint | None:
        """The settings of the emulator, for an Atari game."""
        return None

    def picture(self, env: Env, observation: Observation) -> np.ndarray:
        """The environment as it stands, in pixels."""
        try:
            pixels = np.asarray(env.unwrapped.render())
        except (gym.error.DependencyNotInstalled, ImportError, NotImplementedError) as error:
            raise InputError(f"The environment cannot render. {error}") from None
        if pixels.ndim != 3:
            raise InputError("The environment does not render as an rgb_array.")
        return (pixels * 255 if pixels.dtype.kind == "f" else pixels).astype(np.uint8)
