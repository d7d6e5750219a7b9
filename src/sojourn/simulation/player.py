"""Running a policy in an environment, and the totals of its runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sojourn.core.activity import pause
from sojourn.core.arrays import Floats
from sojourn.environments.task import Task, checked_step, measured_step
from sojourn.policies.policy import Policy
from sojourn.spaces.description import Env

STEPS = 200_000
"""A simulation's default length. Fewer steps are not trusted to show that a reward never varies."""
_STEPS_BETWEEN_PAUSES = 500
LIFT_THE_LIMIT = (
    'Lift the limit, or to score whole episodes set metadata = {"episodic": True} in its class.'
)


class Runs(NamedTuple):
    """Independent runs. The score is the sum of their rewards over the sum of their weights."""

    rewards: Floats
    weights: Floats
    lengths: Floats
    unsettled: str | None
    """Why the score is not steady, and the remedy."""
    tail: float = 0.0
    """An allowance for what discounted runs would still have earned."""
    measures: Sequence[Mapping[str, float]] = ()
    """Of each run, counted as its reward is."""


class Player:
    def __init__(self, task: Task, env: Env, policy: Policy, seed: int, rate: float) -> None:
        self.task, self.env, self.policy, self.rate = task, env, policy, rate
        self.rng = np.random.default_rng([seed, 4])
        self.next_seed = int(self.rng.integers(2**31))
        self.steps = 0
        self.has_ended = False  # whether `advance` has seen any episode terminate

    def start(self) -> None:
        self.observation, self.info = self.env.reset(seed=self.next_seed)
        # With the environment's own seed, the policy's draws would repeat those of the outcomes.
        self.policy.reset(int(self.rng.integers(2**31)))
        self.next_seed += 1
        self.measured, self.weight = defaultdict[str, float](float), 1.0

    def restart(self) -> None:
        """Begin a new episode within the same run."""
        self.observation, self.info = self.env.reset()
        self.policy.reset()

    def step(self) -> tuple[float, float, float, bool, bool]:
        """Returns the reward (discounted to the step's start), discount, duration, terminated, truncated."""
        action = self.policy.act(self.observation, self.info)
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        discounted_reward, discount, _, _, duration = checked_step(reward, self.info, self.rate)
        if "measures" in self.info:
            for name, amount in measured_step(self.info, duration, self.rate).items():
                self.measured[name] += self.weight * amount
        self.weight *= discount
        if terminated:
            self.task.check_end()
        self.steps += 1
        if self.steps % _STEPS_BETWEEN_PAUSES == 0:
            pause(f"Scoring the policy: {self.steps:,} steps")
        return discounted_reward, discount, duration, terminated, truncated

    def advance(self, steps: int) -> tuple[float, float, bool]:
        """Take these steps of a long run. Returns reward, time, and whether a time limit cut them."""
        reward = time = 0.0
        for _ in range(steps):
            earned, _, duration, terminated, truncated = self.step()
            reward, time = reward + earned, time + duration
            self.has_ended = self.has_ended or terminated
            if terminated or (truncated and self.has_ended):  # an average across episodes
                self.restart()
            elif truncated:
                return reward, time, True
        return reward, time, False
