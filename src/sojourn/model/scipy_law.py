"""Any `scipy.stats` distribution as a duration. `durations` defines φ and h."""

import math
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.model import quadrature

if TYPE_CHECKING:
    from sojourn.model.scipy_adapters import Adapter

MAX_LATTICE_POINTS = 10_000_000
_ACCURACY, _EPSILON = 1e-12, float(np.finfo(float).eps)


class ScipyLaw:
    """A distribution that is checked to be a duration, and that remembers its φ and h."""

    def __init__(self, adapter: "Adapter") -> None:
        self._adapter, self.distribution = adapter, adapter.distribution
        try:
            low, high = self.distribution.support()
            self.low, self.high = float(low), float(high)
            if -4 * _EPSILON * abs(adapter.shift) <= self.low < 0:  # as in truncnorm(-mu / sd, …)
                self.low = 0.0
            self.mean = self._mean() if self.low >= 0 else math.nan
        except (AttributeError, TypeError):
            raise _not_a_duration(self.distribution) from None
        if not self.low >= 0:
            raise InputError(
                f"A duration must be ≥ 0, and this distribution starts at {self.low}. "
                "Check its parameters, or truncate it."
            )
        if not 0 <= self.mean < math.inf:
            raise InputError(
                f"A duration must have a finite mean, and this distribution's is {self.mean}. "
                "Truncate it."
            )
        self._discounts = {0.0: (1.0, self.mean)}

    @staticmethod
    def of(distribution: object) -> "ScipyLaw":
        """The same law for the same distribution, so that its integrals are done once."""
        from sojourn.model.scipy_adapters import adapt

        if (adapter := adapt(distribution)) is None:
            raise _not_a_duration(distribution)
        return _cached_law(adapter)

    def quantile(self, probability: Floats) -> Floats:
        if self._may_lie_in_far_tail:
            return self._adapter.upper_quantile(1 - probability)
        return self._adapter.quantile(probability)

    def upper_quantile(self, probability: Floats) -> Floats:
        return self._adapter.upper_quantile(probability)

    def survival(self, time: Floats) -> Floats:
        return self._adapter.survival(time)

    @property
    def corners(self) -> Floats:
        """Where the density is known to change abruptly."""
        ends = [self.low] if self.high == math.inf else [self.low, self.high]
        return np.append(self._adapter.jumps(self.low, self.high), ends)

    @property
    def is_discrete(self) -> bool:
        return self._adapter.discrete

    def values_until(self, horizon: float) -> tuple[Floats, Floats]:
        """A discrete law's times and probabilities. Those far past the horizon are merged."""
        times, mass = self._masses(0.0)
        times, which = np.unique(np.minimum(times, 2 * horizon), return_inverse=True)
        mass = np.bincount(which, mass).astype(float)
        return times[mass > _EPSILON**2], mass[mass > _EPSILON**2]

    @cached_property
    def _may_lie_in_far_tail(self) -> bool:
        """Truncated far into its upper tail, a law only has accurate quantiles from that side."""
        return self.high == math.inf and self._adapter.from_truncate

    def discount(self, rate: float) -> tuple[float, float]:
        """φ and h at the discount rate α."""
        if rate not in self._discounts:
            discrete = self._adapter.discrete
            self._discounts[rate] = self._sum(rate) if discrete else self._integrate(rate)
        return self._discounts[rate]

    def _mean(self) -> float:
        if (mean := self._adapter.trusted_mean()) is not None:
            return mean
        if self._adapter.discrete:
            times, mass = self._masses(0.0)
            return float(times[mass > 0] @ mass[mass > 0])
        if not self._adapter.mean_as_last_resort:
            return self._integrate(0.0)[1]
        with np.errstate(all="ignore"):
            found = self._over_density(self._cuts(0.0), 0.0)
        return found[1] if found else float(self.distribution.mean())

    def _sum(self, rate: float) -> tuple[float, float]:
        times, mass = self._masses(rate)
        return float(mass @ np.exp(-rate * times)), float(mass @ np.expm1(-rate * times) / -rate)

    def _masses(self, rate: float) -> tuple[Floats, Floats]:
        """A discrete law's times and probabilities. Those too late to matter merge, at infinity."""
        if (listed := self._adapter.listed_values()) is not None:
            values, probabilities = listed
            return values + (self.low - values[0]), probabilities
        unshifted = self._adapter.unshifted()
        counts, survival = unshifted.distribution, unshifted.survival
        first, last = map(float, counts.support())
        span = 64
        while first + span < last and survival(first + span) * math.exp(-rate * span) > 1e-18:
            if span > MAX_LATTICE_POINTS:
                raise InputError(
                    f"A discrete duration spreads over more than {MAX_LATTICE_POINTS:,} values. "
                    "Use a continuous law."
                )
            if survival(first + span) == survival(first + span // 2) < 1e-14:
                break  # what is left is SciPy's rounding of 1 - cdf
            span *= 2
        steps = np.arange(min(span, last - first) + 1)
        beyond = survival(first + steps[-1])
        # So small a mass may be rounding, which at infinity would count for 1/α.
        rest = self.low + steps[-1] if beyond < 1e-14 else math.inf
        return np.append(self.low + steps, rest), np.append(counts.pmf(first + steps), beyond)

    def _integrate(self, rate: float) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            cuts = self._cuts(rate)
            found = self._over_density(cuts, rate)
            found = found or quadrature.over_tails(
                self.distribution.cdf, self._adapter.survival, cuts, rate, self._accuracy(cuts)
            )
        if found is None:
            raise InputError(
                f"The duration {self._adapter.name} has no finite mean, or is too irregular to "
                "integrate. Truncate it, use a smoother law, or list its values as separate outcomes."
            )
        return found

    def _accuracy(self, cuts: Floats) -> float:
        """The relative accuracy to ask for. A narrow law far from its `loc` loses digits in x - loc."""
        width = np.ptp(cuts[np.isfinite(cuts)])
        return float(np.clip(100 * _EPSILON * abs(self._adapter.shift) / width, _ACCURACY, 1e-3))

    def _over_density(self, cuts: Floats, rate: float) -> tuple[float, float] | None:
        density, unnormalised = self.distribution.pdf, self._adapter.unnormalised
        return quadrature.over_density(
            density, cuts, rate, self._accuracy(cuts), up_to_a_factor=unnormalised
        )

    def _cuts(self, rate: float) -> Floats:
        """Where to split the integral so that it misses no peak: at quantiles and multiples of 1/α."""
        adapter, tails = self._adapter, quadrature.TAIL_PROBABILITIES
        quantiles = [adapter.quantile(tails), adapter.upper_quantile(tails[:-1])]
        scales = self.low + 0.25 ** np.arange(-3, 20) / rate if rate else np.zeros(0)
        cuts = np.concatenate([[self.low], *quantiles, scales, adapter.jumps(self.low, self.high)])
        return np.unique(np.clip([*cuts[np.isfinite(cuts)], self.high], self.low, self.high))


_cached_law = lru_cache(maxsize=4096)(ScipyLaw)


def _not_a_duration(value: object) -> InputError:
    return InputError(
        f"{value!r} is not a duration. Give a number, a law such as "
        "sojourn.exponential(mean=2), or a scipy.stats distribution with its parameters."
    )
