"""Student's interval for a mean, corrected for skewness (Willink, 2005).

Queues and rare costs have much of that. With n runs, their standard error s and skewness γ, the interval
reaches from the mean by

    -s G(±t)        G(t) = (∛(1 + 6a(t - a)) - 1) / 2a        a = γ / 6√n
"""

import numpy as np
from scipy.special import stdtrit

from sojourn.core.arrays import Floats


def spread_of_mean(deviations: Floats) -> tuple[float, float, float]:
    """The standard error, and how far the 95% interval reaches below and above the mean."""
    n, deviation = len(deviations), deviations.std(ddof=1)
    if not deviation:
        return 0.0, 0.0, 0.0
    standard = (deviations - deviations.mean()) / deviation
    a = n * np.sum(standard**3) / ((n - 1) * max(n - 2, 1)) / (6 * np.sqrt(n))
    shifted = stdtrit(n - 1, 0.975) * np.array([1, -1]) - a
    root = np.cbrt(1 + 6 * a * shifted)
    below, above = abs(3 * shifted / (root**2 + root + 1))  # G, in a form that holds at a = 0
    error = float(deviation / np.sqrt(n))
    return error, float(error * below), float(error * above)
