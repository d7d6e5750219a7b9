"""The logged practice: the ages at which units were due for a planned replacement.

A failure censors the age at which its unit was due, so the distribution of that age is a reverse
Kaplan-Meier estimate. The share that it leaves beyond the last planned replacement runs to failure.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.records.lives.kaplan_meier import KaplanMeier
from sojourn.records.lives.lives import Ending, Lives
from sojourn.records.lives.words import age_text

_MOST_AGES = 2000
_PILE_WIDTH = 0.05
_SMALLEST_PILE = 5


@dataclass(frozen=True)
class Practice:
    ages: Floats
    """The due ages, ascending. The last is infinity."""
    shares: Floats

    @classmethod
    def of(cls, lives: Lives) -> Self:
        due = KaplanMeier.of(lives, lives.ending == Ending.PLANNED)
        ages = np.r_[due.ages, math.inf]
        shares = -np.diff(np.r_[1.0, due.survival(due.ages), 0.0])
        if len(ages) <= _MOST_AGES:
            return cls(ages, shares)
        middles = (np.arange(_MOST_AGES) + 0.5) / _MOST_AGES * shares[:-1].sum()
        thinned = np.r_[ages[shares.cumsum().searchsorted(middles)], math.inf]
        return cls(thinned, np.r_[np.full(_MOST_AGES, shares[:-1].sum() / _MOST_AGES), shares[-1]])

    def quantile(self, share: float) -> float:
        return float(self.ages[self.shares.cumsum().searchsorted(share)])

    @property
    def usual_age(self) -> float:
        """The median due age, which is infinity if most units are left to fail."""
        return self.quantile(0.5)

    def in_words(self, time_unit: str | None) -> str:
        early, late = self.quantile(0.1), self.quantile(0.9)
        if len(self.ages) == 1:
            return "run to failure"
        if math.isinf(self.usual_age):
            return "run to failure, with some planned replacements"
        usual = age_text(self.usual_age, time_unit)
        if late <= 1.25 * early:
            return f"replace at {'' if late < 1.002 * early else 'about '}{usual}"
        return f"replace at varying ages, typically {usual}"


def fixed_age_range(lives: Lives) -> tuple[float, float] | None:
    """The narrow range, if any, in which most unstated lives stop: the mark of a fixed age."""
    ages = np.sort(lives.age[lives.ending == Ending.UNSTATED])
    younger = ages.searchsorted(ages)
    piled = ages.searchsorted(ages * (1 + _PILE_WIDTH), "right") - younger
    just_before = younger - ages.searchsorted(ages * (1 - 3 * _PILE_WIDTH))
    # Running units also all stop by the oldest age, but no more densely there than just before it.
    marked = (piled >= _SMALLEST_PILE + just_before) & (piled > 0.5 * lives.at_risk(ages))
    if not marked.any():
        return None
    start = np.argmax(piled * marked)
    pile = ages[younger[start] :][: piled[start]]
    usual = float(np.median(pile))
    if np.mean(pile == usual) > 0.5:
        return usual, usual
    return usual * (1 - _PILE_WIDTH), usual * (1 + 2 * _PILE_WIDTH)
