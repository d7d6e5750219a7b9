"""Laws of the time T that a transition takes, and the two numbers that solvers need of each:

    φ = E[exp(-αT)]        h = (1 - φ)/α, which is E[T] at α = 0

Neither is computed from the other, because each loses its digits when it is the small one.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from numbers import Real
from typing import NamedTuple, Self, TypeVar

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError
from sojourn.model.scipy_law import ScipyLaw

Times = TypeVar("Times", float, Floats)


class Family(IntEnum):
    FIXED = 0  # a: the time
    GAMMA = 1  # a: shape, b: scale; exponential and Erlang are special cases
    UNIFORM = 2  # a: low, b: high
    WEIBULL = 3  # a: shape, b: scale
    LOGNORMAL = 4  # a: mu, b: sigma
    SCIPY = 5  # a: index into Durations.scipy_laws


class Law(NamedTuple):
    """The distribution of a duration. `Family` says what the parameters a and b are."""

    family: Family
    a: float
    b: float = 0.0


def _are_arrays(*parameters: object) -> bool:
    """As in a vectorized model. `Durations.check` then checks those that matter, and names the state."""
    return any(isinstance(each, np.ndarray) and each.ndim for each in parameters)


def _require_positive(family: str, **parameters: float) -> None:
    for name, value in parameters.items():
        if not (_are_arrays(value) or 0 < value < math.inf):
            raise InputError(f"{family} duration needs a finite {name} above 0, not {value}.")


def fixed(time: float) -> Law:
    if not 0 <= time < math.inf:
        raise InputError(f"A duration must be finite and ≥ 0, not {time}.")
    return Law(Family.FIXED, time)


def exponential(*, mean: float) -> Law:
    """An exponential duration.

    Args:
        mean: The mean time, above 0. It is 1 / rate.
    """
    _require_positive("An exponential", mean=mean)
    return Law(Family.GAMMA, 1.0, mean)


def erlang(*, k: int, mean: float) -> Law:
    """An Erlang duration: the sum of `k` independent exponential phases with equal means.

    Args:
        k: The number of phases, at least 1.
        mean: The mean time of all the phases together, above 0.
    """
    _require_positive("An erlang", k=k, mean=mean)
    if np.any(k % 1):
        raise InputError(f"An erlang duration needs a whole k, not {k}. Use gamma instead.")
    return Law(Family.GAMMA, k, mean / k)


def gamma(*, shape: float, scale: float) -> Law:
    """A gamma duration, whose mean is shape × scale.

    Args:
        shape: Above 0. A shape of 1 gives the exponential law.
        scale: A time above 0. It is 1 / rate.
    """
    _require_positive("A gamma", shape=shape, scale=scale)
    return Law(Family.GAMMA, shape, scale)


def uniform(*, low: float, high: float) -> Law:
    """A duration that is uniform between two times.

    Args:
        low: The shortest time, at least 0.
        high: The longest time, finite and at least `low`.
    """
    if _are_arrays(low, high):
        return Law(Family.UNIFORM, low, high)
    if not 0 <= low <= high < math.inf:
        raise InputError(f"A uniform duration needs 0 ≤ low ≤ high, not {low} and {high}.")
    return Law(Family.UNIFORM, low, high) if low < high else fixed(low)


def weibull(*, shape: float, scale: float) -> Law:
    """A Weibull duration, for which P(T > t) = exp(-(t / scale)^shape).

    Args:
        shape: At least 0.01. Above 1, the hazard rate rises with time.
        scale: The time, above 0, by which 63% of durations have ended.
    """
    _require_positive("A weibull", shape=shape, scale=scale)
    if not _are_arrays(shape) and shape < 0.01:
        raise InputError(f"A weibull duration needs a shape of at least 0.01, not {shape}.")
    return Law(Family.WEIBULL, shape, scale)


def lognormal(*, mu: float, sigma: float) -> Law:
    """A lognormal duration: exp(X), where X is normal.

    Args:
        mu: The mean of X, between -100 and 100.
        sigma: The standard deviation of X, above 0 and at most 20.
    """
    _require_positive("A lognormal", sigma=sigma)
    if not (_are_arrays(mu, sigma) or (sigma <= 20 and abs(mu) <= 100)):
        raise InputError(
            f"A lognormal duration needs |mu| ≤ 100 and sigma ≤ 20, not {mu} and {sigma}. "
            "They are the mean and deviation of the time's logarithm."
        )
    return Law(Family.LOGNORMAL, mu, sigma)


FAMILIES: dict[str, Callable[..., Law]] = {
    law.__name__: law for law in (exponential, erlang, gamma, uniform, weibull, lognormal)
}


@dataclass(frozen=True)
class Durations:
    """Many laws, with one array for each field of `Law`."""

    family: Ints
    a: Floats
    b: Floats
    scipy_laws: tuple[ScipyLaw, ...] = ()

    @classmethod
    def fixed(cls, times: Floats) -> Self:
        zeros = np.broadcast_to(0.0, len(times))
        return cls(np.broadcast_to(np.int8(Family.FIXED), len(times)), times, zeros)

    @classmethod
    def of(cls, durations: Iterable[object]) -> Self:
        """From numbers, this module's laws and `scipy.stats` distributions."""
        scipy_laws: dict[ScipyLaw, int] = {}

        def encode(duration: object) -> Law:
            law = as_law(duration)
            if isinstance(law, Law):
                return law
            return Law(Family.SCIPY, scipy_laws.setdefault(law, len(scipy_laws)))

        table = np.fromiter(map(encode, durations), "i1,f8,f8")
        return cls(table["f0"].copy(), table["f1"].copy(), table["f2"].copy(), tuple(scipy_laws))

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, index: Ints | slice) -> "Durations":
        return Durations(self.family[index], self.a[index], self.b[index], self.scipy_laws)

    def law(self, index: int) -> Law | ScipyLaw:
        family, a = Family(self.family[index]), float(self.a[index])
        return (
            self.scipy_laws[int(a)]
            if family == Family.SCIPY
            else Law(family, a, float(self.b[index]))
        )

    def check(self, where: Callable[[int], str]) -> None:
        """Refuse what the functions that make a law would, had they been given plain numbers."""
        a, b = self.a, self.b
        valid = {
            Family.FIXED: a >= 0,
            Family.GAMMA: (a > 0) & (b > 0),
            Family.UNIFORM: (a >= 0) & (a <= b),
            Family.WEIBULL: (a >= 0.01) & (b > 0),
            Family.LOGNORMAL: (abs(a) <= 100) & (b > 0) & (b <= 20),
            Family.SCIPY: a >= 0,
        }
        if not (fine := np.choose(self.family, list(valid.values())) & np.isfinite(a + b)).all():
            k = int(fine.argmin())
            family = Family(self.family[k])
            numbers = f"{a[k]:g} and {b[k]:g}" if family else f"{a[k]:g}"
            raise InputError(f"{where(k)}: a {family.name.lower()} duration cannot have {numbers}.")

    def draw(self, rng: np.random.Generator) -> Floats:
        """One time at random from each law."""
        times = np.array(self.a)
        for family in map(Family, np.unique(self.family)):
            chosen = np.flatnonzero(self.family == family)
            a, b = self.a[chosen], self.b[chosen]
            if family != Family.SCIPY:
                times[chosen] = _drawn(family, a, b, rng)
                continue
            for index in np.unique(a):
                own = chosen[a == index]
                times[own] = self.scipy_laws[int(index)].quantile(rng.random(len(own)))
        return times

    @property
    def alike(self) -> bool:
        return all((column == column[0]).all() for column in (self.family, self.a, self.b))

    def discount(self, rate: float) -> tuple[Floats, Floats]:
        """φ and h of every law at the discount rate α."""
        if not self.family.any():
            return _closed_form(Family.FIXED, self.a, self.b, rate)
        phi, time = np.empty((2, len(self)))
        for family in map(Family, np.unique(self.family)):
            chosen = self.family == family
            a, b = self.a[chosen], self.b[chosen]
            if family in (Family.FIXED, Family.GAMMA, Family.UNIFORM):
                phi[chosen], time[chosen] = _closed_form(family, a, b, rate)
            else:
                distinct, which = np.unique(a + 1j * b, return_inverse=True)
                pairs = [self._integrate(family, each.real, each.imag, rate) for each in distinct]
                phi[chosen], time[chosen] = np.array(pairs)[which].T
        return phi, time

    def _integrate(self, family: Family, a: float, b: float, rate: float) -> tuple[float, float]:
        if family == Family.SCIPY:
            return self.scipy_laws[int(a)].discount(rate)
        # In z, a standardised log T, the integrands are analytic and vanish at both ends,
        # so the trapezoid rule is exact to rounding.
        if family == Family.LOGNORMAL:
            z = _grid(-12, 12 + b, 0.2 / max(b, 1))
            log_times, density = a + b * z, np.exp(-z * z / 2)
        else:
            z = _grid(-60, math.log(50 + 5 / a), 0.2 * min(a, 1))
            log_times, density = math.log(b) + z / a, np.exp(z - np.exp(z))
        times = np.exp(np.minimum(log_times, 690))
        phi, time = _closed_form(Family.FIXED, times, times, rate)
        return phi @ density / density.sum(), time @ density / density.sum()


def as_law(duration: object) -> Law | ScipyLaw:
    """A checked law, from a number, a law or a `scipy.stats` distribution."""
    if isinstance(duration, Law | ScipyLaw):
        return duration
    if isinstance(duration, float | int | Real):
        return fixed(float(duration))
    return ScipyLaw.of(duration)


def draw(duration: object, rng: np.random.Generator) -> float:
    """One time at random."""
    law = as_law(duration)
    if isinstance(law, ScipyLaw):
        return float(law.quantile(np.array(rng.random())))
    return _drawn(*law, rng)


def _drawn(family: Family, a: Times, b: Times, rng: np.random.Generator) -> Times:
    match family:
        case Family.WEIBULL:
            return b * rng.weibull(a)
        case Family.GAMMA:
            return rng.gamma(a, b)
        case Family.UNIFORM:
            return rng.uniform(a, b)
        case Family.LOGNORMAL:
            return rng.lognormal(a, b)
    return a


def _grid(low: float, high: float, step: float) -> Floats:
    return np.linspace(low, high, math.ceil((high - low) / step))


def _closed_form(family: Family, a: Floats, b: Floats, rate: float) -> tuple[Floats, Floats]:
    if rate == 0:
        mean = a if family == Family.FIXED else a * b if family == Family.GAMMA else (a + b) / 2
        return np.broadcast_to(1.0, len(a)), mean
    if family == Family.FIXED:
        log_phi = -rate * a
    elif family == Family.GAMMA:
        log_phi = -a * np.log1p(rate * b)
    else:
        width = rate * (b - a)
        series = -width / 2 + width**2 / 24 - width**4 / 2880 + width**6 / 181440
        wide = np.maximum(width, 0.03)
        log_phi = -rate * a + np.where(width < 0.03, series, np.log(-np.expm1(-wide) / wide))
    return np.exp(log_phi), np.expm1(log_phi) / -rate
