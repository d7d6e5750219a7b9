"""Gymnasium environments by id, including those of packages that must first register them."""

import importlib
import re
from functools import partial
from typing import Any

import gymnasium as gym

from sojourn.core.errors import InputError
from sojourn.core.extras import require
from sojourn.environments.atari import Atari
from sojourn.problems.problem import EnvMaker


def env_maker(env_id: str, hint: str = "") -> EnvMaker:
    if re.match(r"ALE/|\w+NoFrameskip-v", env_id):
        require("atari", env_id)
        importlib.import_module("ale_py")
    try:
        with _make(env_id) as env:
            spec = env.spec
    except (gym.error.Error, ModuleNotFoundError, ValueError) as error:
        raise InputError(
            f"{env_id!r} is not a built-in problem, a file or a Gymnasium id that can be made."
            f"{hint or f' Gymnasium says: {error}'} `sojourn list` shows the built-in ones."
        ) from None
    if spec and str(spec.entry_point).startswith("ale_py."):
        return Atari(
            *(
                spec.kwargs[key]
                for key in ("game", "repeat_action_probability", "full_action_space")
            )
        )
    return partial(_make, env_id)


def _make(env_id: str) -> gym.Env[Any, Any]:
    if env_id.startswith("sojourn/"):
        importlib.import_module("sojourn.gym")
    elif env_id.startswith(("MiniGrid-", "BabyAI-")):
        importlib.import_module("minigrid")
    elif env_id.startswith("MinAtar/") and "MinAtar/Breakout-v1" not in gym.registry:
        importlib.import_module("minatar.gym").register_envs()
    return gym.make(env_id)
