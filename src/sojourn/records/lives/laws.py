"""The five lifetime distributions, by their cumulative hazards H = -log S.

    exponential  t/mean                       lognormal  -log Φ((mu - log t)/sigma)
    weibull      (t/scale)^shape              gompertz   (hazard/growth)(exp(growth t) - 1)
    gamma        -log Q(shape, t/scale)

A law is held as a `level`, log H at a typical age of failure, and a `form` that sets its shape. The
two are nearly independent in the likelihood even when few lives end, which shape and scale are not.
They may be columns of numbers, for many draws of a law at once.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from scipy import special

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError, did_you_mean

LEVELS = (-30.0, 5.0)
_TINY = 1e-300
_LARGEST_EXPONENT = 200.0


class LifeLaw(Protocol):
    name: ClassVar[str]

    def cumulative_hazard(self, age: Floats) -> Floats: ...

    def parameters(self) -> dict[str, float]: ...


@dataclass(frozen=True)
class Law(ABC):
    typical_age: float
    level: float | Floats
    form: float | Floats

    name: ClassVar[str]
    forms: ClassVar[tuple[float, float]]
    """The least and greatest `form`."""
    parameter_count: ClassVar[int] = 2

    @abstractmethod
    def cumulative_hazard(self, age: Floats) -> Floats: ...

    @abstractmethod
    def log_hazard(self, age: Floats) -> Floats: ...

    @abstractmethod
    def parameters(self) -> dict[str, float]: ...


class Exponential(Law):
    name = "exponential"
    forms = (0.0, 0.0)
    parameter_count = 1

    def cumulative_hazard(self, age: Floats) -> Floats:
        return np.exp(self.level) * age / self.typical_age

    def log_hazard(self, age: Floats) -> Floats:
        return self.level - np.log(self.typical_age) + np.zeros_like(age)

    def parameters(self) -> dict[str, float]:
        return {"mean": float(self.typical_age * np.exp(-self.level))}


class Weibull(Law):
    """`form` is log shape."""

    name = "weibull"
    forms = (-3.0, 5.0)

    def cumulative_hazard(self, age: Floats) -> Floats:
        exponent = self.level + np.exp(self.form) * _log(age / self.typical_age)
        return np.exp(np.minimum(exponent, _LARGEST_EXPONENT)) * (age > 0)

    def log_hazard(self, age: Floats) -> Floats:
        log_cumulative = self.level + np.exp(self.form) * _log(age / self.typical_age)
        return log_cumulative + self.form - _log(age)

    def parameters(self) -> dict[str, float]:
        shape = float(np.exp(self.form))
        return {"shape": shape, "scale": float(self.typical_age * np.exp(-self.level / shape))}


class Gamma(Law):
    """`form` is log shape."""

    name = "gamma"
    forms = (-2.5, 9.0)

    def _scale(self) -> Floats:
        shape, hazard = np.exp(self.form), np.exp(self.level)
        young = special.gammaincinv(shape, -np.expm1(-hazard))
        old = special.gammainccinv(shape, np.exp(-hazard))
        return self.typical_age / np.where(hazard < 1, young, old)

    def cumulative_hazard(self, age: Floats) -> Floats:
        shape, x = np.exp(self.form), age / self._scale()
        survival = special.gammaincc(shape, x)
        # Where that underflows, the first term of its expansion in 1/x takes over.
        far = x - (shape - 1) * _log(x) + special.gammaln(shape)
        return np.where(survival > _TINY, -_log(survival), far)

    def log_hazard(self, age: Floats) -> Floats:
        shape, x = np.exp(self.form), age / self._scale()
        log_density = shape * _log(x) - x - special.gammaln(shape) - _log(age)
        return log_density + self.cumulative_hazard(age)

    def parameters(self) -> dict[str, float]:
        return {"shape": float(np.exp(self.form)), "scale": float(self._scale())}


class Lognormal(Law):
    """`form` is -log sigma."""

    name = "lognormal"
    forms = (-2.5, 5.0)

    def _score(self, age: Floats) -> Floats:
        typical = -special.ndtri_exp(-np.exp(self.level))
        return typical + np.exp(self.form) * _log(age / self.typical_age)

    def cumulative_hazard(self, age: Floats) -> Floats:
        return -special.log_ndtr(-self._score(age))

    def log_hazard(self, age: Floats) -> Floats:
        z = self._score(age)
        log_density = -(z * z + np.log(2 * np.pi)) / 2 + self.form - _log(age)
        return log_density - special.log_ndtr(-z)

    def parameters(self) -> dict[str, float]:
        sigma = float(np.exp(-self.form))
        score = float(self._score(np.array(self.typical_age)))
        return {"mu": float(np.log(self.typical_age)) - sigma * score, "sigma": sigma}


class Gompertz(Law):
    """`form` is growth × typical age. Below 0, some lives would never end."""

    name = "gompertz"
    forms = (1e-9, 100.0)

    def _log_first_hazard(self) -> Floats:
        return self.level - np.log(self.typical_age * special.exprel(self.form))

    def cumulative_hazard(self, age: Floats) -> Floats:
        exponent = np.minimum(self.form * age / self.typical_age, _LARGEST_EXPONENT)
        return np.exp(self._log_first_hazard()) * age * special.exprel(exponent)

    def log_hazard(self, age: Floats) -> Floats:
        exponent = np.minimum(self.form * age / self.typical_age, _LARGEST_EXPONENT)
        return self._log_first_hazard() + exponent

    def parameters(self) -> dict[str, float]:
        hazard = float(np.exp(self._log_first_hazard()))
        return {"hazard": hazard, "growth": float(self.form / self.typical_age)}


class LogLogistic(Law):
    """H = log(1 + (t/scale)^shape), and `form` is log shape. It is used only in the intervals.

    Its hazard rises like the others' and then falls, so that replacing early may not pay.
    """

    name = "log-logistic"
    forms = (0.1, 5.0)

    def _log_odds(self, age: Floats) -> Floats:
        typical = np.log(np.expm1(np.exp(self.level)))
        return typical + np.exp(self.form) * _log(age / self.typical_age)

    def cumulative_hazard(self, age: Floats) -> Floats:
        return np.logaddexp(0, self._log_odds(age))

    def log_hazard(self, age: Floats) -> Floats:
        return special.log_expit(self._log_odds(age)) + self.form - _log(age)

    def parameters(self) -> dict[str, float]:
        shape, odds = float(np.exp(self.form)), float(self._log_odds(np.array(self.typical_age)))
        return {"shape": shape, "scale": self.typical_age * float(np.exp(-odds / shape))}


LAWS: tuple[type[Law], ...] = (Exponential, Weibull, Gamma, Lognormal, Gompertz)
"""In order of preference, where they fit alike."""


def law_named(name: str) -> type[Law]:
    by_name = {law.name: law for law in LAWS}
    if (key := str(name).strip().lower().replace("-", "")) not in by_name:
        raise InputError(
            f"There is no law {name!r}.{did_you_mean(key, by_name)} "
            f"The laws are: {', '.join(by_name)}."
        )
    return by_name[key]


def _log(x: Floats) -> Floats:
    return np.log(np.maximum(x, _TINY))
