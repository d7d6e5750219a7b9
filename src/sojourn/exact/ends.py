"""Best actions that lie on an end of their interval or box, which may be an infinite one."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.exact.soundness import names_of
from sojourn.model.actions import with_coordinate
from sojourn.model.reach import FARTHEST
from sojourn.model.smdp import SMDP

Points = dict[int, Floats]
"""An action's coordinates in each of some states."""


def tied_ends(
    model: SMDP, points: Points, as_good: Callable[[Ints, list[Hashable]], Bools]
) -> tuple[Points, set[tuple[int, int]]]:
    """Move each coordinate to an end of its range, where that does as well.

    Returns the points that moved, and the pairs of state and side that are indifferent: both ends of
    that side do as well as the point.
    """
    points, moved, indifferent = points.copy(), {}, set()
    for side in range(max(map(len, points.values()), default=0)):
        states = [i for i, point in points.items() if side < len(point)]
        boxes = [model.boxes[i] for i in states]
        ends = [
            [with_coordinate(points[i], side, end[side]) for end in (box.low, box.high)]
            for i, box in zip(states, boxes, strict=True)
        ]
        actions = [box.action(end) for box, pair in zip(boxes, ends, strict=True) for end in pair]
        ties = as_good(np.repeat(states, 2), actions).reshape(-1, 2)
        for i, pair, tied in zip(states, ends, ties, strict=True):
            if tied.all():
                indifferent.add((i, side))
            elif tied.any() and (end := pair[tied.argmax()])[side] != points[i][side]:
                moved[i] = points[i] = end
    return moved, indifferent


def standing_for_infinity(model: SMDP, points: Points) -> dict[int, Bools]:
    """For each point on an end that stands for infinity, which of its coordinates lie there."""
    found = {}
    for i, point in points.items():
        box = model.boxes[i]
        low = np.isinf(box.declared.low) & np.isclose(point, box.low)
        high = np.isinf(box.declared.high) & np.isclose(point, box.high)
        if (low | high).any():
            found[i] = low | high
    return found


def rescaled_towards_infinity(model: SMDP, points: Points, factor: float) -> Points:
    """The points that stand for infinity, with those coordinates multiplied.

    An end that is nearer than `FARTHEST`, because the model's function fails beyond it, is halved
    instead.
    """
    rescaled = {}
    for i, sides in standing_for_infinity(model, points).items():
        point, box = points[i], model.boxes[i]
        halved = (point + np.clip(0, box.low, box.high)) / 2
        moved = np.where(np.abs(point) < FARTHEST / 2, halved, point * factor)
        rescaled[i] = np.where(sides, moved, point)
    return rescaled


def notes(model: SMDP, points: Points, indifferent: set[tuple[int, int]]) -> list[str]:
    by_place = defaultdict(list)
    for i, point in points.items():
        box = model.boxes[i]
        for side in range(len(point)):
            of = "its range" if len(point) == 1 else f"coordinate {side + 1}"
            for name, ends, declared in (
                ("lower", box.low, box.declared.low),
                ("upper", box.high, box.declared.high),
            ):
                if point[side] == ends[side] and (i, side) not in indifferent:
                    by_place[f"{name} end of {of}", bool(np.isinf(declared[side]))].append(i)
    return [
        f"The best action lies on the {place} in {names_of(model, np.array(states))}."
        + " That end is infinite, and the number shown stands for it." * infinite
        for (place, infinite), states in by_place.items()
    ]
