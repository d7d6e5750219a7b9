"""The part of a wide interval or box in which a model's function works.

A sound function may still divide by 0 at an end, or overflow far beyond any sensible action.
"""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from sojourn.core.errors import InputError
from sojourn.model.actions import Box, with_coordinate

FARTHEST = 1e12
"""What stands for an infinite end."""
LARGEST = 1e100
"""An action with a larger time or amount counts as an overflow."""
FAILURES = (ArithmeticError, ValueError)


class UnlistedState(InputError):
    """An action between the scanned ones leads to a state that the model does not have."""


def may_skip_action(box: Box, action: Hashable, error: Exception) -> bool:
    """Whether the error only shows that the action is extreme, and not that the model is faulty."""
    if isinstance(error, UnlistedState):
        return False
    return isinstance(error, OverflowError) or box.near_an_anchor(action)


def with_finite_ends(box: Box, works: Callable[[Hashable], bool]) -> Box:
    """An infinite end becomes `FARTHEST`, or the farthest value at which the function works."""
    if box.bounded:
        return box
    ends, base = np.array([box.low, box.high]), np.clip(1.0, box.low, box.high)

    def works_at(side: int, x: float) -> bool:
        return works(box.action(with_coordinate(base, side, x)))

    for end, side in zip(*np.nonzero(np.isinf(ends)), strict=True):
        ends[end, side] = _farthest(
            partial(works_at, side),
            inner=np.clip(0, box.low[side], box.high[side]),
            unit=np.copysign(max(abs(base[side]), 1), ends[end, side]),
        )
    return box.cut(*ends)


def _farthest(works: Callable[[float], bool], inner: float, unit: float) -> float:
    far = unit * FARTHEST
    if works(far):
        return far
    while abs(far) > 10 * abs(unit) and not works(far / 10):
        far /= 10
    near = far / 10 if abs(far) > 10 * abs(unit) else inner
    for _ in range(30):
        half = (near + far) / 2
        near, far = (half, far) if works(half) else (near, half)
    return near


def actions_at_each_scale(box: Box) -> list[Hashable]:
    """About one action for each power of ten of distance from `Box.anchors`, along the box's diagonal."""
    grids = [box.geometric_grid(side, per_decade=1) for side in range(len(box.low))]
    shares = np.linspace(0, 1, max(map(len, grids)))[1:-1]
    return [box.action([points[round(s * (len(points) - 1))] for points in grids]) for s in shares]
