"""Bases for a user's own learner that takes one step at a time.

They run the episodes, keep to the budget and write the metrics. The user's class chooses actions, learns
from each step, and says what it has learnt.
"""

from abc import abstractmethod
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from sojourn.agents.learner import EPISODE_COLUMNS, Learner, Metrics
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.environments.grid_env import GridEnv
from sojourn.environments.model_env import ModelEnv
from sojourn.environments.task import STRETCH, checked_step
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.spaces.description import Action, Info, Observation


class Step(NamedTuple):
    """One transition. Its TD target is `reward + discount * (the value of next_observation)`.

    Under the average criterion, subtract `gain * time` from that.

    Attributes:
        observation: Where it began. For a TableLearner, the state's number.
        action: What was chosen there.
        reward: As it is worth at the step's start. A cost is a negative reward.
        discount: Over the step's duration. It is 0 at a true end, but not at a time limit.
        next_observation: Where it led.
        time: Its duration, discounted if there is a discount.
        over: Whether the episode has ended, truly or at a time limit, as when traces must be cleared.
        info: What the environment gave with `next_observation`, such as its `action_mask`.
    """

    observation: Observation
    action: Action
    reward: float
    discount: float
    next_observation: Observation
    time: float
    over: bool
    info: Info


class OneStepAtATime(Learner):
    """What StepLearner and TableLearner share."""

    def __init__(self, problem: Problem, seed: int, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.rng = np.random.default_rng([seed, 1])
        self.steps = self.episodes = 0
        self._return, self._length, self._time = 0.0, 0, 0.0

    @abstractmethod
    def learn(self, step: Step) -> None:
        """Learn from the step that was just taken."""

    @abstractmethod
    def export(self) -> Checkpoint:
        """Return `super().export()` with your own arrays added."""
        counts = [self.steps, self.episodes, self._return, self._length, self._time]
        return {"_counts": counts, "_rng": self.rng.bit_generator.state}

    @abstractmethod
    def restore(self, saved: Checkpoint) -> None:
        """Call `super().restore(saved)`, and take your own arrays back."""
        self.steps, self.episodes, self._return, self._length, self._time = saved["_counts"]
        self.rng.bit_generator.state = saved["_rng"]

    @property
    def progress(self) -> float:
        return self.budget.share_used(self.steps, self.episodes)

    def advance(self, steps: int) -> Metrics:
        if not self.steps and "_counts" not in (self.export() or {}):
            raise InputError(
                f"{type(self).__name__}.export must add to super().export(), and return that."
            )
        rows, last = [], self.steps + steps
        while self.steps < last and self.progress < 1:
            step, reward, duration = self._take_step()
            self.steps += 1
            self.learn(step)
            self._return, self._time = self._return + reward, self._time + duration
            self._length += 1
            if step.over or (self._length >= STRETCH and not self.problem.episodic):
                self.episodes += 1
                rows.append((self.steps, self.episodes, self._return, self._length, self._time))
                self._forget_episode()
        columns = np.reshape(rows, (-1, len(EPISODE_COLUMNS))).T
        return dict(zip(EPISODE_COLUMNS, columns, strict=True))

    def peek(self) -> Policy:
        """Pauses fall by the clock, so a `policy` that breaks ties at random must not use up numbers."""
        position = self.rng.bit_generator.state
        try:
            return self.policy()
        finally:
            self.rng.bit_generator.state = position

    def _forget_episode(self) -> None:
        self._return, self._length, self._time = 0.0, 0, 0.0

    @abstractmethod
    def _take_step(self) -> tuple[Step, float, float]:
        """The step, with its reward and duration before any discount."""


class StepLearner(OneStepAtATime):
    """A learner in the environment's own observations and actions.

    Define `choose`, `learn`, `policy`, `export` and `restore`.

    Attributes:
        problem: What is being learnt. `problem.spaces` has the observation and action spaces.
        budget: When to stop. `progress` is the share of it that is used.
        rng: Draw from this, so that a seed gives one result, also across a resume.
        steps: Taken so far.
        episodes: Finished so far.
    """

    def __init__(self, problem: Problem, seed: int, budget: Budget) -> None:
        super().__init__(problem, seed, budget)
        self._env, self._seeded = problem.make_env(), False
        self._seen: tuple[Observation, Info] | None = None

    @abstractmethod
    def choose(self, observation: Observation, info: Info) -> Action:
        """The action to take now. `info` has the `action_mask`, if the problem gives one."""

    def _reset(self) -> tuple[Observation, Info]:
        seed = None if self._seeded else int(self.rng.integers(2**31))
        self._seeded = True
        return deepcopy(self._env.reset(seed=seed))

    def _take_step(self) -> tuple[Step, float, float]:
        observation, info = self._seen or self._reset()
        action = self.choose(observation, info)
        arrived, reward, terminated, truncated, info = self._env.step(action)
        arrived = deepcopy(arrived)  # an environment may write into its own arrays
        worth, discount, time, reward, duration = checked_step(
            reward, info, self.problem.criterion.rate
        )
        if terminated:
            self.problem.check_end()
        over = bool(terminated or truncated)
        self._seen = None if over else (arrived, info)
        if terminated and self.problem.criterion.name == "average":  # it goes through restarts
            arrived, info = self._seen = self._reset()
        elif terminated:
            discount = 0.0
        return (
            Step(observation, action, worth, discount, arrived, time, over, info),
            reward,
            duration,
        )

    @abstractmethod
    def export(self) -> Checkpoint:
        """Return `super().export()` with your own arrays added."""
        env = self._env
        saved_env = env.export() if isinstance(env, GridEnv | ModelEnv) and self._seeded else None
        return super().export() | {"_env": saved_env, "_under_way": self._seen is not None}

    @abstractmethod
    def restore(self, saved: Checkpoint) -> None:
        """Call `super().restore(saved)`, and take your own arrays back."""
        super().restore(saved)
        if saved["_env"] and isinstance(self._env, GridEnv | ModelEnv):
            seen, self._seeded = self._env.restore(saved["_env"]), True
            self._seen = seen if saved["_under_way"] else None
        else:  # any other environment's own state is not saved
            self._forget_episode()

    def close(self) -> None:
        self._env.close()
