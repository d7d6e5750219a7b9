"""The members of a finite space as a range of integers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sojourn.core.errors import InputError, TrainingError
from sojourn.model.actions import Box
from sojourn.spaces.description import Action, Observation, Space, describe_finite, part_at


class Numbering:
    """Numbers the members of a finite space from 0, the last digit varying fastest."""

    def __init__(self, space: Space) -> None:
        self.space, self.leaves = space, list(space.leaves())
        self.sizes = [size for _, leaf in self.leaves for size in leaf.sizes]
        self.starts = [start for _, leaf in self.leaves for start in leaf.starts]
        self.count = math.prod(self.sizes)
        self.plain = space.kind == "discrete" and space.shape is None

    def number(self, member: Observation) -> int:
        """Refuses a value outside the space, since compiled code would use its number unchecked."""
        parts = (part_at(member, path) for path, _ in self.leaves)
        digits = [member] if self.plain else [d for part in parts for d in np.ravel(part).tolist()]
        number = 0
        for digit, size, start in zip(digits, self.sizes, self.starts, strict=True):
            if not start <= digit < start + size or digit != int(digit):
                raise TrainingError(f"The observation {member!r} is outside the observation space.")
            number = number * size + int(digit) - start
        return number

    def digits(self, number: int) -> int | tuple[int, ...]:
        """The member with this number, flattened."""
        if self.plain:
            return number + self.starts[0]
        return tuple((np.unravel_index(number, self.sizes) + np.array(self.starts)).tolist())

    def member(self, number: int) -> Observation:
        """The member with this number, as the environment gives it."""
        return _assembled(self.space, iter(np.ravel(self.digits(number)).tolist()))

    def action(self, number: int) -> Action:
        if self.space.points is not None:
            return self.space.points[number]
        digits = self.digits(number)
        if self.plain:
            return digits
        return np.array(digits, self.space.dtype).reshape(self.space.shape or ())


def _assembled(space: Space, digits: Iterator[int]) -> Observation:
    if space.kind == "parts":
        parts = {key: _assembled(part, digits) for key, part in space.parts}
        return tuple(parts.values()) if list(parts) == list(range(len(parts))) else parts
    own = [next(digits) for _ in space.sizes]
    return own[0] if space.shape is None else np.array(own, space.dtype).reshape(space.shape)


def finite_actions(space: spaces.Space[Any]) -> Numbering:
    """A bounded box of up to three dimensions is replaced by an even grid of points, `Box.scan`."""
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.size <= 3:
        points = np.array(
            Box(space.low.ravel().tolist(), space.high.ravel().tolist()).scan(), space.dtype
        )
        shaped = points.reshape(-1, *space.shape)
        return Numbering(Space("discrete", [len(points)], [0], points=shaped))
    if (description := describe_finite(space)) is None:
        raise InputError(f"A table needs finitely many actions, and the environment's are {space}.")
    return Numbering(description)
