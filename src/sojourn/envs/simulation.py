"""A policy's worth in fresh episodes of an environment."""

from typing import Any, Protocol

import numpy as np

from sojourn.envs.problem import Problem
from sojourn.envs.world import checked_step

EPISODES = 100
LONGEST_EPISODE = 30_000
_ENOUGH_STEPS = 100_000
_FEWEST_EPISODES = 10


class Policy(Protocol):
    def reset(self, seed: int | None = None) -> None: ...

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any: ...


def simulate(
    problem: Problem, policy: Policy, seed: int, enough: int = _ENOUGH_STEPS
) -> dict[str, float]:
    """The mean raw return and length, or for a process without end the reward per unit time."""
    fresh = int(np.random.default_rng([seed, 4]).integers(2**31))
    episodes: list[tuple[float, int, float]] = []
    with problem.env() as env:
        steps = 0
        while len(episodes) < _FEWEST_EPISODES or (
            steps < min(enough, _ENOUGH_STEPS)
            and (len(episodes) < EPISODES or not problem.episodic)
        ):
            observation, info = env.reset(seed=fresh + len(episodes))
            policy.reset(fresh + len(episodes))
            total, length, time, over = 0.0, 0, 0.0, False
            while not over and length < (
                LONGEST_EPISODE if problem.episodic else _ENOUGH_STEPS // 10
            ):
                observation, reward, terminated, truncated, info = env.step(
                    policy.act(observation, info)
                )
                reward, duration = checked_step(reward, info)
                total, length, time, over = (
                    total + reward,
                    length + 1,
                    time + duration,
                    terminated or truncated,
                )
            episodes.append((total, length, time))
            steps += length
    totals, lengths, times = np.array(episodes).T
    weights = np.ones(len(totals)) if problem.episodic else times
    score = totals.sum() / weights.sum()
    error = (totals - score * weights).std(ddof=1) / weights.mean() / np.sqrt(len(totals))
    result = {"score": score, "score_error": error, "evaluation_episodes": len(totals)}
    return result | ({"episode_length": lengths.mean()} if problem.episodic else {})
