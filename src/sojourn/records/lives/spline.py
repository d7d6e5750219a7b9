"""A hazard of any smooth shape, for lives that follow none of the five laws.

    log h(t) = a + b log t + f(u(t)) + c [t is in the first band]

The cubic spline f has normal second differences (Eilers and Marx's P-spline), so that a stiff one
leaves about a Weibull law. c takes up units that are dead on arrival. Failures by band are Poisson, so
each fit is concave. Fits on two axes u and at several stiffnesses are weighed by their evidence, in
Laplace's approximation.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.interpolate import BSpline, PchipInterpolator
from scipy.linalg import cho_solve, solve_triangular
from scipy.special import softmax

from sojourn.core.arrays import Floats
from sojourn.records.lives.exposure import Exposure

_PIECES = 20
_BENDS = np.geomspace(0.01, 3, 8)
"""The prior standard deviations of a second difference that are tried."""
_DEVIATION_OF = {"level": 30.0, "slope": 10.0, "trend": 1.0, "first band": 3.0}
_TAIL_SLOPES = (-0.5, 30.0)
"""Bounds on the slope of log h against log t, beyond the data. At -1 some lives would never end."""
_LATE_WEAR = 0.8
"""Beyond the data wear may yet set in. One draw in six raises that slope by this much or more."""
_LAST_FEW = 10
_STEEPEST_FALL = 0.3
_LARGEST_LOG = 100.0


class Spline:
    name: ClassVar[str] = "spline"

    def __init__(self, ages: Floats, cumulative_hazard: Floats) -> None:
        self._curve = PchipInterpolator(ages, cumulative_hazard)

    def cumulative_hazard(self, age: Floats) -> Floats:
        return self._curve(age)

    def parameters(self) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class _Candidate:
    design: Floats
    """The design matrix, scaled so that each coefficient has a standard normal prior."""
    mode: Floats
    root: Floats
    """The Cholesky factor of the Hessian at the mode."""
    log_evidence: float

    @property
    def freedom(self) -> float:
        """The effective number of parameters."""
        return len(self.mode) - float(np.sum(np.linalg.inv(self.root) ** 2))


class FittedSpline:
    """`ages` are the exposure's edges, and then others beyond the data."""

    def __init__(self, exposure: Exposure, typical_age: float, ages: Floats) -> None:
        self._exposure, self._ages = exposure, ages
        self._mean_hazard = exposure.failures.sum() / exposure.time.sum()
        self._expected = exposure.time * self._mean_hazard
        self._candidates = [self._fit(each) for each in _designs(exposure, typical_age)]
        self._weights = softmax([each.log_evidence for each in self._candidates])
        log_hazard = self._weights @ [each.design @ each.mode for each in self._candidates]
        cumulative = self._cumulative(log_hazard[None], np.zeros(1))[0]
        self.law = Spline(ages, cumulative)
        self.freedom = float(self._weights @ [each.freedom for each in self._candidates])

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Cumulative hazards at the ages, drawn from the posterior."""
        counts = rng.multinomial(2 * count, self._weights)
        drawn = [self._draw(*each, rng) for each in zip(self._candidates, counts, strict=True)]
        log_hazard, log_weight = map(np.concatenate, zip(*drawn, strict=True))
        # Importance weights: the normal approximation allows high hazards where many ran and none failed.
        weights = softmax(np.minimum(log_weight, np.quantile(log_weight, 0.8)))
        log_hazard = np.minimum(
            log_hazard[rng.choice(len(weights), count, p=weights)], _LARGEST_LOG
        )
        # Given its shape, a hazard's level has a gamma law, which is drawn exactly.
        failures = rng.gamma(self._exposure.failures.sum(), size=count)
        log_hazard += np.log(failures / (np.exp(log_hazard) @ self._expected))[:, None]
        late_wear = _LATE_WEAR * np.maximum(rng.standard_normal(count), 0) ** 2
        return self._cumulative(log_hazard, late_wear)

    def _draw(self, fit: _Candidate, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        normal = rng.standard_normal((len(fit.mode), count))
        points = self._mean(fit) + solve_triangular(fit.root.T, normal).T
        exact = self._log_posterior(fit.design, points) - self._log_posterior(fit.design, fit.mode)
        return points @ fit.design.T, exact + np.sum(normal**2, axis=0) / 2

    def _mean(self, fit: _Candidate) -> Floats:
        """The approximate posterior mean. Draws about the skewed posterior's mode would fail too often."""
        variance = np.sum(solve_triangular(fit.root, fit.design.T, lower=True) ** 2, axis=0)
        excess = self._expected * np.exp(fit.design @ fit.mode) * np.minimum(variance, 4) / 2
        return fit.mode - cho_solve((fit.root, True), fit.design.T @ excess)

    def _log_posterior(self, design: Floats, points: Floats) -> Floats:
        log_hazard = np.minimum(points @ design.T, _LARGEST_LOG)
        likelihood = log_hazard @ self._exposure.failures - np.exp(log_hazard) @ self._expected
        return likelihood - np.sum(points**2, axis=-1) / 2

    def _fit(self, design: Floats) -> _Candidate:
        """Newton's method, with steps halved until they help."""
        point, identity = np.zeros(design.shape[1]), np.eye(design.shape[1])
        height = self._log_posterior(design, point)
        for _ in range(100):
            expected = self._expected * np.exp(np.minimum(design @ point, _LARGEST_LOG))
            slope = design.T @ (self._exposure.failures - expected) - point
            curvature = (design.T * expected) @ design + identity
            step = np.linalg.solve(curvature, slope)
            if step @ slope < 1e-6:
                break
            while (higher := self._log_posterior(design, point + step)) < height:
                step /= 2
            point, height = point + step, higher
        root = np.linalg.cholesky(curvature)
        return _Candidate(design, point, root, float(height - np.log(root.diagonal()).sum()))

    def _cumulative(self, log_hazard: Floats, late_wear: Floats) -> Floats:
        """Beyond the data, the hazard goes on as a power of age: the last one seen, plus `late_wear`."""
        log_age = np.log((self._ages[1:] + self._ages[:-1]) / 2)
        last = log_hazard.shape[1] - 1
        log_hazard = self._with_fall_limited(log_hazard, log_age[: last + 1])
        earlier = min(int(log_age.searchsorted(log_age[last] - 0.3)), last - 1)
        seen = (log_hazard[:, last] - log_hazard[:, earlier]) / (log_age[last] - log_age[earlier])
        lasting = np.where(seen < 0, seen / 2, seen)  # a fall dies away with the weak units
        slope = np.clip(lasting + late_wear, *_TAIL_SLOPES)
        start = np.maximum(log_hazard[:, last:], self._least_final_log_hazard())
        tail = start + slope[:, None] * (log_age[last + 1 :] - log_age[last])
        hazard = np.exp(np.minimum(np.hstack([log_hazard, tail]), _LARGEST_LOG))
        rises = self._mean_hazard * hazard * np.diff(self._ages)
        return np.pad(rises.cumsum(axis=1), ((0, 0), (1, 0)))

    def _with_fall_limited(self, log_hazard: Floats, log_age: Floats) -> Floats:
        """Limit the hazard's fall among the last few failures, where a steep one is the spline's artefact."""
        from_the_end = self._exposure.failures[::-1].cumsum().searchsorted(_LAST_FEW)
        if (thin := len(log_age) - 1 - from_the_end) <= 0:
            return log_hazard
        least = log_hazard[:, thin, None] - _STEEPEST_FALL * (log_age[thin:] - log_age[thin])
        return np.hstack([log_hazard[:, :thin], np.maximum(log_hazard[:, thin:], least)])

    def _least_final_log_hazard(self) -> float:
        """A floor of a third of the mean hazard since the last few failures, so that lives still end."""
        failures, expected = self._exposure.failures[::-1].cumsum(), self._expected[::-1].cumsum()
        since = failures.searchsorted(min(_LAST_FEW, failures[-1]))
        return float(np.log(failures[since] / max(expected[since], 1) / 3))


def _designs(exposure: Exposure, typical_age: float) -> Iterator[Floats]:
    """The first axis resolves early failures, and the second a late onset of wear."""
    ages = exposure.middles
    log_age = np.log(ages / typical_age)
    on_arrival = (ages == ages[0]) & (exposure.failures > 0)
    knots = np.arange(-3, _PIECES + 4) / _PIECES
    from_second_differences = np.linalg.pinv(np.diff(np.eye(_PIECES + 3), 2, axis=0))
    for axis in (np.log(ages / typical_age + 0.01), np.log1p(ages / typical_age)):
        share = (axis - axis[0]) / (axis[-1] - axis[0])
        bends = BSpline.design_matrix(share, knots, 3) @ from_second_differences
        plain = np.column_stack([np.ones_like(ages), log_age, share - 0.5, on_arrival])
        for deviation in _BENDS:
            yield np.hstack([plain * list(_DEVIATION_OF.values()), deviation * bends])
