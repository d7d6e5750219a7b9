"""A policy's worth, from fresh runs of an environment."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import stdtrit

from sojourn.envs.problem import Problem
from sojourn.envs.world import checked_step
from sojourn.errors import InputError

STEPS = 200_000
LONGEST_EPISODE = 30_000
_FEWEST_RUNS = 10
_LONG_RUNS = 20
_WARM_UP = 0.1
_FORGOTTEN = 1e-5


class NeverEnds(InputError):
    """A total was asked for, of a policy that does not reach an end."""


class Policy(Protocol):
    def reset(self, seed: int | None = None) -> None: ...

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any: ...


@dataclass(frozen=True)
class Estimate:
    """A score from simulation, in the problem's own costs or rewards."""

    score: float
    score_error: float
    """The standard error, over independent runs."""
    interval: tuple[float, float]
    """Student's 95% interval."""
    evaluation_episodes: int
    episode_length: float | None
    best_episode: float | None
    measure: str

    def __repr__(self) -> str:
        return "<Estimate: {} {:.6g}, 95% interval {:.6g} to {:.6g}>".format(
            self.measure, self.score, *self.interval
        )


def simulate(
    problem: Problem,
    policy: Policy,
    seed: int,
    steps: int = STEPS,
    *,
    discounted: bool,
    most_runs: float = math.inf,
) -> Estimate:
    """The mean return, `discounted` or raw; or under the average criterion, the return per unit time.

    That is taken over 20 runs, after the first tenth of each.
    """
    fresh = int(np.random.default_rng([seed, 4]).integers(2**31))
    rate = problem.criterion.rate * discounted
    average = not (problem.episodic or rate)
    longest = (
        max(steps // _LONG_RUNS, 10) if average else LONGEST_EPISODE if problem.episodic else 10**7
    )
    runs: list[tuple[float, float, int]] = []
    with problem.make_env() as env:
        while len(runs) < _FEWEST_RUNS or (steps > 0 and len(runs) < most_runs):
            observation, info = env.reset(seed=fresh + len(runs))
            policy.reset(fresh + len(runs))
            total, time, length, weight = 0.0, 0.0, 0, 1.0
            while length < longest and weight > _FORGOTTEN:
                observation, reward, ended, cut, info = env.step(policy.act(observation, info))
                reward, discount, _, _, duration = checked_step(reward, info, rate)
                if not average or length >= _WARM_UP * longest:
                    total = total + weight * reward
                    time = time + duration
                    weight = weight * discount
                length += 1
                if (ended or cut) and problem.episodic:
                    break
                if ended or cut:
                    observation, info = env.reset()
                    policy.reset()
            else:
                if discounted and problem.criterion.name == "total":
                    raise NeverEnds(
                        f"The policy did not end within {longest:,} steps. Give a discount."
                    )
            runs.append((total, time if average else 1.0, length))
            steps -= length
    totals, times, lengths = np.array(runs).T
    if not times.any():
        raise InputError("No time passed in the simulation: every duration was 0.")
    totals *= -1 if problem.objective == "cost" else 1
    score = float(totals.sum() / times.sum())
    error = float((totals - score * times).std(ddof=1) / times.mean() / np.sqrt(len(runs)))
    reach = float(stdtrit(len(runs) - 1, 0.975)) * error
    measure = "{} per unit time" if average else "discounted {}" if rate else "{} per episode"
    mean_length = float(lengths.mean()) if problem.episodic else None
    best = (
        float((min if problem.objective == "cost" else max)(totals)) if problem.episodic else None
    )
    return Estimate(
        score,
        error,
        (score - reach, score + reach),
        len(runs),
        mean_length,
        best,
        measure.format(problem.objective),
    )
