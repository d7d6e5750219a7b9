"""Telling two candidates apart. Importing `scipy.stats` for this would add half a second to every run."""

import numpy as np
from scipy.special import stdtr, stdtrit

from sojourn.core.arrays import Floats


def beats(
    ahead: Floats, behind: Floats, confidence: float = 0.95, least_variance: float = 0.0
) -> bool:
    """Welch's one-sided test. With a single score, or no variance, the means alone decide."""
    sizes, lead = np.array([len(ahead), len(behind)]), ahead.mean() - behind.mean()
    if sizes.min() == 1:
        return bool(lead > 0)
    variances = np.maximum([ahead.var(ddof=1), behind.var(ddof=1)], least_variance) / sizes
    if not (variances**2).any():
        return bool(lead > 0)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return bool(stdtr(freedom, lead / variances.sum() ** 0.5) > confidence)


def interval(scores: Floats) -> list[float] | None:
    """Student's 95% interval for the mean."""
    if len(scores) < 2:
        return None
    half_width = stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / len(scores) ** 0.5
    return [scores.mean() - half_width, scores.mean() + half_width]
