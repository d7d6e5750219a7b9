"""Whether the records show wear-out: a hazard that rises with age.

The score is the root of twice the log-likelihood ratio for b > 0 in h(t) = a t^b, which is normal under
a constant hazard. Early failures can hide a later rise, so it is repeated on the older ages alone.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from sojourn.core.arrays import Bools
from sojourn.records.lives.exposure import Exposure

_OVERALL, _LATE = 1.75, 2.4
"""The scores needed. A constant hazard reaches one or the other about 6% of the time."""
_LATE_AFTER_A_FALL = 1.5
_LATE_STARTS = 0.1, 0.25, 0.5
"""Where the older ages begin, as shares of the age by which 95% of the failures have come."""


def rises_overall(exposure: Exposure) -> bool:
    return _score(exposure, exposure.time > 0, powers=(0, 50)) > _OVERALL


def rises_late(exposure: Exposure) -> bool:
    watched = exposure.time > 0
    # Where the hazard plainly falls overall, the other test raises no false alarm, so this one may.
    falls = _score(exposure, watched, powers=(-5, 0)) > 3
    failed = exposure.failures.cumsum()
    reach = exposure.edges[1 + failed.searchsorted(0.95 * failed[-1])]
    late = max(
        _score(exposure, watched & (exposure.middles > share * reach), powers=(0, 50))
        for share in _LATE_STARTS
    )
    return late > (_LATE_AFTER_A_FALL if falls else _LATE)


def _score(exposure: Exposure, bands: Bools, powers: tuple[float, float]) -> float:
    """The score of the likeliest b within `powers`, against b = 0."""
    failures, time = exposure.failures[bands], exposure.time[bands]
    if failures.sum() < 3:
        return 0.0
    log_age = np.log(exposure.middles[bands])
    log_age -= np.average(log_age, weights=failures)
    log_share = np.log(time / time.sum())
    found = minimize_scalar(
        lambda power: logsumexp(log_share + power * log_age), bounds=powers, method="bounded"
    )
    return float(np.sqrt(max(-2 * failures.sum() * found.fun, 0.0)))
