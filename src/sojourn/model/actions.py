"""Continuous sets of actions. A finite set is a plain list."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil, inf, log10
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.core.labels import mixture_text

MAX_DIMENSIONS_TO_SCAN = 6
_POINTS_PER_SIDE = {1: 33, 2: 9, 3: 5}
_NEAREST_SHARE = 1e-8


class Box:
    """A continuous set of actions: every tuple of numbers between `low` and `high`, ends included.

    Only `solve` and `evaluate` accept an infinite end.

    Args:
        low: The least value of each coordinate, which may be -inf.
        high: The greatest value of each coordinate, which may be inf.
    """

    def __init__(self, low: Sequence[float] | Floats, high: Sequence[float] | Floats) -> None:
        self.low: Floats = np.array(low, float, ndmin=1)
        self.high: Floats = np.array(high, float, ndmin=1)
        self.declared = self
        """The box as the user gave it, before `cut` replaced any infinite ends."""
        alike = self.low.ndim == 1 and self.low.size and self.low.shape == self.high.shape
        if not alike or not all((self.low <= self.high) & (self.low < inf) & (self.high > -inf)):
            raise InputError(f"{self!r} needs bounds of one length, with low ≤ high.")

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite([self.declared.low, self.declared.high]).all())

    def cut(self, low: Floats, high: Floats) -> Self:
        """A copy with these finite ends, which stand for the infinite ones."""
        finite = copy(self)
        finite.low, finite.high = low, high
        return finite

    def require_bounds(self) -> None:
        if not self.bounded:
            raise InputError(
                f"Only solve and evaluate take {self.declared!r}. To learn, give it finite ends."
            )

    def action(self, point: ArrayLike) -> Hashable:
        """The action at these coordinates, as the model's function receives it."""
        return tuple(self._inside(point).tolist())

    def at(self, shares: Floats) -> Hashable:
        """The action that lies these fractions of the way from `low` to `high`."""
        self.require_bounds()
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

    def anchors(self, side: int) -> list[float]:
        """The values of a coordinate near which a tiny change may matter: its finite ends, and 0."""
        low, high = self.declared.low[side], self.declared.high[side]
        return [end for end in (low, high) if abs(end) < inf] + [0.0] * bool(low < 0 < high)

    def geometric_grid(self, side: int, per_decade: int) -> Floats:
        """Ascending points that close in on each anchor, to find what an even grid steps over."""
        low, high = self.low[side], self.high[side]
        points = [np.array([low, high])]
        for anchor in self.anchors(side) if low < high else ():
            nearest = min(_NEAREST_SHARE * (high - low), 0.01 * abs(anchor) or 1e-6)
            nearest, farthest = max(nearest, 1e-30), (high - low) / 16
            count = max(ceil(per_decade * (log10(farthest) - log10(nearest))), 0)
            distances = np.geomspace(nearest, farthest, count + 1)
            points += [anchor - distances, np.array([anchor]), anchor + distances]
        return np.unique(np.clip(np.concatenate(points), low, high))

    def near_an_anchor(self, action: Hashable) -> bool:
        point, reach = np.array(action, float, ndmin=1), (self.high - self.low) / 16
        return any(
            0 < reach[side] >= abs(point[side] - anchor)
            for side in range(len(point))
            for anchor in self.anchors(side)
        )

    def __contains__(self, action: object) -> bool:
        try:
            point = np.array(action, float, ndmin=1)
        except (TypeError, ValueError):
            return False
        return point.shape == self.low.shape and all((self.low <= point) & (point <= self.high))

    def __repr__(self) -> str:
        return f"Box({self.low.tolist()}, {self.high.tolist()})"


class Interval(Box):
    """A continuous set of actions: every number between `low` and `high`, ends included.

    Only `solve` and `evaluate` accept an infinite end.

    Args:
        low: The least action, which may be -inf.
        high: The greatest action, which may be inf.
    """

    def __init__(self, low: float, high: float) -> None:
        super().__init__([low], [high])

    def action(self, point: ArrayLike) -> float:
        return self._inside(point).item()

    def __repr__(self) -> str:
        return f"Interval({self.low[0]}, {self.high[0]})"


def with_coordinate(point: Floats, side: int, coordinate: float) -> Floats:
    moved = point.copy()
    moved[side] = coordinate
    return moved


class Mixture(dict[Hashable, float]):
    """`{action: probability}`: what a policy does in a state where it draws its action."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return mixture_text(self)


@dataclass(frozen=True)
class Timed:
    """What a policy does in a state where its action changes: the action from each time on."""

    actions: Mapping[float, object]

    @staticmethod
    def needs_a_horizon(source: str) -> InputError:
        return InputError(f"{source} changes its actions with the time, so give a horizon.")


Actions = Sequence[Hashable] | Box
