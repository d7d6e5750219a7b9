"""Gymnasium environments by id."""

from functools import partial
from typing import Any

import gymnasium as gym

from sojourn.envs.problem import EnvMaker
from sojourn.errors import InputError


def env_maker(env_id: str, hint: str = "") -> EnvMaker:
    try:
        _make(env_id).close()
    except (gym.error.Error, ModuleNotFoundError, ValueError) as error:
        raise InputError(
            f"{env_id!r} is not a built-in problem, a file or a Gymnasium id that can be made."
            f"{hint or f' Gymnasium says: {error}'} `sojourn list` shows the built-in ones."
        ) from None
    return partial(_make, env_id)


def _make(env_id: str) -> gym.Env[Any, Any]:
    return gym.make(f"sojourn.gym:{env_id}" if env_id.startswith("sojourn/") else env_id)
