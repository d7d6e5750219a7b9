"""Local minimisation over intervals and boxes of actions, by line searches.

A dip is a local minimum, a height is a value of the objective, and a side is a coordinate of a box.

All states are searched together, because a call to the model costs far less per row in a batch.
A line is minimised by Chandrupatla's method, and a box by Powell's conjugate directions, with
Nelder and Mead's simplex where those stall on a crease, along which the objective has a kink.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.optimize import minimize
from scipy.optimize.elementwise import find_minimum

from sojourn.core.arrays import Floats, Ints
from sojourn.model.smdp import SMDP

DIPS = 4  # the most local minima to follow up from one scan or line
_CYCLES = 50
_PRECISION = 1e-6  # of a start's spacing

Objective = Callable[[Ints, list[Hashable]], Floats]


class Start(NamedTuple):
    """A point in a state's box, from which to search or at which a search ended."""

    state: int
    point: Floats
    height: float
    spacing: Floats
    """How far one line search may move along each side."""


def minimise_actions(
    model: SMDP, among: Iterable[int], at_scan: Floats, objective: Objective
) -> tuple[list[int], list[Hashable]]:
    """Local minimisers of `objective(states, actions)`, whose value at each row is `at_scan`."""
    found = descend(model, dips_of_scan(model, among, at_scan), objective)
    return [f.state for f in found], [model.boxes[f.state].action(f.point) for f in found]


def dips_of_scan(model: SMDP, among: Iterable[int], at_scan: Floats) -> list[Start]:
    starts = []
    for state in among:
        box, first = model.boxes[state], model.first_row[state]
        heights = at_scan[first : model.first_row[state + 1]].reshape(box.scan_shape)
        dips = np.flatnonzero(heights <= ndimage.minimum_filter(heights, 3, mode="nearest"))
        spacing = (box.high - box.low) / np.maximum(np.array(box.scan_shape) - 1, 1)
        for row in first + dips[np.argsort(heights.flat[dips], kind="stable")[:DIPS]]:
            point = np.array(model.action_of(row), float, ndmin=1)
            starts.append(Start(state, point, at_scan[row], spacing))
    return starts


def descend(model: SMDP, starts: list[Start], objective: Objective) -> list[Start]:
    """Each start, moved to a local minimum."""
    by_dimension: dict[int, list[Start]] = defaultdict(list)
    for start in starts:
        by_dimension[len(start.point)].append(start)
    found: list[Start] = []
    for alike in by_dimension.values():
        search = _Search(model, alike, objective)
        search.run()
        found += map(Start, search.states.tolist(), search.points, search.heights, search.spacing)
    return found


class _Search:
    def __init__(self, model: SMDP, starts: list[Start], objective: Objective) -> None:
        self.objective = objective
        columns = map(np.array, zip(*starts, strict=True))
        self.states, self.points, self.heights, self.spacing = columns
        self.boxes = [model.boxes[state] for state in self.states]
        self.low = np.array([box.low for box in self.boxes])
        self.high = np.array([box.high for box in self.boxes])

    def actions(self, which: Ints, points: Floats) -> list[Hashable]:
        return [self.boxes[k].action(point) for k, point in zip(which, points, strict=True)]

    def run(self) -> None:
        count, dimensions = self.points.shape
        active = np.arange(count)
        drifts: list[Floats] = []
        axes = [self.spacing * axis for axis in np.eye(dimensions)]
        for _ in range(_CYCLES):
            before = self.points.copy()
            for direction in axes + drifts[1 - dimensions :]:
                self._line_search(active, direction)
            moved = self.points - before
            cells = (np.abs(moved) / np.where(self.spacing, self.spacing, 1)).max(axis=1)
            active = np.flatnonzero(cells > 10 * _PRECISION)
            if dimensions == 1:
                return
            if not len(active):
                break
            drifts.append(moved / np.maximum(cells, _PRECISION)[:, None])
            self._line_search(active, drifts[-1])
        for k in np.union1d(active, self._on_creases(axes)):
            self._simplex(k)

    def _heights(self, which: Ints, points: Floats) -> Floats:
        return self.objective(self.states[which], self.actions(which, points))

    def _on_creases(self, axes: list[Floats]) -> Ints:
        """The points at which the objective bends in proportion to the step, not to its square."""
        every, creased = np.arange(len(self.points)), np.zeros(len(self.points), bool)
        for axis in axes:
            wide, narrow = (
                self._heights(every, self.points + step * axis)
                + self._heights(every, self.points - step * axis)
                - 2 * self.heights
                for step in (1e-2, 1e-3)
            )
            inside = (self.low <= self.points - axis / 100) & (
                self.points + axis / 100 <= self.high
            )
            creased |= inside.all(axis=1) & (wide > 0) & (narrow > wide / 50)
        return every[creased]

    def _simplex(self, k: int) -> None:
        """Nelder and Mead's method, which can follow a crease that no line search leaves."""
        for size in (0.5, -0.05, 0.005):
            corners = self.points[k] + size * np.vstack(
                [0 * self.spacing[k], np.diag(self.spacing[k])]
            )
            found = minimize(
                lambda point: self._heights(np.array([k]), point[None])[0],
                self.points[k],
                method="Nelder-Mead",
                options={
                    "initial_simplex": corners,
                    "xatol": 1e-9 * self.spacing[k].max(),
                    "fatol": np.inf,
                },
            )
            if not found.fun < self.heights[k]:
                return
            self.points[k], self.heights[k] = np.clip(found.x, self.low[k], self.high[k]), found.fun

    def _line_search(self, which: Ints, direction: Floats) -> None:
        """Move each point to the lowest place within one `direction` either way."""

        def height(step: Floats, k: Ints) -> Floats:
            return self._heights(k, self.points[k] + step[:, None] * direction[k])

        with np.errstate(divide="ignore", invalid="ignore"):
            walls = (np.stack([self.low, self.high]) - self.points) / direction
        walls[:, direction == 0] = [[-1], [1]]
        back = np.maximum(walls.min(axis=0).max(axis=1), -1)[which]
        ahead = np.minimum(walls.max(axis=0).min(axis=1), 1)[which]
        # A probe just inside each end tells a minimum at the end from one close to it.
        inset = _PRECISION * (ahead - back)
        steps = np.stack([0 * back, back, ahead, back + inset, ahead - inset])
        probed = height(steps[1:].ravel(), np.tile(which, 4)).reshape(4, -1)
        heights = np.vstack([self.heights[which], probed])
        lowest = heights.argmin(axis=0), np.arange(len(which))
        step, least = steps[lowest], heights[lowest]
        if (inside := (back < step) & (step < ahead)).any():
            found = find_minimum(
                height,
                (back[inside], step[inside], ahead[inside]),
                args=(which[inside],),
                tolerances={"xatol": _PRECISION / 1000, "xrtol": 0, "frtol": 1e-15},
            )
            better = found.f_x < least[inside]
            step[inside] = np.where(better, found.x, step[inside])
            least[inside] = np.where(better, found.f_x, least[inside])
        self.points[which] += step[:, None] * direction[which]
        self.heights[which] = least
