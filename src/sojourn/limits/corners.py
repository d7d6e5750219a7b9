"""The least cost for each value of one measure: a convex line through the points of unmixed policies.

Between two points, the policy that is best at the price of their chord is either a corner below that chord,
or proves that there is none (Aneja and Nair, 1979). The deepest corner found is the next to be split at.
"""

import heapq
from itertools import count

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.limits.columns import Column, Columns, Program

MOST_CORNERS = 60
_COST, _MEASURE = 0, 1


def corners(program: Program) -> tuple[list[Column], float]:
    """From the least measure to the least cost; and the most by which the true line lies below theirs."""
    columns = Columns(program)
    cheapest, lowest = (columns.best_for(weights)[0] for weights in np.eye(2))
    ranges = np.abs(cheapest.totals - lowest.totals)
    cancelled = 1e-13 * columns.may_cancel * np.abs([cheapest.totals, lowest.totals]).max(axis=0)

    def noise(one: Column, other: Column) -> Floats:
        return program.tolerance / 10 * np.abs([one.totals, other.totals]).max(axis=0) + cancelled

    def is_as_good(one: Column, other: Column, amount: int) -> bool:
        return one.totals[amount] <= other.totals[amount] + noise(one, other)[amount]

    if is_as_good(cheapest, lowest, _MEASURE):
        return [cheapest], 0.0
    if is_as_good(lowest, cheapest, _COST):
        return [lowest], 0.0
    found, ties = [lowest, cheapest], count()
    waiting: list[tuple[float, int, float, Column, Column, Column]] = []

    def look_between(left: Column, right: Column) -> None:
        if is_as_good(left, right, _COST) or is_as_good(right, left, _MEASURE):
            return
        saved, added = (left.totals - right.totals) * [1, -1]
        weights = np.array([1, saved / added])
        middle = columns.best_for(weights)[0]
        depth = weights @ (left.totals - middle.totals)
        if depth > weights @ noise(left, right):
            as_drawn = depth / np.hypot(*weights * ranges)
            heapq.heappush(waiting, (-as_drawn, next(ties), depth, left, middle, right))

    look_between(lowest, cheapest)
    while waiting and len(found) < MOST_CORNERS:
        *_, left, middle, right = heapq.heappop(waiting)
        found.append(middle)
        look_between(left, middle)
        look_between(middle, right)
    # Each end was found by one amount alone, so a neighbour may tie in that and win in the other.
    between = found[2:]
    ends = [
        end
        for end, amount in ((lowest, _MEASURE), (cheapest, _COST))
        if not any(is_as_good(each, end, amount) for each in between)
    ]
    line = sorted([*ends, *between], key=lambda each: each.totals[_MEASURE])
    return line, max((each[2] for each in waiting), default=0.0)
