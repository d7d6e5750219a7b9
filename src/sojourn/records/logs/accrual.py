"""Amounts that grow with a stay's length, as when a row's reward is all that it earned.

A tail borrows the amounts of stays that were far shorter. Where least squares shows an amount to rise
with the duration, that part becomes a rate, so that it goes on through the tail.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sojourn.arrays import Floats, Ints
from sojourn.model.rows import Stays
from sojourn.records.logs.log import numbered, sums

_SURE = 0.999
"""A slope that was only chance would be multiplied by the whole tail."""


def with_accruals_as_rates(stays: Stays, pool: Ints, cause: Ints) -> Stays:
    """Of the last stays, which stand for these causes. A pool has one slope, and each cause a level."""
    if not (count := len(cause)):
        return stays
    duration, start, end = stays.durations.a, np.zeros(len(pool)), np.zeros(len(pool))
    for slope, amount in ((start, stays.cost), (end, stays.end_cost)):
        slope[-count:] = _slopes(amount[-count:], duration[-count:], numbered(pool[-count:]), cause)
    return replace(
        stays,
        cost=stays.cost - start * duration,
        cost_rate=stays.cost_rate + start + end,
        end_cost=stays.end_cost - end * duration,
    )


def _slopes(amount: Floats, duration: Floats, pool: Ints, cause: Ints) -> Floats:
    """By stay, and 0 unless the amount is shown to grow in size."""
    size = np.bincount(cause)[cause]
    x, y = (each - sums(cause, each)[cause] / size for each in (duration, amount))
    spread = np.maximum(sums(pool, x * x), 1e-12 * sums(pool, duration**2) + 1e-300)
    slope = sums(pool, x * y) / spread
    freedom = np.round(sums(pool, 1 - 1 / size)) - 1
    error = np.sqrt(sums(pool, (y - slope[pool] * x) ** 2) / np.maximum(freedom, 1) / spread)
    growth = slope * np.sign(sums(pool, amount))
    rounding = 1e-9 * sums(pool, np.abs(amount)) / np.maximum(sums(pool, duration), 1e-300)
    shown = (freedom > 0) & (growth > stdtrit(np.maximum(freedom, 1), _SURE) * error + rounding)
    return (slope * shown)[pool]
