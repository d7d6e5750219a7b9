"""Continuous sets of actions. A finite set is a plain list."""

from collections.abc import Hashable, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from sojourn.arrays import Floats
from sojourn.errors import InputError

MAX_DIMENSIONS_TO_SCAN = 6
_POINTS_PER_SIDE = {1: 33, 2: 9, 3: 5}


class Box:
    """Every tuple of numbers between `low` and `high`, ends included."""

    def __init__(self, low: Sequence[float], high: Sequence[float]) -> None:
        self.low: Floats = np.array(low, float, ndmin=1)
        self.high: Floats = np.array(high, float, ndmin=1)
        alike = self.low.ndim == 1 and self.low.size and self.low.shape == self.high.shape
        if not (alike and np.isfinite([self.low, self.high]).all() and all(self.low <= self.high)):
            raise InputError(f"{self!r} needs finite bounds of one length, with low ≤ high.")

    def action(self, point: ArrayLike) -> Hashable:
        """The action at these coordinates, as the model's function receives it."""
        return tuple(self._inside(point).tolist())

    def at(self, shares: Floats) -> Hashable:
        """The action that lies these shares of the way along the sides."""
        return self.action(self.low + shares[: len(self.low)] * (self.high - self.low))

    def _inside(self, point: ArrayLike) -> Floats:
        return np.minimum(np.maximum(point, self.low), self.high)

    @property
    def scan_shape(self) -> tuple[int, ...]:
        """The number of scanned points along each side."""
        points = _POINTS_PER_SIDE.get(len(self.low), 3)
        return tuple(np.where(self.low < self.high, points, 1).tolist())

    def scan(self) -> list[Hashable]:
        """An even grid that includes the corners, the last coordinate varying fastest."""
        if len(self.low) > MAX_DIMENSIONS_TO_SCAN:
            raise InputError(
                f"A box of {len(self.low)} dimensions is too large to search; "
                f"the limit is {MAX_DIMENSIONS_TO_SCAN}. For actor-critic, give a sojourn.Dynamics."
            )
        sides = map(np.linspace, self.low, self.high, self.scan_shape)
        return [self.action(point) for point in product(*sides)]

    def __contains__(self, action: object) -> bool:
        try:
            point = np.array(action, float, ndmin=1)
        except (TypeError, ValueError):
            return False
        return point.shape == self.low.shape and all((self.low <= point) & (point <= self.high))

    def __repr__(self) -> str:
        return f"Box({self.low.tolist()}, {self.high.tolist()})"


class Interval(Box):
    """Every number between `low` and `high`, ends included."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__([low], [high])

    def action(self, point: ArrayLike) -> float:
        return self._inside(point).item()

    def __repr__(self) -> str:
        return f"Interval({self.low[0]}, {self.high[0]})"


Actions = Sequence[Hashable] | Box
