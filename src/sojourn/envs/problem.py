"""A model, map or environment together with its criterion: what an agent is trained on."""

import copy
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np

from sojourn.criterion import Criterion
from sojourn.envs.grid import Cell, Grid
from sojourn.envs.grid_env import GridEnv
from sojourn.envs.model_env import ModelEnv
from sojourn.errors import InputError, SojournError
from sojourn.model.dynamics import Dynamics
from sojourn.model.outline import outline
from sojourn.model.smdp import SMDP, Objective

EPISODIC_FACTOR = 0.99
_PROBE_STEPS = 1000
_STEPS_TO_SHOW_A_DURATION = 20

EnvMaker = Callable[[], gym.Env[Any, Any]]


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
) -> Problem:
    """Settle the criterion and, on a map, draw the goal."""
    check_seed(seed)
    if isinstance(subject, SMDP):
        model, criterion = subject.posed(discount_rate, discount_factor, terminal)
        return Problem(
            criterion, bool(model.terminal.any()), partial(ModelEnv, model, features=True), model
        )
    if terminal:
        raise InputError("Terminal states are for listed models. Anything else has its own ends.")
    if isinstance(subject, Dynamics):
        ends = outline(subject).ends
        criterion = Criterion.choose(discount_rate, discount_factor, ends=ends)
        return Problem(criterion, ends, partial(ModelEnv, subject), unlisted=subject)
    default = EPISODIC_FACTOR if discount_rate is None and discount_factor is None else None
    if isinstance(subject, Grid):
        goal = goal or subject.draw_goal(seed)
        criterion = Criterion.choose(discount_rate, default or discount_factor, ends=True)
        make_grid_env = partial(GridEnv, subject, goal)
        return Problem(criterion, True, make_grid_env, subject.model(goal), subject, goal)
    make_env = partial(_copy_of, subject) if isinstance(subject, gym.Env) else subject
    episodic = discount_rate != 0 and not _runs_for_ever(make_env, seed)
    factor = default if default and episodic else discount_factor
    criterion = Criterion.choose(discount_rate, factor, ends=episodic)
    return Problem(criterion, episodic, make_env)


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed!r}; it must be a whole number from 0 to 2**32 - 1.")


def _copy_of(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    try:
        return copy.deepcopy(env)
    except TypeError as error:
        raise InputError(
            f"The environment cannot be copied ({error}). Pass a function that makes it."
        ) from None


def _runs_for_ever(make_env: EnvMaker, seed: int) -> bool:
    """Whether this is a simulator: it reports durations, and random play does not end it."""
    with make_env() as env:
        env.action_space.seed(seed)
        timed = False
        try:
            _, info = env.reset(seed=seed)
            for step in range(_PROBE_STEPS):
                _, _, terminated, truncated, info = env.step(random_action(env.action_space, info))
                timed = timed or "duration" in info
                if terminated or (not timed and step == _STEPS_TO_SHOW_A_DURATION):
                    return False
                if truncated:
                    _, info = env.reset()
        except SojournError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The environment failed in random play: {error!r}. It needs reset(seed=, options=) "
                "to return two values, and step(action) five."
            ) from error
    return True


def random_action(space: gym.Space[Any], info: dict[str, Any]) -> Any:
    if "action_mask" in info and isinstance(space, gym.spaces.Discrete):
        return space.sample(np.asarray(info["action_mask"], bool).astype(np.int8))
    return space.sample()
