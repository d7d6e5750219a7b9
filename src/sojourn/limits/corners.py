"""The least cost for each value of one measure: a convex line through the points of unmixed policies.

Between two points, the policy that is best at the price of their chord is either a corner below that chord,
or proves that there is none (Aneja and Nair, 1979). The deepest corner found is the next to be split at.
"""

import heapq
from itertools import count

import numpy as np

from sojourn.limits.columns import Column, Columns, Program

MOST_CORNERS = 60


def corners(program: Program) -> tuple[list[Column], float]:
    """From the least measure to the least cost; and the most by which the true line lies below theirs."""
    columns = Columns(program)
    cheapest, lowest = (columns.best_for(weights)[0] for weights in np.eye(2))
    sizes = np.abs([cheapest.totals, lowest.totals]).max(axis=0)
    noise, ranges = program.tolerance * sizes / 10, np.abs(cheapest.totals - lowest.totals)
    if ranges[1] <= noise[1] or ranges[0] <= noise[0]:
        return [cheapest if ranges[1] <= noise[1] else lowest], 0.0
    found, ties = [lowest, cheapest], count()
    waiting: list[tuple[float, int, float, Column, Column, Column]] = []

    def look_between(left: Column, right: Column) -> None:
        saved, added = left.totals[0] - right.totals[0], right.totals[1] - left.totals[1]
        if saved <= noise[0] or added <= noise[1]:
            return
        weights = np.array([1, saved / added])
        middle = columns.best_for(weights)[0]
        depth = weights @ (left.totals - middle.totals)
        if depth > weights @ noise:
            as_drawn = depth / np.hypot(*weights * ranges)
            heapq.heappush(waiting, (-as_drawn, next(ties), depth, left, middle, right))

    look_between(lowest, cheapest)
    while waiting and len(found) < MOST_CORNERS:
        *_, left, middle, right = heapq.heappop(waiting)
        found.append(middle)
        look_between(left, middle)
        look_between(middle, right)
    return _undominated(found, noise), max((each[2] for each in waiting), default=0.0)


def _undominated(found: list[Column], noise: np.ndarray) -> list[Column]:
    """Either end was found by one amount alone, so its neighbour may tie in that and win in the other."""
    lowest, cheapest, *between = found
    if any(each.totals[1] <= lowest.totals[1] + noise[1] for each in between):
        found = found[1:]
    if any(each.totals[0] <= cheapest.totals[0] + noise[0] for each in between):
        found = [each for each in found if each is not cheapest]
    return sorted(found, key=lambda each: each.totals[1])
