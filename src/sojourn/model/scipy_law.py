"""Any `scipy.stats` distribution as a duration. `durations` defines φ and h."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.model import quadrature

MAX_LATTICE_POINTS = 10_000_000
_ACCURACY, _EPSILON = 1e-12, float(np.finfo(float).eps)
_TAILS = np.array([1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 0.1, 0.3, 0.5])


class ScipyLaw:
    """A frozen distribution such as `stats.gamma(2)`, or a new-style one such as `stats.Uniform`."""

    def __init__(self, distribution: Any) -> None:
        self.distribution, self._new_style = distribution, hasattr(distribution, "icdf")
        self._family = getattr(distribution, "dist", distribution)
        try:
            low, high = distribution.support()
            self.low, self.high = float(low), float(high)
            if -4 * _EPSILON * abs(self._shift) <= self.low < 0:  # as in truncnorm(-mu / sd, …)
                self.low = 0.0
            self.mean = self._mean() if self.low >= 0 else math.nan
        except (AttributeError, TypeError):
            raise InputError(
                f"{distribution!r} is not a duration. Give a number, a law such as "
                "sojourn.exponential(mean=2), or a scipy.stats distribution with its parameters."
            ) from None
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
    def of(distribution: Any) -> "ScipyLaw":
        """The same law for the same distribution, so that its integrals are done once."""
        family: Any = getattr(distribution, "dist", None)
        if type(family).__name__ != f"{getattr(family, 'name', None)}_gen":
            return _shared(_Keyed(distribution, id(distribution)))
        # Model functions freeze a distribution anew at each call.
        parameters = [*enumerate(distribution.args), *distribution.kwds.items()]
        exact = tuple((name, np.asarray(value, float).tobytes()) for name, value in parameters)
        key: tuple[object, ...] = type(family), family.a, family.b, exact
        return _shared(_Keyed(distribution, key))

    def quantile(self, probability: Floats) -> Floats:
        if hasattr(self.distribution, "lb") and self.high == math.inf:
            return self.distribution.iccdf(1 - probability)  # right even if cut far into the tail
        return self._method("ppf", "icdf")(probability)

    def discount(self, rate: float) -> tuple[float, float]:
        """φ and h at the discount rate α."""
        if rate not in self._discounts:
            self._discounts[rate] = self._sum(rate) if self._discrete else self._integrate(rate)
        return self._discounts[rate]

    def _method(self, classic: str, new_style: str) -> Callable[[Floats | float], Floats]:
        return getattr(self.distribution, new_style if self._new_style else classic)

    @cached_property
    def _discrete(self) -> bool:
        if not self._new_style:
            return hasattr(self._family, "pmf")
        # SciPy does not export this class, and asking a continuous law for its pmf can recurse.
        ancestors = type(self.distribution).__mro__
        return any(ancestor.__name__ == "DiscreteDistribution" for ancestor in ancestors)

    def _mean(self) -> float:
        """SciPy's own where it has a sound formula, and otherwise ours.

        Its quadrature misses narrow peaks, its sums stop after 1,000 terms, and its formulas for
        truncated laws cancel.
        """
        if self._new_style and not self._discrete:
            with suppress(NotImplementedError):
                return float(self.distribution.mean(method="formula"))
            return self._integrate(0.0)[1]
        if self._new_style or _has_sound_moments(self._family):
            return float(self.distribution.mean())
        if self._discrete:
            times, mass = self._masses(0.0)
            return float(times[mass > 0] @ mass[mass > 0])
        with np.errstate(all="ignore"):
            found = self._over_density(self._cuts(0.0), 0.0)
        return found[1] if found else float(self.distribution.mean())

    def _sum(self, rate: float) -> tuple[float, float]:
        times, mass = self._masses(rate)
        return float(mass @ np.exp(-rate * times)), float(mass @ np.expm1(-rate * times) / -rate)

    def _masses(self, rate: float) -> tuple[Floats, Floats]:
        """The times that the discount leaves a weight, then infinity for all the rest."""
        if hasattr(self._family, "xk"):
            return self._family.xk + (self.low - self._family.xk[0]), self._family.pk
        counts = _unshifted(self.distribution)
        survival = counts.ccdf if self._new_style else counts.sf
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
        survival = self._method("sf", "ccdf")
        with np.errstate(all="ignore"):
            cuts = self._cuts(rate)
            found = self._over_density(cuts, rate)
            found = found or quadrature.over_tails(
                self.distribution.cdf, survival, cuts, rate, self._accuracy(cuts)
            )
        if found is None:
            name = getattr(self._family, "name", self._family)
            raise InputError(
                f"The duration {name} has no finite mean, or is too irregular to "
                "integrate. Truncate it, use a smoother law, or list its values as separate outcomes."
            )
        return found

    @property
    def _shift(self) -> float:
        """A frozen law's `loc`."""
        if self._family is self.distribution:
            return 0.0
        placed = self.distribution.args[self._family.numargs :]
        return float(placed[0] if placed else self.distribution.kwds.get("loc", 0))

    def _accuracy(self, cuts: Floats) -> float:
        """A sliver far from its `loc` is only known to the digits that their difference keeps."""
        width = np.ptp(cuts[np.isfinite(cuts)])
        return float(np.clip(100 * _EPSILON * abs(self._shift) / width, _ACCURACY, 1e-3))

    def _over_density(self, cuts: Floats, rate: float) -> tuple[float, float] | None:
        # Cut to a sliver, SciPy's truncated Weibull keeps its shape but not its area.
        rough_area = getattr(self._family, "name", None) == "truncweibull_min"
        return quadrature.over_density(
            self.distribution.pdf, cuts, rate, self._accuracy(cuts), up_to_a_factor=rough_area
        )

    def _cuts(self, rate: float) -> Floats:
        """The law's quantiles and the discount's own scales, so that no peak lies within a piece."""
        quantiles = [self._method("ppf", "icdf")(_TAILS), self._method("isf", "iccdf")(_TAILS[:-1])]
        scales = self.low + 0.25 ** np.arange(-3, 20) / rate if rate else np.zeros(0)
        cuts = np.concatenate([[self.low], *quantiles, scales, self._corners()])
        return np.unique(np.clip([*cuts[np.isfinite(cuts)], self.high], self.low, self.high))

    def _corners(self) -> Floats:
        """Where a histogram or a mixture is known to jump."""
        if (edges := getattr(self._family, "_hbins", None)) is not None:
            return self.low + (edges - edges[0]) * (self.high - self.low) / np.ptp(edges)
        parts = getattr(self.distribution, "components", [])
        return np.ravel([[*part.support(), *part.icdf([*_TAILS, *1 - _TAILS])] for part in parts])


def _has_sound_moments(family: Any) -> bool:
    own = any(
        not getattr(family, hook).__qualname__.startswith("rv_") for hook in ("_stats", "_munp")
    )
    return own and not family.name.startswith("trunc")


def _unshifted(distribution: Any) -> Any:
    """A discrete law without its `loc`: SciPy's pmf is 0 unless x - loc comes out exactly whole."""
    if (family := getattr(distribution, "dist", None)) is None:
        return distribution
    shapes = {name: value for name, value in distribution.kwds.items() if name != "loc"}
    return family(*distribution.args[: family.numargs], **shapes)


class _Keyed:
    """A distribution that compares by a key, and keeps it alive so that its id stays its own."""

    def __init__(self, distribution: Any, key: Hashable) -> None:
        self.distribution, self.key = distribution, key

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self.key == other.key


@lru_cache(maxsize=4096)
def _shared(keyed: _Keyed) -> ScipyLaw:
    return ScipyLaw(keyed.distribution)
