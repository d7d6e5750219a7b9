"""The probability of each stay, when some are right-censored.

In order of duration, a censored stay redistributes its weight to those that lasted longer (Efron, 1967).
With weights w, and R the weight from a stay onwards, the probability of a finished stay i is

    wᵢ / R₁ × Π Rⱼ / (Rⱼ - wⱼ)   over the censored j before it

which is the Kaplan-Meier estimate, and by target that of Aalen and Johansen. The weight that passes the
last time with enough stays at risk goes to a fitted tail.
"""

from dataclasses import dataclass

import numpy as np

from sojourn.core.arrays import Bools, Floats, offsets
from sojourn.records.logs.log import Log
from sojourn.records.logs.tails import Tail, Turnover, fitted_tail
from sojourn.records.resolution import coarse_step

_FEWEST_AT_RISK = 10
_HEAVY = 1.5
"""A stay whose Kaplan-Meier weight is this many stays' is too noisy to rely on, so the tail starts there."""


class Survival:
    """`log` is sorted by pool and duration, with finished stays first in a tie. Its pools count from 0.

    Only the `whole` stays have a known duration so far. The others began before the log.
    """

    def __init__(self, log: Log, whole: Bools, rate: float) -> None:
        self.log, self.whole = log, whole
        self.first = offsets(np.bincount(log.pool))
        self.in_tail = np.zeros(len(log), bool)
        self.tails: dict[int, Tail] = {}
        self._censored = np.flatnonzero(whole & ~log.finished)
        chances = self.chances(np.ones(len(log)))
        for pool in np.unique(log.pool[self._censored]).tolist():
            self._fit_tail(pool, chances, rate)
        self._censored = self._censored[~self.in_tail[self._censored]]

    def stays_of(self, pool: int) -> slice:
        return slice(self.first[pool], self.first[pool + 1])

    def chances(self, weight: Floats) -> Floats:
        """Each stay's probability. In a pool, the finished stays and those in the tail sum to 1."""
        weight, pool, censored = weight * self.whole, self.log.pool, self._censored
        chance = weight / np.add.reduceat(weight, self.first[:-1])[pool]
        if not len(censored):
            return chance
        so_far = np.cumsum(weight)
        later = so_far[self.first[pool[censored] + 1] - 1] - so_far[censored]
        growth = np.zeros(len(weight) + 1)
        growth[censored + 1] = np.log1p(weight[censored] / np.where(later > 0, later, np.inf))
        growth = np.cumsum(growth)
        return chance * np.exp(growth[:-1] - growth[self.first[:-1]][pool])

    def _fit_tail(self, pool: int, chances: Floats, rate: float) -> None:
        own = self.stays_of(pool)
        duration, target = self.log.duration[own], self.log.target[own]
        finished, whole, chance = target >= 0, self.whole[own], chances[own]
        timed = np.flatnonzero(whole)
        few = timed[-np.clip(len(timed) // 4, 1, _FEWEST_AT_RISK) :]
        heavy = few[chance[few] * len(timed) >= _HEAVY]
        start = float(duration[heavy[0] if len(heavy) else timed[-1]])
        start = start or float(duration[whole & (duration > 0)].min(initial=np.inf))
        past = (duration > start) | ((duration == start) & ~finished)
        if not (past & whole).any():
            return
        if step := coarse_step(duration[finished]):
            duration, start = _between_steps(duration, finished, step), start + step / 2
        turnover = None
        if not whole.all() and finished.any():
            before = finished & ~past
            share = 1 - chance[before].sum()
            mean = chance[before] @ duration[before] + share * start
            turnover = Turnover(duration.sum(), int(finished.sum()), mean, share)
        self.in_tail[own] = past
        self.tails[pool] = fitted_tail(duration, target, whole, start, rate, turnover)

    def curve(self, pool: int, points: int = 200) -> "Curve":
        """The survival curve of a pool that has a tail."""
        own, tail = self.stays_of(pool), self.tails[pool]
        ended = (self.log.finished & self.whole & ~self.in_tail)[own]
        time = np.r_[0, self.log.duration[own][ended], tail.start]
        surviving = 1 - np.cumsum(np.r_[0, self.chances(np.ones(len(self.log)))[own][ended], 0])
        shown = np.unique(np.linspace(0, len(time) - 1, points).astype(int))
        beyond = surviving[-1] * (1 - np.cumsum(tail.chances.sum(axis=0)))
        steps = max(int((beyond > 0.02).sum()), 1)
        return Curve(
            time[shown].tolist(),
            surviving[shown].tolist(),
            [tail.start, *tail.step_ends[:steps].tolist()],
            [float(surviving[-1]), *beyond[:steps].tolist()],
        )


def _between_steps(duration: Floats, finished: Bools, step: float) -> Floats:
    """Undo rounding: ends on day 5 spread from 4½ to 5½, and a stay censored on that day reaches 5½."""
    ends = duration[finished]
    first, last = ends.searchsorted(ends), ends.searchsorted(ends, "right")
    share = (np.arange(len(ends)) - first + 0.5) / (last - first)
    earliest, spread = np.maximum(ends - step / 2, 0), duration + step / 2
    spread[finished] = np.sort(earliest + share * (ends + step / 2 - earliest))
    return spread


@dataclass(frozen=True)
class Curve:
    """The share of stays that last each time: as seen, and then as fitted."""

    time: list[float]
    surviving: list[float]
    tail_time: list[float]
    tail_surviving: list[float]
