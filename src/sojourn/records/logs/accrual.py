"""Amounts that grow with a stay's length, as when a row's reward is all that it earned.

A tail borrows the amounts of stays that were far shorter. Where least squares shows an amount to rise
with the duration, that part becomes a rate, so that it goes on through the tail. With x and r a stay's
duration and amount less what is fitted, weights w move the slope by Σ w x r / Σ x².
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sojourn.arrays import Floats, Ints
from sojourn.model.rows import Stays
from sojourn.records.logs.log import numbered, sums

_SURE = 0.999
"""A slope that was only chance would be multiplied by the whole tail."""
_ALL_BUT_EXACT = 0.02
"""An amount that shrinks may do so only because early ends cost more, so it must lie on a line."""
_TINY = 1e-300


class Accrual:
    """Of the stays that stand for the tails. A pool has one slope, and each of its causes a level."""

    def __init__(self, stays: Stays, pool: Ints, cause: Ints) -> None:
        self._pool, self._cause, self._duration = numbered(pool), cause, stays.durations.a
        self._influence = np.zeros(len(pool))
        start, end = self._slopes(stays.cost), self._slopes(stays.end_cost)
        self.stays = replace(
            stays,
            cost=stays.cost - start * self._duration,
            cost_rate=stays.cost_rate + start + end,
            end_cost=stays.end_cost - end * self._duration,
        )

    def cost(self, time: Floats, weight: Floats, rate: float) -> Floats:
        """If they last these discounted times, with the slopes that these weights give."""
        moved = sums(self._pool, (weight - 1) * self._influence)[self._pool]
        return self.stays.amount(1 - rate * time, time) + moved * (time - self._duration)

    def _slopes(self, amount: Floats) -> Floats:
        """By stay, and 0 unless one is shown."""
        pool, cause, duration = self._pool, self._cause, self._duration
        size = np.bincount(cause)[cause]
        x, y = (each - sums(cause, each)[cause] / size for each in (duration, amount))
        spread = np.maximum(sums(pool, x * x), 1e-12 * sums(pool, duration**2) + _TINY)
        slope = sums(pool, x * y) / spread
        residual = y - slope[pool] * x
        unexplained, freedom = sums(pool, residual**2), np.round(sums(pool, 1 - 1 / size)) - 1
        error = np.sqrt(unexplained / np.maximum(freedom, 1) / spread)
        rounding = 1e-9 * sums(pool, np.abs(amount)) / np.maximum(sums(pool, duration), _TINY)
        sure = np.abs(slope) > stdtrit(np.maximum(freedom, 1), _SURE) * error + rounding
        grows = slope * sums(pool, amount) > 0
        shown = (freedom > 0) & sure & (grows | (unexplained < _ALL_BUT_EXACT * sums(pool, y * y)))
        self._influence += shown[pool] * x * residual / spread[pool]
        return (slope * shown)[pool]
