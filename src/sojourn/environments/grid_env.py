"""A map as a Gymnasium environment."""

from os import PathLike
from typing import Any

import gymnasium as gym
import numpy as np

from sojourn.core.storage import Checkpoint
from sojourn.environments.seeds import python_seed
from sojourn.model.grid import MOVES, Cell, Grid
from sojourn.model.rooms import Goal, Rooms
from sojourn.spaces.description import Info

COLOURS = {"#": (55, 65, 81), "floor": (249, 250, 251), "G": (22, 163, 74), "A": (220, 38, 38)}
PIXELS = 16


def goal_of(grid: Grid, given: Cell | Goal | None, seed: int) -> Goal:
    if isinstance(given, Goal):
        return given
    place = (given[0], given[1]) if given else None
    return Goal(*Rooms(grid.lines, grid.source, goal=place).goals(seed))


class GridEnv(gym.Env[int, int]):
    """Observations index `cells`. Actions are up, down, left and right.

    The goal is `goal`, or else the G cell that `goal_seed` draws, and is the same after every reset.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        map: Grid | str | PathLike[str],
        goal: Cell | Goal | None = None,
        goal_seed: int = 0,
        render_mode: str | None = None,
    ) -> None:
        self.grid = map if isinstance(map, Grid) else Grid.read(map)
        self._goal = goal_of(self.grid, goal, goal_seed)
        self.model = self.grid.model(None)
        self.cells: Any = self.model.states
        self.observation_space: Any = gym.spaces.Discrete(len(self.cells))
        self.action_space: Any = gym.spaces.Discrete(len(MOVES))
        self.render_mode, self.time_limit = render_mode, self.grid.time_limit
        self.state, self.steps, self.arrived = self.model.start[0], 0, False

    @property
    def goal(self) -> Cell:
        return self._goal.cell

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, Info]:
        super().reset(seed=python_seed(seed))
        starts = [state for state in self.model.start if self.cells[state] != self.goal]
        self.state, self.steps = starts[self.np_random.integers(len(starts))], 0
        self.arrived = False
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        if not 0 <= action < len(MOVES):
            raise ValueError(f"The action is {action}; it must be 0, 1, 2 or 3.")
        if self.arrived:
            return self.state, 0.0, True, False, {}
        outcome = self.model.rows.draw(self.model.first_row[self.state] + action, self.np_random)
        self.state, self.steps = int(self.model.rows.target[outcome]), self.steps + 1
        self.arrived = self.cells[self.state] == self.goal
        return self.state, float(self.arrived), self.arrived, self.steps >= self.time_limit, {}

    def export(self) -> Checkpoint:
        return {"place": [self.state, self.steps], "rng": self.np_random.bit_generator.state}

    def restore(self, saved: Checkpoint) -> tuple[int, Info]:
        (self.state, self.steps), self.np_random.bit_generator.state = saved["place"], saved["rng"]
        return self.state, {}

    def render(self) -> Any:
        marks = [["#" if mark == "#" else "." for mark in line] for line in self.grid.lines]
        for (row, column), mark in ((self.goal, "G"), (self.cells[self.state], "A")):
            marks[row][column] = mark
        if self.render_mode != "rgb_array":
            return "\n".join(map("".join, marks)) if self.render_mode else None
        colours = [[COLOURS.get(mark, COLOURS["floor"]) for mark in line] for line in marks]
        return np.array(colours, np.uint8).repeat(PIXELS, 0).repeat(PIXELS, 1)
