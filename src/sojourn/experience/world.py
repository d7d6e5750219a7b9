"""One interface to finitely many states, for loops that run compiled on models and in Python on
Gymnasium environments: `begin` and `move` each have a Python body and a numba overload.

An action is a row, `first_row[state]` onwards. Rewards are maximised.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from sojourn.core.arrays import Bools, Floats, Ints, offsets
from sojourn.core.budget import UNLIMITED
from sojourn.core.errors import InputError, TrainingError
from sojourn.model.sampling import draw_outcome_inline
from sojourn.problems.problem import Problem
from sojourn.spaces.description import describe
from sojourn.spaces.masks import checked_mask
from sojourn.spaces.numbering import Numbering, finite_actions

MAX_ROWS = 20_000_000
STRETCH = 200
"""The steps that count as an episode where the process never ends."""

Move = tuple[int, float, float, float, float, float, bool, bool]
"""Next state; reward, φ and h at the discount; plain reward and duration; terminated, truncated."""


class ModelWorld(NamedTuple):
    first_row: Ints
    allowed: Bools
    limit: int
    starts: Ints
    terminal: Bools
    first: Ints
    target: Ints
    probability: Floats
    numbers: Floats
    """For each outcome, the five numbers of a Move, as expectations over its duration."""


def model_world(problem: Problem) -> ModelWorld:
    model = problem.model
    assert model is not None
    stays = model.rows.outcome_stays()
    (phi, time), (_, duration) = map(stays.durations.discount, (problem.criterion.rate, 0.0))
    numbers = -stays.amount(phi, time), phi, time, -stays.amount(1.0, duration), duration
    # A model's policy is wanted in every state, so its episodes start anywhere.
    starts = np.array(model.start) if problem.grid else np.flatnonzero(~model.terminal)
    limit = STRETCH * (50 if problem.episodic else 1)
    if problem.grid:
        limit = problem.grid.time_limit if problem.goal else UNLIMITED
    return ModelWorld(
        model.first_row,
        np.ones(len(model.rows), bool),
        limit,
        starts,
        model.terminal,
        model.rows.first,
        model.rows.target,
        model.rows.probability,
        np.stack(numbers, axis=1),
    )


class EnvWorld:
    """A Gymnasium environment with finite spaces. It keeps `allowed` as `action_mask` says."""

    def __init__(self, problem: Problem, agent: str) -> None:
        observations, actions = problem.spaces
        if not describe(observations).is_finite:
            raise InputError(
                f"A table needs finitely many observations, and the environment's are "
                f"{observations}. Use dqn, ppo or the deep option-critic."
            )
        self.states = Numbering(describe(observations))
        self.actions = finite_actions(actions, agent)
        if self.states.count * self.actions.count > MAX_ROWS:
            raise InputError(
                f"{self.states.count:,} observations by {self.actions.count:,} actions pass the "
                f"limit of {MAX_ROWS:,} table rows. Use a deep agent."
            )
        self.first_row = offsets(np.full(self.states.count, self.actions.count))
        self.allowed = np.ones(self.first_row[-1], bool)
        self.limit = UNLIMITED if problem.episodic else STRETCH
        self.env, self.problem = problem.make_env(), problem
        self.state: int | None = None
        self.seeded = False

    def begin(self, chance: float) -> int:
        if self.state is None:  # else only a stretch has ended, and the process goes on
            seed, self.seeded = None if self.seeded else int(chance * 2**31), True
            self.state = self._arrive(*self.env.reset(seed=seed))
        return self.state

    def move(self, row: int) -> Move:
        action = self.actions.action(int(row) % self.actions.count)
        observation, reward, terminated, truncated, info = self.env.step(action)
        numbers = checked_step(reward, info, self.problem.criterion.rate)
        if terminated:
            self.problem.check_end()
        state = self._arrive(observation, info, ended=terminated)
        self.state = None if terminated or truncated else state
        if terminated and self.problem.criterion.name == "average":  # it goes through restarts
            state, terminated = self.begin(0), False
        return state, *numbers, bool(terminated), bool(truncated)

    def _arrive(self, observation: Any, info: dict[str, Any], ended: bool = False) -> int:
        state = self.states.number(observation)
        if not ended and (mask := info.get("action_mask")) is not None:
            rows = slice(self.first_row[state], self.first_row[state + 1])
            self.allowed[rows] = checked_mask(mask, self.actions.space)
        return state


World = ModelWorld | EnvWorld


def checked_step(
    reward: Any, info: dict[str, Any], rate: float
) -> tuple[float, float, float, float, float]:
    """A step's five numbers of a Move.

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
    time = -math.expm1(-rate * duration) / rate
    late = (
        info.get("reward_rate", 0.0) * (duration - time) + info.get("end_reward", 0.0) * rate * time
    )
    return plain - late, math.exp(-rate * duration), time, plain, duration


def world_of(problem: Problem, agent: str) -> World:
    return model_world(problem) if problem.model else EnvWorld(problem, agent)


def run_in(world: World, loop: Any, *arguments: Any) -> Any:
    """Run a kernel whose first argument is the world: compiled if it can be, else its Python body."""
    return (loop if isinstance(world, ModelWorld) else loop.py_func)(world, *arguments)


def close(world: World) -> None:
    if isinstance(world, EnvWorld):
        world.env.close()


def begin(world: Any, chance: float) -> int:
    """The first state of an episode, given a uniform random number."""
    return world.begin(chance)


def move(world: Any, row: int, chance: float) -> Move:
    """Take an action, given a uniform random number."""
    return world.move(row)


@overload(begin)
def _compiled_begin(world: Any, chance: Any) -> Any:
    def begin(world: Any, chance: Any) -> Any:
        return world.starts[int(chance * len(world.starts))]

    return begin


@overload(move, inline="always")
def _compiled_move(world: Any, row: Any, chance: Any) -> Any:
    def move(world: Any, row: Any, chance: Any) -> Any:
        k = draw_outcome_inline(
            world.probability, world.first[row], world.first[row + 1] - 1, chance
        )
        state, n = np.int64(world.target[k]), world.numbers
        return state, n[k, 0], n[k, 1], n[k, 2], n[k, 3], n[k, 4], world.terminal[state], False

    return move
