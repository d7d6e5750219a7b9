"""What the critic w makes of pairs of a state and an action, by one step of lookahead."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, group_sums
from sojourn.model.durations import Family
from sojourn.model.lookahead import Lookahead

_PAIRS_AT_A_TIME = 8192


class Appraisal(NamedTuple):
    value: Floats
    """w(s)"""
    earned: Floats
    """r + Q w - w(s), which is δ + g h"""
    time: Floats
    """h"""
    plain_reward: Floats
    duration: Floats
    """These two are the means, not discounted."""
    exponential: Bools
    """Whether the stay is."""

    def errors(self, gain: float) -> Floats:
        return self.earned - gain * self.time


Appraiser = Callable[[np.ndarray, np.ndarray], Appraisal]


def appraised(
    model: Lookahead,
    values_of: Callable[[np.ndarray], Floats],
    rate: float,
    states: np.ndarray,
    actions: np.ndarray,
) -> Appraisal:
    """Pairs that lie near each other should share successors, since each of those is valued once."""
    parts = []
    for low in range(0, len(states), _PAIRS_AT_A_TIME):
        ahead = model.look(
            states[low : low + _PAIRS_AT_A_TIME], actions[low : low + _PAIRS_AT_A_TIME]
        )
        rows, laws = ahead.rows.embedded(rate), ahead.rows.stays.durations
        plain = ahead.rows.embedded(0.0) if rate else rows
        values = values_of(ahead.features) * ~ahead.ends
        value = values[ahead.origin]
        earned = group_sums(rows.weight * values[rows.target], rows.first) - rows.cost - value
        exponential = (laws.family == Family.GAMMA) & (laws.a == 1)
        if not ahead.rows.stay_per_row:
            exponential = np.logical_and.reduceat(exponential, rows.first[:-1])
        by_row = value, earned, rows.time, -plain.cost, plain.time, exponential
        parts.append([column[ahead.row_of] for column in by_row])
    return Appraisal._make(map(np.concatenate, zip(*parts, strict=True)))
