"""Whether the records show wear-out: a hazard that rises with age.

The test is the signed root of the likelihood ratio for b > 0 in h(t) = a t^b, which is normal under a
constant hazard. Early failures can hide a later rise, so it is repeated on the older ages alone.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from sojourn.arrays import Bools
from sojourn.records.lives.exposure import Exposure

_SCORE_NEEDED = {0.0: 1.75, 0.25: 2.5, 0.5: 2.5, 0.75: 2.5}
"""By the share of failures left out. A constant hazard passes one of them about 6% of the time."""


def wear_is_shown(exposure: Exposure) -> bool:
    earlier = (exposure.failures.cumsum() - exposure.failures) / exposure.failures.sum()
    return any(
        _rise_score(exposure, (earlier >= share) & (exposure.time > 0)) > needed
        for share, needed in _SCORE_NEEDED.items()
    )


def _rise_score(exposure: Exposure, bands: Bools) -> float:
    failures, time = exposure.failures[bands], exposure.time[bands]
    if failures.sum() < 3:
        return 0.0
    log_age = np.log(exposure.middles[bands])
    log_age -= np.average(log_age, weights=failures)
    log_share = np.log(time / time.sum())
    found = minimize_scalar(
        lambda power: logsumexp(log_share + power * log_age), bounds=(0, 50), method="bounded"
    )
    return float(np.sqrt(max(-2 * failures.sum() * found.fun, 0.0)))
