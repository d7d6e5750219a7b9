"""The curves that a page draws: survival against Kaplan-Meier, and cost against age."""

import math

import numpy as np

from sojourn.records.lives.decision import Choice
from sojourn.records.lives.kaplan_meier import KaplanMeier
from sojourn.records.lives.laws import LifeLaw
from sojourn.records.lives.lifetime import bounds
from sojourn.records.lives.lives import Lives
from sojourn.records.lives.result import CostCurve, SurvivalCurve

_POINTS = 200
_FEW_AT_RISK = 5
_TALLEST = 3.0
"""The cost curve starts where it has fallen to this many times the highest cost worth showing."""


def first_age_watched(lives: Lives) -> float:
    """The age from which more than a few lives were watched."""
    entries = np.sort(lives.entry)
    return float(entries[min(_FEW_AT_RISK, len(entries) // 4)])


def survival_curve(lives: Lives, law: LifeLaw | None) -> SurvivalCurve:
    """If hardly any life was observed young, Kaplan-Meier starts later, from the fitted law's value."""
    if not len(lives):
        return SurvivalCurve()
    start = first_age_watched(lives) if law else 0.0
    estimate = KaplanMeier.of(lives, lives.failed & (lives.age >= start))
    ages = np.linspace(start, lives.oldest, _POINTS)
    fitted = np.exp(-law.cumulative_hazard(ages)) if law else np.zeros(0)
    reached = fitted[0] if law else 1.0
    curves = [reached * curve for curve in (estimate.survival(ages), *estimate.band(ages))]
    return SurvivalCurve(*(each.tolist() for each in (ages, *curves, fitted)))


def cost_curve(choice: Choice, age: float) -> CostCurve:
    advised = [age] if math.isfinite(age) else []
    end = max([choice.oldest, *(1.25 * each for each in advised)])
    grid = choice.renewals.ages
    on_grid = np.maximum(choice.model.gains(grid), 1e-100)
    tallest = _TALLEST * max(choice.model.gain(each) for each in (end, math.inf))
    start = min([grid[np.argmax(on_grid <= tallest)], end / 4, *(a / 2 for a in advised)])
    steps = np.linspace(0, 1, _POINTS - 1) ** 1.5  # closer together where the curve is steep
    ages = np.unique(np.r_[start + (end - start) * steps, advised])
    gain = choice.model.gains(ages)
    # Interpolating the ratio to the fitted cost keeps the band smooth on a steep curve.
    ratios = [bound / on_grid for bound in bounds(choice.renewals.gains)]
    low, high = (gain * np.interp(ages, grid, ratio) for ratio in ratios)
    curves = ages, gain, np.minimum(low, gain), np.maximum(high, gain)
    return CostCurve(*(each.tolist() for each in curves))
