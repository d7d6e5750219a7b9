"""Jobs: the work orders that renew, install or retire one unit on one occasion."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.arrays import Bools, Floats, Ints
from sojourn.records.lives.lives import Bills, Ending
from sojourn.records.lives.work_types import Role

_SHARE_OF_A_LIFE = 0.02


@dataclass(frozen=True)
class Orders:
    unit: Ints
    ticks: Floats
    """From the first time in the records."""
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
    """In order of unit, and then of time."""

    unit: Ints
    ticks: Floats
    group: Ints
    ending: Ints
    """Of the life before the job."""
    renews: Bools
    """A new life begins."""
    cost: Floats
    """The total of its orders, or NaN if none has a cost."""

    @classmethod
    def of(cls, orders: Orders, day: float) -> Self:
        """Orders less than a `day` apart are one job, unless lives are themselves so short."""
        orders = orders[np.lexsort((orders.cost, orders.group, orders.ticks, orders.unit))]
        same_unit, gaps = np.diff(orders.unit) == 0, np.diff(orders.ticks)
        within = gaps[same_unit]
        # Weighted by length, so that the short gaps within jobs do not count.
        life = within @ within / within.sum() if within.any() else np.inf
        joined = same_unit & ((gaps == 0) | (gaps < min(day, _SHARE_OF_A_LIFE * life)))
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
        )

    @property
    def last(self) -> Bools:
        """Each unit's latest job."""
        return np.diff(self.unit, append=-1) != 0

    def bills(self, ending: Ending) -> Bills:
        priced = (self.ending == ending) & ~np.isnan(self.cost)
        return Bills(self.cost[priced], self.group[priced])
