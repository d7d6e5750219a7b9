"""A model, map or environment together with its criterion: what an agent is trained on."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np

from sojourn.core.criterion import Criterion, Objective, Terms
from sojourn.core.errors import InputError, SojournError
from sojourn.environments.copies import Copies
from sojourn.environments.grid_env import GridEnv
from sojourn.environments.model_env import ModelEnv
from sojourn.model.dynamics import Dynamics
from sojourn.model.grid import Cell, Grid
from sojourn.model.outline import outline
from sojourn.model.smdp import SMDP
from sojourn.spaces.masks import random_action

EPISODIC_FACTOR = 0.99
_PROBE_STEPS = 5000
_PROBE_STEPS_WITH_A_TIME_LIMIT = 20_000
_LONGEST_HOLD = 50
_STEPS_TO_SHOW_A_DURATION = 20

EnvMaker = Callable[[], gym.Env[Any, Any]]


class EpisodeEnded(InputError):
    """The environment was taken to run for ever, and has ended. Pose it again as episodic."""


@dataclass(frozen=True, eq=False)
class Problem:
    criterion: Criterion
    episodic: bool
    """Whether it is judged by episodes, or by one long run."""
    make_env: EnvMaker
    model: SMDP | None = None
    grid: Grid | None = None
    goal: Cell | None = None
    unlisted: Dynamics | None = None
    restarts: bool = False
    """Whether the user asked for an environment's long-run average, across any ends that it has."""

    def check_end(self) -> None:
        """Call whenever an episode terminates."""
        if not (self.episodic or self.restarts):
            raise EpisodeEnded(
                "An episode has ended, but the environment was taken to run for ever, since it "
                "reports durations and random play did not end it. To have it judged by episodes, "
                'set metadata = {"episodic": True} in its class and start again. For the long-run '
                "average across its ends, give a discount rate of 0."
            )

    @property
    def objective(self) -> Objective:
        known = self.model or (self.unlisted and outline(self.unlisted))
        return known.objective if known else "reward"

    @cached_property
    def spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        """Of the observations and the actions."""
        with closing(self.make_env()) as env:
            return env.observation_space, env.action_space


def pose(
    subject: SMDP | Dynamics | Grid | gym.Env[Any, Any] | EnvMaker,
    seed: int,
    discount_rate: float | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    goal: Cell | None = None,
    *,
    ends: bool = False,
) -> Problem:
    """Settle the criterion and, on a map, draw the goal. `ends` says that an environment is known to."""
    seed = check_seed(seed)
    if isinstance(subject, SMDP):
        model, criterion = subject.posed(Terms(discount_rate, discount_factor, terminal))
        return Problem(
            criterion, bool(model.terminal.any()), partial(ModelEnv, model, features=True), model
        )
    if terminal:
        raise InputError("Terminal states are for listed models. Anything else has its own ends.")
    if isinstance(subject, Dynamics):
        ends = outline(subject).ends
        criterion = Terms(discount_rate, discount_factor).criterion(ends=ends)
        return Problem(criterion, ends, partial(ModelEnv, subject), unlisted=subject)
    default = EPISODIC_FACTOR if discount_rate is None and discount_factor is None else None
    if isinstance(subject, Grid):
        goal = goal or subject.draw_goal(seed)
        criterion = Terms(discount_rate, default or discount_factor).criterion(ends=True)
        make_grid_env = partial(GridEnv, subject, goal)
        return Problem(criterion, True, make_grid_env, subject.model(goal), subject, goal)
    make_env = Copies(subject) if isinstance(subject, gym.Env) else subject
    restarts = discount_rate == 0
    episodic = not restarts and (ends or not _seems_endless(make_env))
    factor = default if default and episodic else discount_factor
    criterion = Terms(discount_rate, factor).criterion(ends=episodic)
    return Problem(criterion, episodic, make_env, restarts=restarts)


def check_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed!r}; it must be a whole number from 0 to 2**32 - 1.")
    return int(seed)


def _seems_endless(make_env: EnvMaker) -> bool:
    """Whether this is a simulator: it reports durations, and random play does not end it."""
    with closing(make_env()) as env:
        if isinstance(env, ModelEnv):
            return not env.outline.ends
        try:
            return not env.metadata.get("episodic") and _outlasts_random_play(env)
        except SojournError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The environment failed in random play: {error!r}. It needs reset(seed=, options=) "
                "to return two values, and step(action) five."
            ) from error


def _outlasts_random_play(env: gym.Env[Any, Any]) -> bool:
    """Actions are held for heavy-tailed spells, which reach far goals (Dabney et al., 2021).

    The seed is fixed, so that every run on one environment has the same criterion.
    """
    env.action_space.seed(0)
    rng = np.random.default_rng(0)
    _, info = env.reset(seed=0)
    timed, step, steps, held_until = False, 0, _PROBE_STEPS, 0
    while step < steps:
        if step >= held_until or "action_mask" in info:
            action = random_action(env.action_space, info)
            held_until = step + min(rng.zipf(1.5), _LONGEST_HOLD)
        _, _, terminated, truncated, info = env.step(action)
        timed, step = timed or "duration" in info, step + 1
        if terminated or (not timed and step > _STEPS_TO_SHOW_A_DURATION):
            return False
        if truncated:
            _, info = env.reset()
            steps = _PROBE_STEPS_WITH_A_TIME_LIMIT
    return True
