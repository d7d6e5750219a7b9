"""What becomes of units beyond the most worn readings of a young fleet.

The last band stands for all greater wear, but the log has only its beginning, where failures are
rarest. So each band is given an age, the running time that a unit takes to reach it, and the failures
of the older bands are fitted as a tail is. The mean life m that is left on entering the last band then
sets the weight f of its failures, against the stays that go on there:

    (time of the others + f × time of the failures) / (f × failures) = m

In a fleet that has long been running, the last band is fully observed, and f fades to 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.records.logs.bands import Bands
from sojourn.records.logs.log import Log, sums
from sojourn.records.logs.tails import lives_left

MOSTLY_UNOBSERVED = 0.6
_OLDER = 0.25
"""A share of the last band's age. Younger bands have early failures, which say nothing of wear."""
_BEYOND_NOISE = 2.5
_WEIGHTS = 0.5, 100.0


@dataclass(frozen=True)
class WornEnd:
    """The running stays of the last band, and the residual life that the trend gives it."""

    failing: Ints
    going_on: Ints
    """The last band's running stays that did not end in a failure."""
    lives_left: Floats
    """Draws of the mean residual life, from the shortest to the longest, and then their median."""
    unobserved_share: float
    """The share of the logged practice's long-run time in the last band that the log lacks."""

    @classmethod
    def of(cls, log: Log, bands: Bands, unobserved_share: float) -> Self | None:
        """None if the log has no trend to go by."""
        count = len(bands.low)
        rank = np.r_[
            np.arange(count)[:: int(bands.direction)], np.full(len(log.states) - count, -1)
        ]
        running = np.flatnonzero((log.action == bands.running) & (log.state < count))
        before, after = rank[log.state[running]], rank[log.target[running]]
        finished, last = log.finished[running], before == count - 1
        failed = finished & ((after < 0) | _falls_to_new(log, running, bands, 3 * after < before))
        moved = finished & ~failed
        left, reached = (np.bincount(each[moved], minlength=count) for each in (before, after))
        passes = (left - reached).cumsum()
        time = sums(before, log.duration[running], count)
        if count < 3 or not (failed & last).any() or passes[-2] <= 0 or not time[:-1].any():
            return None
        widths = time / np.maximum(np.r_[passes[:-1], passes[-2]], 1)
        ages = widths.cumsum() - widths / 2
        entry = widths[:-1].sum()
        older = (ages >= _OLDER * entry) & (time > 0)
        failures = np.bincount(before[failed], minlength=count)
        lives = lives_left(ages[older], time[older], failures[older], entry)
        return cls(running[last & failed], running[last & ~failed], lives, unobserved_share)

    def reweighted(self, weight: Floats, duration: Floats, rank: int) -> Floats:
        """The stays' weights, with those of the last band's failures multiplied by f."""
        failing, going_on = weight[self.failing], weight[self.going_on]
        spare = self.lives_left[rank] * failing.sum() - failing @ duration[self.failing]
        factor = going_on @ duration[self.going_on] / spare if spare > 0 else np.inf
        reweighted = weight.copy()
        reweighted[self.failing] *= np.clip(factor, *_WEIGHTS) ** min(
            self.unobserved_share / MOSTLY_UNOBSERVED, 1
        )
        return reweighted


def _falls_to_new(log: Log, running: Ints, bands: Bands, far_down: Bools) -> Bools:
    """A failure may be logged as a fall to a new unit's reading, by more than noise could make."""
    level = np.r_[(bands.low + bands.high) / 2, np.full(len(log.states) + 1, np.nan)]
    steps = np.abs(level[log.target[running]] - level[log.state[running]])
    if not (others := ~far_down & np.isfinite(steps)).any():
        return far_down
    return far_down & (steps > _BEYOND_NOISE * np.quantile(steps[others], 0.9))
