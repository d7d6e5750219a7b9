"""An environment, and how its steps are valued. Simulation and learning both start from this."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import Any, SupportsFloat

import gymnasium as gym

from sojourn.core.criterion import Criterion, Objective
from sojourn.core.errors import InputError, TrainingError
from sojourn.spaces.description import Env, Info

EnvMaker = Callable[[], Env]

ONLY_RATE = "holds_at_discount_rate"
"""In `info`, where a step's `end_reward` was worked out for one rate."""
STRETCH = 200
"""The steps that count as an episode in the metrics, where the process never ends."""


class EpisodeEnded(InputError):
    """The environment was taken to run for ever, and has ended. Pose it again as episodic."""


class Task:
    """The part of a Problem that a player or a learner needs. Problem explains the arguments."""

    def __init__(
        self,
        make_env: EnvMaker,
        criterion: Criterion,
        *,
        episodic: bool,
        objective: Objective = "reward",
        restarts: bool = False,
    ) -> None:
        self.make_env, self.criterion, self.episodic = make_env, criterion, episodic
        self.objective, self.restarts = objective, restarts

    @cached_property
    def spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        """The observation space and the action space."""
        with closing(self.make_env()) as env:
            return env.observation_space, env.action_space

    def check_end(self) -> None:
        """Call whenever an episode terminates."""
        if not (self.episodic or self.restarts):
            raise EpisodeEnded(
                "An episode has ended, but the environment was taken to run for ever, since it "
                "reports durations and random play did not end it. To have it judged by episodes, "
                'set metadata = {"episodic": True} in its class and start again. For the long-run '
                "average across its ends, give a discount rate of 0."
            )


def checked_step(
    reward: SupportsFloat, info: Info, rate: float
) -> tuple[float, float, float, float, float]:
    """A step's discounted reward, discount φ, discounted time h, plain reward and duration.

    The reward counts as paid at the start, but for the parts that `info` says came during the step,
    as `reward_rate`, or at its end, as `end_reward`.
    """
    try:
        plain, duration = float(reward), float(info.get("duration", 1.0))
    except (TypeError, ValueError) as error:
        raise TrainingError(
            f"The environment's reward and duration must be numbers: {error}"
        ) from None
    if not math.isfinite(plain):
        raise TrainingError(f"The environment gave the reward {plain}.")
    if not 0 <= duration < math.inf:
        raise TrainingError(f"The environment gave the duration {duration}.")
    if not rate:
        return plain, 1.0, duration, plain, duration
    if not math.isclose(info.get(ONLY_RATE, rate), rate):
        raise InputError(
            f"The environment was not made for the discount rate {rate:g}. Give the SimPyModel itself."
        )
    time = -math.expm1(-rate * duration) / rate
    late = _lost_by_waiting(
        info.get("reward_rate", 0.0), info.get("end_reward", 0.0), duration, rate
    )
    return plain - late, math.exp(-rate * duration), time, plain, duration


def measured_step(info: Info, duration: float, rate: float) -> dict[str, float]:
    """A step's `measures`, discounted as its reward is, by their `measure_rates` and `end_measures`."""
    try:
        measures = {name: float(amount) for name, amount in info["measures"].items()}
    except (AttributeError, TypeError, ValueError):
        return {}  # the key is the environment's own, and means something else
    if rate:
        rates, ends = info.get("measure_rates", {}), info.get("end_measures", {})
        for name in measures:
            measures[name] -= _lost_by_waiting(
                rates.get(name, 0.0), ends.get(name, 0.0), duration, rate
            )
    return measures


def _lost_by_waiting(running: float, at_the_end: float, duration: float, rate: float) -> float:
    time = -math.expm1(-rate * duration) / rate
    return running * (duration - time) + at_the_end * rate * time
