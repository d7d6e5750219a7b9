"""One interface to SciPy's two kinds of distribution.

Importing `scipy.stats` is slow, so this module is only imported once a distribution is met.
"""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import stats
from scipy.stats.distributions import rv_frozen

from sojourn.core.arrays import Floats
from sojourn.model.quadrature import TAIL_PROBABILITIES


def adapt(distribution: object) -> "Adapter | None":
    """None for anything but a `scipy.stats` distribution."""
    if isinstance(distribution, rv_frozen):
        return Classic(distribution, distribution.dist, distribution.args, distribution.kwds)
    if isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
        return Classic(distribution, distribution, (), {})
    if _is_a(distribution, "ContinuousDistribution", "DiscreteDistribution", "Mixture"):
        return NewStyle(distribution)
    return None


def _is_a(value: object, *classes: str) -> bool:
    """`isinstance` by name, for the classes that SciPy does not export or that 1.15 lacks."""
    return any(
        ancestor.__name__ in classes and ancestor.__module__.startswith("scipy.")
        for ancestor in type(value).__mro__
    )


class Adapter(ABC):
    """A distribution, which SciPy leaves untyped. Adapters with the same `key` are equal."""

    mean_as_last_resort = False
    """Whether to accept SciPy's own mean if integrating the density fails."""

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        self.key: object = id(distribution)  # cannot be reused while the adapter holds the object

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Adapter) and self.key == other.key

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def discrete(self) -> bool: ...

    @abstractmethod
    def survival(self, time: Floats | float) -> Floats: ...

    @abstractmethod
    def quantile(self, probability: Floats) -> Floats: ...

    @abstractmethod
    def upper_quantile(self, probability: Floats) -> Floats:
        """The inverse of `survival`."""

    @abstractmethod
    def trusted_mean(self) -> float | None:
        """SciPy's mean, unless it may be inaccurate.

        Its quadrature misses narrow peaks, its sums stop after 1,000 terms, and its formulas for
        truncated laws cancel.
        """

    @abstractmethod
    def jumps(self, low: float, high: float) -> Floats:
        """Where the density is known to change abruptly, given the ends of the support."""

    @property
    def shift(self) -> float:
        """The distribution's `loc`."""
        return 0.0

    def unshifted(self) -> "Adapter":
        """A discrete law without its `loc`: SciPy's pmf is 0 unless x - loc is exactly whole."""
        return self

    def listed_values(self) -> tuple[Floats, Floats] | None:
        """The unshifted values and their probabilities, if the law was given as such a list."""
        return None

    @property
    def unnormalised(self) -> bool:
        """Whether the density may only be right up to a factor."""
        return False

    @property
    def from_truncate(self) -> bool:
        """Whether `stats.truncate` made this law, or one that it is a transformation of."""
        return False


class Classic(Adapter):
    """Frozen, as `stats.gamma(2)` is; or a family that needs no parameters, such as a histogram."""

    mean_as_last_resort = True

    def __init__(
        self,
        distribution: rv_frozen | stats.rv_continuous | stats.rv_discrete,
        family: stats.rv_continuous | stats.rv_discrete,
        args: tuple[Any, ...],
        kwds: dict[str, Any],
    ) -> None:
        super().__init__(distribution)
        self._family, self._args, self._kwds = family, args, kwds
        # Model functions freeze a distribution anew at each call, so compare SciPy's own families
        # by their parameters. Any other family may hold data of its own.
        if distribution is not family and type(family).__name__ == f"{family.name}_gen":
            parameters = [*enumerate(args), *kwds.items()]
            exact = tuple((name, np.asarray(value, float).tobytes()) for name, value in parameters)
            self.key = type(family), family.a, family.b, exact

    @property
    def name(self) -> str:
        return self._family.name

    @property
    def discrete(self) -> bool:
        return isinstance(self._family, stats.rv_discrete)

    def survival(self, time: Floats | float) -> Floats:
        return self.distribution.sf(time)

    def quantile(self, probability: Floats) -> Floats:
        return self.distribution.ppf(probability)

    def upper_quantile(self, probability: Floats) -> Floats:
        return self.distribution.isf(probability)

    def trusted_mean(self) -> float | None:
        hooks = self._family._stats, self._family._munp
        has_formula = any(not hook.__qualname__.startswith("rv_") for hook in hooks)
        trusted = has_formula and not self.name.startswith("trunc")
        return float(self.distribution.mean()) if trusted else None

    def jumps(self, low: float, high: float) -> Floats:
        if not isinstance(self._family, stats.rv_histogram):
            return np.zeros(0)
        edges = self._family._hbins
        return low + (edges - edges[0]) * (high - low) / np.ptp(edges)

    @property
    def shift(self) -> float:
        positional = self._args[self._family.numargs :]
        return float(positional[0] if positional else self._kwds.get("loc", 0))

    def unshifted(self) -> Adapter:
        if self.distribution is self._family:
            return self
        args = self._args[: self._family.numargs]
        kwds = {name: value for name, value in self._kwds.items() if name != "loc"}
        return Classic(self._family(*args, **kwds), self._family, args, kwds)

    def listed_values(self) -> tuple[Floats, Floats] | None:
        return (self._family.xk, self._family.pk) if _is_a(self._family, "rv_sample") else None

    @property
    def unnormalised(self) -> bool:
        # Truncated to a very narrow range, SciPy's Weibull keeps its shape but not its area.
        return self.name == "truncweibull_min"


class NewStyle(Adapter):
    """A random variable such as `stats.Uniform(a=1, b=2)`, or a transformation or mixture of them."""

    @property
    def name(self) -> str:
        return str(self.distribution)

    @property
    def discrete(self) -> bool:
        return _is_a(self.distribution, "DiscreteDistribution")

    def survival(self, time: Floats | float) -> Floats:
        return self.distribution.ccdf(time)

    def quantile(self, probability: Floats) -> Floats:
        return self.distribution.icdf(probability)

    def upper_quantile(self, probability: Floats) -> Floats:
        return self.distribution.iccdf(probability)

    def trusted_mean(self) -> float | None:
        if self.discrete:
            return float(self.distribution.mean())
        with suppress(NotImplementedError):
            return float(self.distribution.mean(method="formula"))
        return None

    def jumps(self, low: float, high: float) -> Floats:
        if not isinstance(self.distribution, stats.Mixture):
            return np.zeros(0)
        levels = [*TAIL_PROBABILITIES, *1 - TAIL_PROBABILITIES]
        parts = self.distribution.components
        return np.ravel([[*part.support(), *part.icdf(levels)] for part in parts])

    @property
    def from_truncate(self) -> bool:
        law = self.distribution
        while _is_a(law, "TransformedDistribution"):
            if _is_a(law, "TruncatedDistribution"):
                return True
            law = law._dist
        return False
