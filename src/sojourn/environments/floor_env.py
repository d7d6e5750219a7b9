"""A map as a continuous floor, seen as a position or as a picture.

A move goes 0.8 cells in one of four directions, with uniform noise of up to 0.2 along each axis. It
stops along an axis where it would enter a wall. Entering the goal's cell pays 1 and ends the episode.
The goal is never shown, so a new one has to be searched for.
"""

import math
from os import PathLike
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.environments.grid_env import COLOURS, PIXELS, goal_of
from sojourn.environments.seeds import python_seed
from sojourn.model.grid import MOVES, Cell, Grid
from sojourn.model.rooms import Goal
from sojourn.spaces.description import Info

_STRIDE, _NOISE = 0.8, 0.2
_DIRECTIONS = list(MOVES.values())
_SHORTEST_SIDE, _LONGEST_SIDE = 48, 512
_WALL_GREY = 80


class FloorEnv(gym.Env[np.ndarray, int]):
    """An observation is (x, y), the column and row with their fractions, or with `pixels` a grey image.

    Actions are up, down, left and right. The goal is `goal`, or else the G cell that `goal_seed` draws.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8, "episodic": True}  # noqa: RUF012

    def __init__(
        self,
        map: Grid | str | PathLike[str],
        goal: Cell | Goal | None = None,
        goal_seed: int = 0,
        pixels: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.grid = map if isinstance(map, Grid) else Grid.read(map)
        self.goal, self.pixels = goal_of(self.grid, goal, goal_seed), pixels
        self.floor = set(floor := self.grid.floor())
        self.starts = self.grid.cells("S") or floor
        self.walls = np.array([[mark == "#" for mark in line] for line in self.grid.lines])
        self.time_limit = max(200, 100 * math.ceil(len(floor) / 100))
        self.render_mode, self.row, self.column, self.steps = render_mode, 0.0, 0.0, 0
        self.action_space: Any = gym.spaces.Discrete(len(MOVES))
        if not pixels:
            high = np.array(self.walls.shape[::-1], np.float32)
            self.observation_space = gym.spaces.Box(np.zeros_like(high), high)
            return
        self.scale = max(2, math.ceil(_SHORTEST_SIDE / min(self.walls.shape)))
        if self.scale * max(self.walls.shape) > _LONGEST_SIDE:
            raise InputError(
                f"{self.grid.source} would make a picture past the limit of {_LONGEST_SIDE} pixels "
                "a side. Use form=continuous."
            )
        walls = self.walls.repeat(self.scale, 0).repeat(self.scale, 1)
        self.background = (_WALL_GREY * walls).astype(np.uint8)
        self.observation_space = gym.spaces.Box(0, 255, walls.shape, np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=python_seed(seed))
        row, column = self.starts[self.np_random.integers(len(self.starts))]
        self.row, self.column, self.steps = row + 0.5, column + 0.5, 0
        return self._observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, Info]:
        if not 0 <= action < len(MOVES):
            raise ValueError(f"The action is {action}; it must be 0, 1, 2 or 3.")
        down, right = _DIRECTIONS[action]
        noise = self.np_random.uniform(-_NOISE, _NOISE, 2).tolist()
        row, column = self.row + _STRIDE * down + noise[0], self.column + _STRIDE * right + noise[1]
        if _cell(row, self.column) in self.floor:
            self.row = row
        if _cell(self.row, column) in self.floor:
            self.column = column
        self.steps += 1
        arrived = _cell(self.row, self.column) == self.goal.cell
        return self._observation(), float(arrived), arrived, self.steps >= self.time_limit, {}

    def _observation(self) -> np.ndarray:
        if not self.pixels:
            return np.array([self.column, self.row], np.float32)
        height, width = self.background.shape
        agent = np.outer(self._covered(self.row, height), self._covered(self.column, width))
        return np.maximum(self.background, (255 * agent).astype(np.uint8))

    def _covered(self, middle: float, pixels: int) -> np.ndarray:
        """How much of each pixel the agent covers along one axis. It is as wide as a cell."""
        distance = abs(np.arange(pixels) + 0.5 - middle * self.scale)
        return np.clip((self.scale + 1) / 2 - distance, 0, 1)

    def export(self) -> Checkpoint:
        place = [self.row, self.column, self.steps]
        return {"place": place, "rng": self.np_random.bit_generator.state}

    def restore(self, saved: Checkpoint) -> tuple[np.ndarray, Info]:
        self.row, self.column, self.steps = saved["place"]
        self.np_random.bit_generator.state = saved["rng"]
        return self._observation(), {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        colours = np.where(self.walls[..., None], COLOURS["#"], COLOURS["floor"]).astype(np.uint8)
        colours[self.goal.cell] = COLOURS["G"]
        image = Image.fromarray(colours.repeat(PIXELS, 0).repeat(PIXELS, 1))
        x, y, radius = self.column * PIXELS, self.row * PIXELS, 0.4 * PIXELS
        ImageDraw.Draw(image).ellipse(
            (x - radius, y - radius, x + radius, y + radius), COLOURS["A"]
        )
        return np.array(image)


def _cell(row: float, column: float) -> Cell:
    return math.floor(row), math.floor(column)
