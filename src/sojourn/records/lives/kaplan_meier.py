"""The Kaplan-Meier estimate with late entry: S(t) = Π (1 - d/n) over the ages up to t.

At each age, d of the n lives at risk ended. The band is Greenwood's, on log(-log S).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.records.lives.lives import Lives

_NORMAL_95 = 1.959964


@dataclass(frozen=True)
class KaplanMeier:
    ages: Floats
    ended: Ints
    at_risk: Ints

    @classmethod
    def of(cls, lives: Lives, counted: Bools) -> Self:
        """The `counted` endings are the events, and any other ending is censoring."""
        ages, ended = np.unique(lives.age[counted], return_counts=True)
        return cls(ages, ended, np.maximum(lives.at_risk(ages), ended))

    def survival(self, ages: Floats) -> Floats:
        steps = np.r_[1.0, np.cumprod(1 - self.ended / self.at_risk)]
        return steps[self.ages.searchsorted(ages, "right")]

    def band(self, ages: Floats) -> tuple[Floats, Floats]:
        """The pointwise 95% confidence band."""
        survival = self.survival(ages)
        terms = self.ended / self.at_risk / np.maximum(self.at_risk - self.ended, 1)
        variance = np.r_[0.0, terms.cumsum()][self.ages.searchsorted(ages, "right")]
        inside = (survival > 0) & (survival < 1)
        hazard = -np.log(np.where(inside, survival, 0.5))
        power = np.exp(_NORMAL_95 * np.sqrt(variance) / hazard)
        low, high = survival**power, survival ** (1 / power)
        return low, _held_at_zero(high, survival)


def _held_at_zero(high: Floats, survival: Floats) -> Floats:
    """Hold the upper bound where the estimate is 0: the last failure does not show that none lasts longer."""
    alive = survival > 0
    return np.where(alive, high, high[alive][-1] if alive.any() else 1.0)
