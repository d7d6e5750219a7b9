"""Amounts that grow with a stay's length, as when a row's reward is all that it earned.

A tail borrows the amounts of stays that were far shorter. So the part that is shown to grow with the
duration becomes a rate, which goes on through the tail. That rate is

1. the pool's total amount over its total time, if all its stays, unfinished too, are in proportion;
2. or else the least-squares slope among the stays that stand for the tail.

Each stay has an influence, by which one more of its weight would move the rate.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sojourn.core.arrays import Floats, Ints
from sojourn.records.logs.log import FEWEST_STAYS, Log, groups_of, sums

_SURE = 0.999
"""A slope that was only chance would be multiplied by the whole tail."""
_ALL_BUT_EXACT = 0.02
"""An amount that shrinks may do so only because early ends cost more, so it must lie on a line."""
_ROUNDING = 1e-9

Rate = tuple[float, Floats]
"""With each stay's influence."""


class Accrual:
    """`stays` are those that stand for the tails, with what accrues as a rate. The log is sorted by pool."""

    def __init__(self, log: Log, stand_ins: Ints, cause: Ints) -> None:
        self._log, self._stand_ins, self._influence = log, stand_ins, np.zeros(len(log))
        stays = log.stays[stand_ins]
        start, end = self._rates(log.stays.cost, cause), self._rates(log.stays.end_cost, cause)
        self.stays = replace(
            stays,
            cost=stays.cost - start * stays.durations.a,
            cost_rate=stays.cost_rate + start + end,
            end_cost=stays.end_cost - end * stays.durations.a,
        )

    def cost(self, time: Floats, weight: Floats, discount_rate: float) -> Floats:
        """If they last these discounted times, at the rates that the log's weights give."""
        cost, pool = self.stays.amount(1 - discount_rate * time, time), self._log.pool
        if not self._influence.any():
            return cost
        moved = sums(pool, (weight - 1) * self._influence)[pool[self._stand_ins]]
        return cost + moved * (time - self.stays.durations.a)

    def _rates(self, amount: Floats, cause: Ints) -> Floats:
        """For each stay that stands for a tail."""
        pool, duration, rates = self._log.pool, self._log.duration, np.zeros(len(cause))
        for places in groups_of(pool[self._stand_ins]):
            own = self._stand_ins[places]
            everyone = slice(*pool.searchsorted([pool[own[0]], pool[own[0]] + 1]))
            if found := _ratio(amount[everyone], duration[everyone]):
                self._influence[everyone] += found[1]
            elif found := _slope(amount[own], duration[own], cause[places]):
                self._influence[own] += found[1]
            rates[places] = found[0] if found else 0.0
        return rates


def _ratio(amount: Floats, duration: Floats) -> Rate | None:
    """If the amount is shown to rise as a power of the duration, and that power may be 1."""
    timed = duration > 0
    if timed.sum() < FEWEST_STAYS or not (amount[timed] * amount.sum() > 0).all():
        return None
    x, y = np.log(duration[timed]), np.log(np.abs(amount[timed]))
    power, doubt, _ = _line(x - x.mean(), y - y.mean(), len(x) - 2)
    if not abs(power - 1) <= doubt < power:
        return None
    ratio = amount.sum() / duration.sum()
    return float(ratio), (amount - ratio * duration) / duration.sum()


def _slope(amount: Floats, duration: Floats, cause: Ints) -> Rate | None:
    """Each cause has a level of its own."""
    _, level, size = np.unique(cause, return_inverse=True, return_counts=True)
    x, y = (each - (sums(level, each) / size)[level] for each in (duration, amount))
    if np.ptp(y) <= _ROUNDING * np.abs(amount).max() or np.ptp(x) <= _ROUNDING * duration.max():
        return None
    slope, doubt, residual = _line(x, y, len(x) - len(size) - 1)
    exact = residual @ residual < _ALL_BUT_EXACT * (y @ y)
    if abs(slope) <= doubt or not (slope * amount.sum() > 0 or exact):
        return None
    return slope, x * residual / (x @ x)


def _line(x: Floats, y: Floats, freedom: int) -> tuple[float, float, Floats]:
    """For centred data: the slope, how far chance could move it, and the residuals."""
    if freedom < 1 or x @ x < _ROUNDING**2:
        return 0.0, np.inf, y
    slope = float(x @ y / (x @ x))
    residual = y - slope * x
    error = np.sqrt(residual @ residual / freedom / (x @ x))
    return slope, float(stdtrit(freedom, _SURE) * error) + _ROUNDING * abs(slope), residual
