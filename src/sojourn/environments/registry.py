"""Gymnasium environments by id, including those of packages that must first register them."""

import importlib
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium as gym

from sojourn.core.errors import InputError
from sojourn.core.extras import require
from sojourn.environments.atari import Atari
from sojourn.environments.task import EnvMaker
from sojourn.spaces.description import Env

_ATARI_ARGUMENTS = "repeat_action_probability", "full_action_space"


def env_maker(env_id: str, arguments: Mapping[str, object], hint: str = "") -> EnvMaker:
    if re.match(r"ALE/|\w+NoFrameskip-v", env_id, re.IGNORECASE):
        require("atari", env_id)
        importlib.import_module("ale_py")
    try:
        with _make(env_id, arguments) as env:
            spec = env.spec
    except (TypeError, LookupError, ValueError) as error:
        if not arguments:
            raise _unknown(env_id, hint, error) from None
        raise InputError(f"{env_id} cannot be made with these arguments: {error!r}") from None
    except (gym.error.Error, ModuleNotFoundError) as error:
        raise _unknown(env_id, hint, error) from None
    if spec and str(spec.entry_point).startswith("ale_py."):
        if fixed := arguments.keys() - _ATARI_ARGUMENTS:
            raise InputError(
                f"The Atari protocol fixes {min(fixed)}. It takes: {', '.join(_ATARI_ARGUMENTS)}."
            )
        return Atari(spec.kwargs["game"], *(spec.kwargs[key] for key in _ATARI_ARGUMENTS))
    return partial(_make, env_id, dict(arguments))


def _unknown(env_id: str, hint: str, error: Exception) -> InputError:
    return InputError(
        f"{env_id!r} is not a built-in problem, a file or a Gymnasium id that can be made."
        f"{hint or f' Gymnasium says: {error}'} `sojourn list` shows the built-in ones."
    )


def _make(env_id: str, arguments: Mapping[str, Any]) -> Env:
    if env_id.startswith("sojourn/"):
        env_id = f"sojourn.gym:{env_id}"
    elif env_id.startswith(("MiniGrid-", "BabyAI-")):
        importlib.import_module("minigrid")
    elif env_id.startswith("MinAtar/") and "MinAtar/Breakout-v1" not in gym.registry:
        importlib.import_module("minatar.gym").register_envs()
    return gym.make(env_id, **arguments)
