"""Interquartile means over seeds (Agarwal et al., 2021), with 95% intervals.

With few seeds, a percentile bootstrap is too narrow. So for n seeds its tails are those of Hesterberg's
(2015) expanded interval, with Student's t on n - 1 degrees of freedom:

    each tail = Φ(-t √(n / (n - 1)))

No bootstrap reaches beyond the scores themselves, and five scores straddle their median only 15 times
in 16. So with five seeds or fewer, the interval also takes in IQM ± t s / √n.
"""

import warnings

import numpy as np
from scipy import stats

from sojourn.core.arrays import Floats

FEWEST_SEEDS = 5
_MOST_SEEDS_FOR_STUDENT = 5
_RESAMPLES, _AT_ONCE = 4000, 250
_HUGE = 1e200
"""Stands for infinity while resampling, where ∞ - ∞ would give NaN."""


def iqm(scores: Floats, axis: int = -1) -> Floats:
    """The mean without the lowest and the highest quarter."""
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(scores: Floats, *, positive: bool = False) -> Floats | None:
    """The low and the high end for the last axis, which is the seeds'. None if there is only one.

    For a `positive` quantity, such as a number of steps, Student's part stays above 0.
    """
    if (n := scores.shape[-1]) < 2:
        return None
    t, finite = stats.t.ppf(0.975, n - 1), np.clip(scores, -_HUGE, _HUGE)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # of equal scores
        low, high = stats.bootstrap(
            (finite,),
            iqm,
            n_resamples=_RESAMPLES,
            batch=_AT_ONCE,
            axis=-1,
            confidence_level=1 - 2 * stats.norm.sf(t * np.sqrt(n / (n - 1))),
            method="percentile",
            rng=0,
        ).confidence_interval
        if n <= _MOST_SEEDS_FOR_STUDENT:
            # Beside an infinite score this is NaN, which fmin and fmax pass over.
            middle, reach = iqm(scores), t * stats.sem(scores, axis=-1)
            below = middle / (1 + reach / middle) if positive else middle - reach
            low, high = np.fmin(low, below), np.fmax(high, middle + reach)
    ends = np.array([low, high])
    return np.where(abs(ends) > np.sqrt(_HUGE), np.copysign(np.inf, ends), ends)
