"""One episode of a trained policy, as a table or as pictures."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.core.storage import replacing
from sojourn.environments.grid_env import GridEnv
from sojourn.environments.task import checked_step
from sojourn.model.grid import Cell
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.sheets.writer import write_csv
from sojourn.training.folder import TRACE

MOST_FRAMES = 500
_MOST_NUMBERS_IN_A_CELL = 100

Frame = tuple[np.ndarray, int]
"""An image, and the option that acts next."""


def trace(problem: Problem, policy: Policy, seed: int, steps: int) -> pd.DataFrame:
    """See `Run.trace`."""
    table = pd.DataFrame(_steps(problem, policy, seed, steps))
    if policy.has_options:
        return table.astype({"ending_chance": float})
    return table.drop(columns=["option", "started", "ending_chance"])


def _steps(problem: Problem, policy: Policy, seed: int, steps: int) -> Iterator[dict[str, object]]:
    sign = -1 if problem.objective == "cost" else 1
    with closing(problem.env_for(policy)) as env:
        observation, info = env.reset(seed=seed)
        policy.reset(_own_seed(seed))
        for step in range(steps):
            action = policy.act(observation, info)
            state, named = problem.in_own_terms(env, observation, action)
            observation, reward, terminated, truncated, info = env.step(action)
            *_, amount, duration = checked_step(reward, info, 0.0)
            yield {
                "step": step,
                "state": state,
                "option": policy.option,
                "started": policy.option_is_new,
                "action": named,
                problem.objective: sign * amount + 0.0,
                "duration": duration,
                "ending_chance": None if terminated else policy.ending_chance(observation),
                "terminated": bool(terminated),
            }
            if terminated or truncated:
                return


def write_trace(table: pd.DataFrame, folder: Path) -> Path:
    """As a CSV file, in which an image is only described."""

    def cell(value: object) -> object:
        if isinstance(value, dict):
            return " ".join(f"{key}={label(cell(part))}" for key, part in value.items())
        if isinstance(value, tuple):
            return tuple(map(cell, value))
        if not isinstance(value, np.ndarray):
            return value
        if value.size > _MOST_NUMBERS_IN_A_CELL:
            return "×".join(map(str, value.shape)) + " numbers"
        return tuple(value.ravel())

    cells = {name: table[name].map(cell) for name in ("state", "action")}
    with replacing(folder / TRACE) as partial:
        write_csv(table.assign(**cells), partial)
    return folder / TRACE


def film(problem: Problem, policy: Policy, seed: int) -> tuple[list[Frame], list[Cell]]:
    """The frames of an episode, and on a map the agent's cell in each."""
    if problem.kind == "model":
        raise InputError(
            "A model has no picture. A GIF needs a map, or an environment that renders."
        )
    frames: list[Frame] = []
    cells: list[Cell] = []
    with closing(problem.make_env()) as env:
        env.unwrapped.render_mode = "rgb_array"
        (observation, info), over = env.reset(seed=seed), False
        policy.reset(_own_seed(seed))
        while len(frames) < MOST_FRAMES:
            action = None if over else policy.act(observation, info)
            frames.append((problem.picture(env, observation), policy.option))
            if isinstance(env, GridEnv):
                cells.append(env.cells[observation])
            if over:
                break
            observation, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated
    return frames, cells


def _own_seed(seed: int) -> int:
    """With the environment's seed, the policy's draws would repeat those of the outcomes."""
    return int(np.random.default_rng([seed, 4]).integers(2**31))
