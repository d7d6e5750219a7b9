"""φ and h of a continuous law, integrated piece by piece between given cuts:

    φ = ∫ exp(-αt) f(t) dt = α ∫ exp(-αt) P(T ≤ t) dt
    h = ∫ (1 - exp(-αt))/α f(t) dt = ∫ exp(-αt) P(T > t) dt

Integrating the density f is preferred. SciPy has f exactly for every law, whereas a truncated law's
tail probabilities are rough integrals themselves; and ∫ f = 1 checks the result. The tails serve where
f has a pole. Each function returns None if it cannot reach the accuracy.
"""

from collections.abc import Callable

import numpy as np

from sojourn.core.arrays import Floats

Curve = Callable[[Floats], Floats]

TAIL_PROBABILITIES = np.array([1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 0.1, 0.3, 0.5])
"""The quantiles at these probabilities, from either end, make good cuts."""

_NEARER = np.array([1e-100, 1e-30, 1e-10, 1e-3])
_FARTHER = np.array([2, 1e2, 1e6, 1e20, 1e50, 1e60])


def over_density(
    density: Curve, cuts: Floats, rate: float, accuracy: float, *, up_to_a_factor: bool = False
) -> tuple[float, float] | None:
    if endless := np.isinf(cuts[-1]):
        cuts = np.append(cuts[:-1], cuts[-2] * _FARTHER)
    if cuts[0] == 0:
        cuts = np.append(cuts[1] * _NEARER, cuts[1:])
    # Each piece is taken in log t, in which a heavy tail or a pole at 0 is smooth.
    starts = cuts[:-1]
    lengths = np.log1p(np.diff(cuts) / starts)

    def by_piece(share: Floats) -> Floats:
        times = starts * np.exp(share * lengths)
        mass = np.nan_to_num(density(times) * times * lengths, posinf=0.0)
        return np.stack(
            [mass, mass * np.exp(-rate * times), mass * _discounted_time(times, rate)], axis=1
        )

    (mass, phi, time), error = _integral(lambda share: by_piece(share).sum(axis=2), accuracy, 150)
    left_out = by_piece(np.zeros((1, 1)))[0, 2, -1] if endless else 0.0
    whole = abs(mass - 1) <= 10 * accuracy or (up_to_a_factor and 0 < mass < np.inf)
    if whole and error[2] + left_out <= 10 * accuracy * time:
        return float(phi / mass), float(time / mass)
    return None


def over_tails(
    cdf: Curve, survival: Curve, cuts: Floats, rate: float, accuracy: float
) -> tuple[float, float] | None:
    cuts = cuts[np.isfinite(cuts)]
    low, end, widths = cuts[0], cuts[-1], np.diff(cuts)
    areas = np.nan_to_num(survival(cuts)) * cuts * np.exp(-rate * cuts)
    if areas[-1] > 1e-10 * areas.max():  # too much lies beyond the last cut
        return None

    def integrand(share: Floats) -> Floats:
        times = cuts[:-1] + share * widths
        tails = np.stack([cdf(times), survival(times)], axis=1)
        return (tails * np.exp(-rate * times)[:, None]) @ widths

    (before, after), error = _integral(integrand, accuracy, 500)
    if not error[1] <= 1e3 * accuracy * after:
        return None
    return float(rate * before + np.exp(-rate * end)), float(_discounted_time(low, rate) + after)


def _discounted_time(times: Floats, rate: float) -> Floats:
    """h of fixed times."""
    return np.expm1(-rate * times) / -rate if rate else times


def _integral(integrand: Curve, accuracy: float, most_subdivisions: int) -> tuple[Floats, Floats]:
    """The integral from 0 to 1, and its error."""
    from scipy.integrate import cubature

    result = cubature(
        integrand, [0.0], [1.0], rtol=accuracy, atol=1e-300, max_subdivisions=most_subdivisions
    )
    return result.estimate, result.error
