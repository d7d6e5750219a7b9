"""The times left at which a horizon's values are found.

Level m has about m steps left. Values jump where a fixed duration just fits into the time left: its end
cost counts if it ends at the horizon, and the next start cost only if it ends before. So on a grid that
such durations fall on, a level has three stages: just under its time left, at it, and just over it.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats

MAX_STEPS = 10_000_000
SAME_TIME = 1e-12
"""Times that differ by less than this share of the horizon are equal, as 3 × 0.1 and 0.3 are."""
_FEWEST_STEPS, _MOST_RATIOS = 32, 10_000


class Clock(NamedTuple):
    horizon: float
    step: float
    steps: int
    sides: int
    """The stages of each level."""
    first_stage: int
    """The first with any time left, in which a stay may begin."""
    first_end: int
    """The first that is not past the horizon, in which a stay may end."""

    @classmethod
    def exact(cls, horizon: float, step: float) -> "Clock":
        """For durations that are all whole steps. Level 0 may lie past the horizon."""
        steps = math.ceil(horizon / step * (1 - SAME_TIME))
        overshoots = steps * step > horizon * (1 + SAME_TIME)
        return cls(horizon, step, steps, 1, 1, int(overshoots))

    @classmethod
    def grid(cls, horizon: float, steps: int, *, has_jumps: bool) -> "Clock":
        """Without jumps, level 0 stands for an instant before the horizon."""
        if has_jumps:
            return cls(horizon, horizon / steps, steps, 3, 2, 1)
        return cls(horizon, horizon / steps, steps, 1, 0, 0)

    @property
    def is_exact(self) -> bool:
        return self.first_stage == 1

    @property
    def stages(self) -> int:
        """The last is at time 0."""
        return self.sides * self.steps + self.sides // 2 + 1

    def halved(self) -> "Clock":
        return self if self.is_exact else self._replace(step=self.step / 2, steps=2 * self.steps)

    def times(self) -> Floats:
        """The time since the start that each stage stands for."""
        level, side = np.divmod(np.arange(self.stages), self.sides)
        instant = 4 * SAME_TIME * self.horizon
        times = (self.steps - level) * self.step + instant * (self.sides // 2 - side)
        return np.minimum(times, self.horizon - instant)

    def starts(self) -> Floats:
        """The time from which each stage's actions are the ones to take."""
        level, side = np.divmod(np.arange(self.stages), self.sides)
        early = [0.0] if self.is_exact else [self.step / 2]
        if self.sides == 3:
            early = [-3 * SAME_TIME * self.horizon, 0.0, self.step / 2]
        return np.maximum((self.steps - level) * self.step - np.array(early)[side], 0)


def common_step(durations: Floats, horizon: float) -> float | None:
    """The longest step of which these durations, all above 0, are whole multiples."""
    if not len(durations):
        return horizon
    if (durations % 1 == 0).all() and durations.max() < 2**53:
        return float(np.gcd.reduce(durations.astype(np.int64)))
    shortest = float(durations.min())
    most_parts = max(int(MAX_STEPS * shortest / horizon), 1)
    step = shortest / _parts(durations / shortest, most_parts)
    return step if are_whole(durations / step).all() else None


def coarsest_grid(durations: Floats, horizon: float, most_steps: int) -> Clock:
    """One on which as many of these fixed durations fall as can, within so many steps."""
    parts = _parts(durations / horizon, most_steps)
    steps = parts * math.ceil(_FEWEST_STEPS / parts)
    return Clock.grid(horizon, steps, has_jumps=bool(are_whole(durations / horizon * steps).any()))


def are_whole(numbers: Floats) -> np.ndarray:
    return np.abs(numbers - np.round(numbers)) <= SAME_TIME * numbers


def _parts(ratios: Floats, most: int) -> int:
    """The least common denominator of the ratios, leaving out any that would take it past `most`."""
    parts = 1
    for ratio in np.sort(ratios)[::-1][:_MOST_RATIOS].tolist():
        fraction = Fraction(ratio * parts).limit_denominator(most // parts)
        if math.isclose(fraction, ratio * parts, rel_tol=SAME_TIME / 10):
            parts *= fraction.denominator
    return parts
