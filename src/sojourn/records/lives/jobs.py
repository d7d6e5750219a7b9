"""Jobs: the work orders that renew, install or retire one unit on one occasion."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.records.lives.lives import Bills, Ending
from sojourn.records.lives.work_types import Role

_SHARE_OF_A_LIFE = 0.02
_DAYS_AFTER = 5
_PLACE_IN_A_TIE = np.argsort([Role.PLANNED, Role.INSTALLED, Role.FAILURE, Role.RETIRED])


@dataclass(frozen=True)
class Orders:
    unit: Ints
    ticks: Floats
    """Each order's time, counted from the first in the records."""
    role: Ints
    cost: Floats
    """NaN where none is given."""
    group: Ints

    def __getitem__(self, rows: Bools | Ints) -> "Orders":
        return Orders(
            self.unit[rows], self.ticks[rows], self.role[rows], self.cost[rows], self.group[rows]
        )


@dataclass(frozen=True)
class Jobs:
    """The jobs, in order of unit and then of time."""

    unit: Ints
    ticks: Floats
    group: Ints
    ending: Ints
    """How the life before each job ended."""
    renews: Bools
    """Whether each job begins a new life."""
    cost: Floats
    """The total of each job's orders, or NaN if none has a cost."""
    shortest_life: float
    """In ticks. Orders closer together than this were joined as one job, so no shorter life is seen."""

    @classmethod
    def of(cls, orders: Orders, day: float) -> Self:
        """`day` is the length of a day in ticks, or 0 if the unit of time is unknown."""
        place = _PLACE_IN_A_TIE[orders.role]
        orders = orders[np.lexsort((orders.cost, orders.group, place, orders.ticks, orders.unit))]
        joined, shortest_life = _joined(orders, day)
        first = np.flatnonzero(np.r_[True, ~joined])

        def any_order(rows: Bools) -> Bools:
            return np.logical_or.reduceat(rows, first)

        failure, planned, installed, retired = (
            any_order(orders.role == role)
            for role in (Role.FAILURE, Role.PLANNED, Role.INSTALLED, Role.RETIRED)
        )
        total = np.add.reduceat(np.nan_to_num(orders.cost), first)
        return cls(
            orders.unit[first],
            orders.ticks[first],
            orders.group[first],
            np.select([failure, planned], [Ending.FAILED, Ending.PLANNED], Ending.WITHDRAWN),
            installed | ~retired,
            np.where(any_order(~np.isnan(orders.cost)), total, np.nan),
            shortest_life,
        )

    @property
    def last(self) -> Bools:
        """Each unit's latest job."""
        return np.diff(self.unit, append=-1) != 0

    def bills(self, ending: Ending) -> Bills:
        priced = (self.ending == ending) & ~np.isnan(self.cost)
        return Bills(self.cost[priced], self.group[priced])


def true_duplicates(orders: Orders, repeats: Bools) -> Bools:
    """The `repeats` to drop. With coarse times and short lives, a failure listed twice happened twice."""
    doubtful = repeats & (orders.role == Role.FAILURE)
    if not doubtful.any():
        return repeats
    rest = orders[~repeats & (orders.role != Role.OTHER)]
    rest = rest[np.lexsort((rest.ticks, rest.unit))]
    step = np.diff(np.unique(orders.ticks)).min(initial=np.inf)
    gaps = np.diff(rest.ticks)[(np.diff(rest.unit) == 0) & (rest.role[1:] == Role.FAILURE)]
    soon_after = np.sum((gaps > 0) & (gaps <= _DAYS_AFTER * step))
    return (
        repeats & ~doubtful if soon_after >= max(3 * doubtful.sum(), 2 * _DAYS_AFTER) else repeats
    )


def _joined(orders: Orders, day: float) -> tuple[Bools, float]:
    """Whether each order's job goes on in the next order, and the shortest life that can then be seen.

    Orders less than a day apart are one job, unless lives are themselves so short.
    """
    same_unit, gaps = np.diff(orders.unit) == 0, np.diff(orders.ticks)
    within = gaps[same_unit]
    if not within.any():
        return same_unit, 0.0
    life = within @ within / within.sum()  # weighted by length, so gaps within jobs hardly count
    window = min(day, _SHARE_OF_A_LIFE * life)
    step = np.diff(np.unique(orders.ticks)).min()
    reach = max(window, step)
    close = same_unit & (gaps < reach)

    # Failures that are as common on the days after a job as on its own day are real early failures.
    # To join them would turn planned replacements into failures, and show wear where there is none.
    to_failure = same_unit & (orders.role[1:] == Role.FAILURE)
    soon_after = np.sum(to_failure & ~close & (gaps < (1 + _DAYS_AFTER) * reach))
    if soon_after >= max(np.sum(to_failure & close), _DAYS_AFTER):
        return close & ~(to_failure & ((gaps > 0) | (step >= window))), 0.0
    hidden = min(max(window, step / 2), _SHARE_OF_A_LIFE * life)
    return close, float(hidden) if close.any() else 0.0
