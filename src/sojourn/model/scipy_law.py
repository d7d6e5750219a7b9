"""Any `scipy.stats` distribution as a duration, through h = ∫ exp(-αt) P(T > t) dt."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.errors import InputError

MAX_LATTICE_POINTS = 10_000_000
_TAILS = np.array([1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 0.1, 0.3])


class ScipyLaw:
    """A frozen distribution such as `stats.gamma(2)`, or a new-style one such as `stats.Uniform`."""

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        try:
            low, high = distribution.support()
            self.low, self.high, self.mean = float(low), float(high), float(distribution.mean())
        except (AttributeError, TypeError):
            raise InputError(
                f"{distribution!r} is not a duration. Give a number, a law such as "
                "sojourn.exponential(mean=2), or a scipy.stats distribution with its parameters."
            ) from None
        if not (self.low >= 0 and self.mean < np.inf):
            raise InputError(
                "A duration must be ≥ 0 and have a finite mean; this distribution starts at "
                f"{self.low} and has mean {self.mean}. Truncate it."
            )
        self._discounts = {0.0: (1.0, self.mean)}

    @staticmethod
    def of(distribution: Any) -> "ScipyLaw":
        """The same law for the same distribution, so that its integrals are done once."""
        family: Any = getattr(distribution, "dist", None)
        if type(family).__name__ == f"{getattr(family, 'name', None)}_gen":
            # Model functions freeze a distribution anew at each call.
            key = (type(family), family.a, family.b, repr((distribution.args, distribution.kwds)))
            return _shared(_Keyed(distribution, key))
        return _shared(_Keyed(distribution, id(distribution)))

    def quantile(self, probability: Floats) -> Floats:
        return self._method("ppf", "icdf")(probability)

    def discount(self, rate: float) -> tuple[float, float]:
        """φ and h at the discount rate α."""
        if rate not in self._discounts:
            lattice = hasattr(self.distribution, "pmf") and (
                self.distribution.pmf(self.quantile(np.array(0.5))) > 0
            )
            self._discounts[rate] = self._sum(rate) if lattice else self._integrate(rate)
        return self._discounts[rate]

    def _method(self, classic: str, new_style: str) -> Callable[[Any], Floats]:
        return getattr(self.distribution, classic, None) or getattr(self.distribution, new_style)

    def _sum(self, rate: float) -> tuple[float, float]:
        listed = getattr(self.distribution, "dist", self.distribution)
        if hasattr(listed, "xk"):
            times, mass = listed.xk + (self.low - listed.xk[0]), listed.pk
        else:
            last = min(self.high, self.low + 40 / rate, self.low + MAX_LATTICE_POINTS)
            times = np.arange(self.low, last + 1)
            mass = self.distribution.pmf(times)
            beyond = float(self._method("sf", "ccdf")(times[-1]))
            if beyond * np.exp(-rate * times[-1]) > 1e-15:
                raise InputError(
                    f"A discrete duration spreads over more than {MAX_LATTICE_POINTS:,} values. "
                    "Use a continuous law."
                )
            times, mass = np.append(times, np.inf), np.append(mass, beyond)
        return mass @ np.exp(-rate * times), mass @ np.expm1(-rate * times) / -rate

    def _integrate(self, rate: float) -> tuple[float, float]:
        from scipy.integrate import cubature

        # Cuts at the law's quantiles and at the discount's own scale, so that no peak is missed.
        end = min(self.high, self.low + 45 / rate)
        quantiles = self.quantile(np.concatenate([_TAILS, 1 - _TAILS]))
        cuts = np.concatenate([[self.low, end], quantiles, self.low + 0.25 ** np.arange(20) / rate])
        cuts = np.unique(np.clip(cuts[np.isfinite(cuts)], self.low, end))
        widths = np.diff(cuts)
        survival = self._method("sf", "ccdf")

        def integrand(share: Floats) -> Floats:
            times = cuts[:-1] + share * widths
            tails = np.stack([self.distribution.cdf(times), survival(times)], axis=1)
            return (tails * np.exp(-rate * times)[:, None]) @ widths

        result = cubature(integrand, [0.0], [1.0], rtol=1e-12, atol=1e-300, max_subdivisions=2000)
        ended, running = result.estimate
        if not result.error[1] <= 1e-9 * running:
            raise InputError(
                f"The duration with mean {self.mean:g} is too irregular to integrate. "
                "Use a smoother law, or list its values as separate outcomes."
            )
        return rate * ended + np.exp(-rate * end), running - np.expm1(-rate * self.low) / rate


class _Keyed:
    """A distribution that compares by a key, and keeps it alive so that its id stays its own."""

    def __init__(self, distribution: Any, key: Any) -> None:
        self.distribution, self.key = distribution, key

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self.key == other.key


@lru_cache(maxsize=4096)
def _shared(keyed: _Keyed) -> ScipyLaw:
    return ScipyLaw(keyed.distribution)
