"""One interface to finitely many states, for loops that run compiled on models and in Python on
Gymnasium environments: `begin` and `move` each have a Python body and a numba overload.

Each state-action pair is a row, and a state's rows start at `first_row[state]`. Rewards are maximised.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from sojourn.core.arrays import Bools, Floats, Ints, offsets
from sojourn.core.budget import UNLIMITED
from sojourn.environments.task import STRETCH, Task, checked_step
from sojourn.model.sampling import draw_outcome_inline
from sojourn.model.smdp import SMDP
from sojourn.spaces.description import Info, Observation
from sojourn.spaces.masks import checked_mask
from sojourn.spaces.numbering import Numbering

Move = tuple[int, float, float, float, float, float, bool, bool]
"""Next state, discounted reward, discount φ, discounted time h, plain reward, duration, terminated,
truncated."""


class ModelWorld(NamedTuple):
    first_row: Ints
    allowed: Bools
    limit: int
    """The most steps in an episode."""
    starts: Ints
    terminal: Bools
    first: Ints
    target: Ints
    probability: Floats
    numbers: Floats
    """For each outcome: discounted reward, φ, h, plain reward and duration, as expectations."""

    @staticmethod
    def of(model: SMDP, rate: float, starts: Ints, limit: int) -> "ModelWorld":
        stays = model.rows.outcome_stays()
        (phi, time), (_, duration) = map(stays.durations.discount, (rate, 0.0))
        numbers = -stays.amount(phi, time), phi, time, -stays.amount(1.0, duration), duration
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

    def begin(self, chance: float) -> int:
        return _begin_in_model(self, chance)

    def move(self, row: int, chance: float) -> Move:
        return _move_in_model(self, row, chance)

    def close(self) -> None:
        """There is nothing to release."""


def _begin_in_model(world: ModelWorld, chance: float) -> int:
    return world.starts[int(chance * len(world.starts))]


def _move_in_model(world: ModelWorld, row: int, chance: float) -> Move:
    k = draw_outcome_inline(world.probability, world.first[row], world.first[row + 1] - 1, chance)
    state, n = int(np.int64(world.target[k])), world.numbers
    return state, n[k, 0], n[k, 1], n[k, 2], n[k, 3], n[k, 4], world.terminal[state], False


class EnvWorld:
    """A Gymnasium environment with finite spaces. Each `action_mask` is recorded in `allowed`."""

    def __init__(self, task: Task, states: Numbering, actions: Numbering) -> None:
        self.task, self.states, self.actions = task, states, actions
        self.first_row = offsets(np.full(states.count, actions.count))
        self.allowed = np.ones(self.first_row[-1], bool)
        self.limit = UNLIMITED if task.episodic else STRETCH
        self.env = task.make_env()
        self.state: int | None = None
        self.seeded = False
        self.restarted = False
        """Whether the last move ended an episode that the average runs on across."""

    def begin(self, chance: float) -> int:
        if self.state is None:  # otherwise only `limit` was reached, and the process goes on
            seed = None if self.seeded else int(chance * 2**31)
            self.seeded = True
            self.state = self._arrive(*self.env.reset(seed=seed))
        return self.state

    def move(self, row: int, chance: float) -> Move:
        action = self.actions.action(int(row) % self.actions.count)
        observation, reward, terminated, truncated, info = self.env.step(action)
        numbers = checked_step(reward, info, self.task.criterion.rate)
        if terminated:
            self.task.check_end()
        state = self._arrive(observation, info, ended=terminated)
        self.state = None if terminated or truncated else state
        self.restarted = bool(terminated) and self.task.criterion.name == "average"
        if self.restarted:
            state, terminated = self.begin(0), False
        return state, *numbers, bool(terminated), bool(truncated)

    def _arrive(self, observation: Observation, info: Info, ended: bool = False) -> int:
        state = self.states.number(observation)
        if not ended and (mask := info.get("action_mask")) is not None:
            rows = slice(self.first_row[state], self.first_row[state + 1])
            self.allowed[rows] = checked_mask(mask, self.actions.space)
        return state

    def close(self) -> None:
        self.env.close()


World = ModelWorld | EnvWorld


def run_in(world: World, loop: Any, *arguments: Any) -> Any:
    """Run a kernel whose first argument is the world: compiled if it can be, else its Python body."""
    return (loop if isinstance(world, ModelWorld) else loop.py_func)(world, *arguments)


def begin(world: World, chance: float) -> int:
    """The first state of an episode, given a uniform random number."""
    return world.begin(chance)


def move(world: World, row: int, chance: float) -> Move:
    """Take an action, given a uniform random number."""
    return world.move(row, chance)


overload(begin, strict=False)(lambda world, chance: _begin_in_model)
overload(move, strict=False, inline="always")(lambda world, row, chance: _move_in_model)
