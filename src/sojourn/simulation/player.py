"""A policy at work in an environment, and what its runs come to."""

from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from sojourn.core.arrays import Floats
from sojourn.experience.world import checked_step
from sojourn.problems.problem import Problem

STEPS = 200_000
"""What a simulation starts with by default. Only this many show that a reward never varies."""
LIFT_THE_LIMIT = (
    'Lift the limit, or to score whole episodes set metadata = {"episodic": True} in its class.'
)
_MOST_BYTES_REMEMBERED, _ENTRY_BYTES = 50_000_000, 300


class Policy(Protocol):
    def reset(self, seed: int | None = None) -> None: ...

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any: ...


class Runs(NamedTuple):
    """Independent runs. The score is the sum of their rewards over the sum of their weights."""

    rewards: Floats
    weights: Floats
    lengths: Floats
    unsettled: str | None
    """Why the score is not steady, and the remedy."""
    tail: float = 0.0
    """An allowance for what discounted runs would still have earned."""


class Player:
    def __init__(
        self, problem: Problem, env: gym.Env[Any, Any], policy: Policy, seed: int, rate: float
    ) -> None:
        self.problem, self.env, self.policy, self.rate = problem, env, policy, rate
        self.rng = np.random.default_rng([seed, 4])
        self.next_seed = int(self.rng.integers(2**31))
        self.steps, self.has_ended = 0, False
        # A network costs ten times a model's step, and a model's states recur.
        network = getattr(policy, "stored", {}).get("own_network") is False
        modelled = (problem.model and not problem.grid) or problem.unlisted
        self.remembers = bool(network and modelled and getattr(policy, "flat", False))
        self.decided: dict[tuple[bytes, bytes], Any] = {}

    def start(self) -> None:
        self.observation, self.info = self.env.reset(seed=self.next_seed)
        # With the environment's own seed, the policy's draws would repeat those of the outcomes.
        self.policy.reset(int(self.rng.integers(2**31)))
        self.next_seed += 1

    def restart(self) -> None:
        """Within a run."""
        self.observation, self.info = self.env.reset()
        self.policy.reset()

    def step(self) -> tuple[float, float, float, bool, bool]:
        """The reward as it is worth at the step's start, discount, duration, terminated, truncated."""
        action = self._recall() if self.remembers else self.policy.act(self.observation, self.info)
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        worth, discount, _, _, duration = checked_step(reward, self.info, self.rate)
        if terminated:
            self.problem.check_end()
        self.steps += 1
        return worth, discount, duration, terminated, truncated

    def _recall(self) -> Any:
        mask = self.info.get("action_mask", ())
        seen = np.asarray(self.observation).tobytes(), np.asarray(mask).tobytes()
        if seen not in self.decided:
            if len(self.decided) * sum(map(len, seen), _ENTRY_BYTES) > _MOST_BYTES_REMEMBERED:
                self.decided.clear()
            self.decided[seen] = self.policy.act(self.observation, self.info)
        return self.decided[seen]

    def advance(self, steps: int) -> tuple[float, float, bool]:
        """The reward and time of so many steps of a long run, or fewer if a time limit then cut it."""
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
