"""Amounts that grow with a stay's length, as when a row's reward is all that the stay earned.

A tail takes its amounts from stand-ins: observed stays, which were far shorter. So the part that is shown
to grow with the duration becomes a rate, which goes on through the tail. That rate is

1. the pool's total amount over its total time, if all its stays, unfinished too, are in proportion;
2. or else the least-squares slope among the stand-ins.

A stay's influence is the derivative of the rate by that stay's weight. It updates the rate in a bootstrap
replicate without a new fit.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sojourn.core.arrays import Floats, Ints
from sojourn.records.logs.log import FEWEST_STAYS, Log, groups_of, sums

_CONFIDENCE = 0.999
"""High, because a slope that was only chance would be multiplied by the whole tail."""
_NEARLY_EXACT = 0.02
"""An amount may fall with duration only because early ends cost more, so it must fit a line closely."""
_ROUNDING = 1e-9

Rate = tuple[float, Floats]
"""A rate, and each stay's influence on it."""


class Accrual:
    """`stays` are the stand-ins, with the growing part of each amount as a rate. `log` is sorted by pool."""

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
        """Each stand-in's cost if it lasts the discounted `time`, with the log's stays reweighted."""
        cost, pool = self.stays.amount(1 - discount_rate * time, time), self._log.pool
        if not self._influence.any():
            return cost
        moved = sums(pool, (weight - 1) * self._influence)[pool[self._stand_ins]]
        return cost + moved * (time - self.stays.durations.a)

    def _rates(self, amount: Floats, cause: Ints) -> Floats:
        """The rate at which `amount` accrues, for each stand-in."""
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
    """Total amount over total time, if amount is shown to rise as a power of duration that may be 1."""
    timed = duration > 0
    if timed.sum() < FEWEST_STAYS or not (amount[timed] * amount.sum() > 0).all():
        return None
    x, y = np.log(duration[timed]), np.log(np.abs(amount[timed]))
    power, margin, _ = _line(x - x.mean(), y - y.mean(), len(x) - 2)
    if not abs(power - 1) <= margin < power:
        return None
    ratio = amount.sum() / duration.sum()
    return float(ratio), (amount - ratio * duration) / duration.sum()


def _slope(amount: Floats, duration: Floats, cause: Ints) -> Rate | None:
    """The slope of amount on duration, if it is significant. Each cause has its own intercept."""
    _, level, size = np.unique(cause, return_inverse=True, return_counts=True)
    x, y = (each - (sums(level, each) / size)[level] for each in (duration, amount))
    if np.ptp(y) <= _ROUNDING * np.abs(amount).max() or np.ptp(x) <= _ROUNDING * duration.max():
        return None
    slope, margin, residual = _line(x, y, len(x) - len(size) - 1)
    exact = residual @ residual < _NEARLY_EXACT * (y @ y)
    if abs(slope) <= margin or not (slope * amount.sum() > 0 or exact):
        return None
    return slope, x * residual / (x @ x)


def _line(x: Floats, y: Floats, freedom: int) -> tuple[float, float, Floats]:
    """Least squares on centred data: the slope, its margin of error, and the residuals."""
    if freedom < 1 or x @ x < _ROUNDING**2:
        return 0.0, np.inf, y
    slope = float(x @ y / (x @ x))
    residual = y - slope * x
    error = np.sqrt(residual @ residual / freedom / (x @ x))
    return slope, float(stdtrit(freedom, _CONFIDENCE) * error) + _ROUNDING * abs(slope), residual
