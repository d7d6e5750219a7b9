"""Maps: `#` is a wall, `.` or a space is floor, `S` a start and `G` a possible goal.

A move succeeds with probability 2/3. Otherwise the agent slips to a uniformly drawn free neighbour
(Bacon, Harb and Precup, 2017). Reaching the goal pays 1 and ends the episode.
"""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from scipy import ndimage

from sojourn.core.arrays import offsets
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError
from sojourn.model.durations import Durations
from sojourn.model.rows import Rows, Stays
from sojourn.model.smdp import SMDP
from sojourn.sheets.text import read_text

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
SLIP = 1 / 3
MAX_CELLS = 1_000_000

Cell = tuple[int, int]


@dataclass(frozen=True)
class Grid:
    """A map. Its states are the floor cells, as (row, column) counted from 0.

    Attributes:
        lines: The map's rows, of equal length and made of `#`, `.`, `S` and `G`.
        source: What messages call the map, such as its file's name.
    """

    lines: tuple[str, ...]
    source: str = "The map"

    @classmethod
    def read(cls, path: str | PathLike[str], encoding: str | None = None) -> Self:
        """Read a map from a text file.

        Args:
            path: The file.
            encoding: For a file that is neither Unicode nor Windows-1252.
        """
        return cls.parse(read_text(Path(path), 10 * MAX_CELLS, encoding), str(path))

    @classmethod
    def parse(cls, text: str, source: str = "The map") -> Self:
        """Make a map from its text.

        Args:
            text: A line for each row: `#` is a wall, `.` or a space floor, `S` a start and `G` a goal.
            source: What messages call the map.
        """
        # Blanks at the end of a line, or before every line, are layout and not floor.
        numbered = [
            (n, line.rstrip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()
        ]
        indent = min((len(line) - len(line.lstrip()) for _, line in numbered), default=0)
        width = max((len(line) - indent for _, line in numbered), default=0)
        if len(numbered) * width > MAX_CELLS:
            raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells.")
        for number, line in numbered:
            if strange := set(line[indent:]) - set("#. SGsg"):
                column = min(line.index(mark, indent) for mark in strange)
                raise InputError(
                    f"{source}, line {number}, column {column + 1}: {line[column]!r} is not part "
                    "of a map. Use # for a wall, . for floor, S for a start and G for a goal."
                )
            if len(line) - indent < width:
                raise InputError(
                    f"{source}, line {number} has {len(line) - indent} cells, and the longest has "
                    f"{width}. Fill it out with # or ."
                )
        grid = cls(tuple(line[indent:].upper().replace(" ", ".") for _, line in numbered), source)
        if len(grid.cells("SG.")) < 2:
            raise InputError(f"{source} needs at least two floor cells.")
        return grid

    def cells(self, marks: str) -> list[Cell]:
        """The cells of some kinds, row by row.

        Args:
            marks: The characters to look for, such as `"SG"`.
        """
        return [
            (row, column)
            for row, line in enumerate(self.lines)
            for column, mark in enumerate(line)
            if mark in marks
        ]

    @property
    def time_limit(self) -> int:
        """Long enough for a random walk to have a fair chance of finding the goal."""
        return max(1000, 10 * len(self.cells("SG.")) // 1000 * 1000)

    def draw_goal(self, seed: int) -> Cell:
        """One of the G cells, at random.

        Args:
            seed: The same seed gives the same goal.
        """
        if not (goals := self.cells("G")):
            raise InputError(f"{self.source} has no goal. Mark at least one floor cell with G.")
        reachable = set(self.floor())
        for row, column in goals:
            if (row, column) not in reachable:
                raise InputError(
                    f"{self.source}: the goal at row {row}, column {column} (counted from 0) "
                    "cannot be reached from the start. Open a way to it."
                )
        return goals[np.random.default_rng(seed).integers(len(goals))]

    def floor(self) -> list[Cell]:
        """The floor that the starts can reach; without starts, the floor that the first goal can."""
        area, _ = ndimage.label(np.array([[mark != "#" for mark in line] for line in self.lines]))
        first, *others = self.cells("S") or self.cells("G")[:1] or self.cells(".")[:1]
        if any(area[cell] != area[first] for cell in others):
            raise InputError(f"{self.source}: its starts cannot reach one another. Open a way.")
        return [(row, column) for row, column in np.argwhere(area == area[first]).tolist()]

    def model(self, goal: Cell | None) -> SMDP:
        """The map as an SMDP. Without an S, an episode starts anywhere.

        Args:
            goal: The cell that pays 1 and ends the episode, or None for no goal.
        """
        cells = self.floor()
        if len(cells) < 2 or (goal is not None and goal not in cells):
            raise InputError(f"{self.source}: the start cannot reach {goal or 'any other cell'}.")
        index = np.full((len(self.lines) + 2, len(self.lines[0]) + 2), -1, np.int32)
        rows, columns = np.array(cells).T + 1
        index[rows, columns] = here = np.arange(len(cells), dtype=np.int32)
        neighbours = np.stack(
            [index[rows + down, columns + right] for down, right in MOVES.values()], 1
        )
        free = neighbours >= 0
        slips = SLIP * free / free.sum(axis=1, keepdims=True)
        probability = slips[:, None, :] + (1 - SLIP) * np.eye(len(MOVES))
        target = np.tile(np.where(free, neighbours, here[:, None]), len(MOVES)).ravel()

        goal_index = -1 if goal is None else cells.index(goal)
        zeros = np.broadcast_to(0.0, len(target))
        stays = Stays(Durations.fixed(zeros + 1), -1.0 * (target == goal_index), zeros, zeros)
        n_rows = len(cells) * len(MOVES)
        table = Rows(offsets(np.full(n_rows, len(MOVES))), target, probability.ravel(), stays)
        starts = [index[row + 1, column + 1] for row, column in self.cells("S")] or here
        model = SMDP(
            cells,
            offsets(np.full(len(cells), len(MOVES))),
            list(MOVES),
            np.tile(np.arange(len(MOVES)), len(cells)),
            table.checked(str),
            "reward",
            terminal=np.zeros(len(cells), bool),
            start=tuple(map(int, starts)),
            source=self.source,
        )
        return model if goal is None else model.posed(Terms(terminal=[goal]))[0]


def counting_steps(model: SMDP) -> SMDP:
    """The same moves, at a cost of 1 each."""
    ones, zeros = np.ones(len(model.rows)), np.zeros(len(model.rows))
    rows = replace(model.rows, stays=Stays(Durations.fixed(ones), ones, zeros, zeros))
    return replace(model, rows=rows, objective="cost")
