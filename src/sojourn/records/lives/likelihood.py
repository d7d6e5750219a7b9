"""A law fitted by maximum likelihood to lives with late entry and right-censoring.

    log L = Σ log h(age) over the failures  -  Σ [H(age) - H(entry)] over all lives

SciPy's `fit` takes censored data but not late entry, and the random draws need the Hessian as well.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from sojourn.core.arrays import Floats
from sojourn.records.lives.exposure import Exposure
from sojourn.records.lives.laws import LEVELS, Law

_LEAST_CURVATURE = 0.25
"""Where the data say nothing, a parameter's standard error is still at most 2."""


@dataclass(frozen=True)
class FittedLaw:
    law: Law
    log_likelihood: float
    covariance: Floats
    """The covariance of the law's `level` and `form`."""
    failures: int

    @property
    def aic(self) -> float:
        return 2 * self.law.parameter_count - 2 * self.log_likelihood

    def draws(self, count: int, rng: np.random.Generator) -> Law:
        """Laws drawn from the estimate's sampling distribution. Student's t allows for few failures."""
        normal = rng.standard_normal((count, 2)) @ np.linalg.cholesky(self.covariance).T
        freedom = 2 * self.failures
        steps = normal / np.sqrt(rng.chisquare(freedom, (count, 1)) / freedom)
        level = np.clip(self.law.level + steps[:, :1], *LEVELS)
        form = np.clip(self.law.form + steps[:, 1:], *self.law.forms)
        return type(self.law)(self.law.typical_age, level, form)


def fit_law(family: type[Law], exposure: Exposure, typical_age: float) -> FittedLaw:
    failed = exposure.failures > 0
    ages, counts = exposure.failure_age[failed], exposure.failures[failed]

    def loss(point: Floats) -> float:
        law = family(typical_age, point[0], point[1])
        with np.errstate(all="ignore"):
            rise = np.diff(law.cumulative_hazard(exposure.edges))
            value = exposure.at_risk @ rise - counts @ law.log_hazard(ages)
        return float(value) if np.isfinite(value) else np.inf

    constant = np.log(counts.sum() * typical_age / exposure.time.sum())
    best = np.array([np.clip(constant, LEVELS[0] + 1, LEVELS[1] - 1), 0.0])
    if family.parameter_count > 1:
        best = _minimum(loss, best[0], family.forms)
    law = family(typical_age, float(best[0]), float(best[1]))
    return FittedLaw(law, -loss(best), _covariance(loss, best), int(counts.sum()))


def _minimum(loss: Callable[[Floats], float], level: float, forms: tuple[float, float]) -> Floats:
    """Nelder-Mead with a penalty in place of bounds, because a simplex collapses against a bound."""
    low, high = np.transpose([LEVELS, forms])

    def penalised(point: Floats) -> float:
        inside = np.clip(point, low, high)
        return loss(inside) + float(np.sum((point - inside) ** 2))

    simplex = np.array([[level, 0.1], [level - 0.5, 0.1], [level, 0.8]])
    options = {"initial_simplex": simplex, "xatol": 1e-6, "fatol": np.inf, "maxfev": 1000}
    with np.errstate(invalid="ignore"):
        found = minimize(penalised, simplex[0], method="Nelder-Mead", options=options)
    return np.clip(found.x, low, high)


def _covariance(loss: Callable[[Floats], float], best: Floats, step: float = 1e-3) -> Floats:
    def second_difference(a: Floats, b: Floats) -> float:
        return loss(best + a + b) - loss(best + a - b) - loss(best - a + b) + loss(best - a - b)

    axes = step * np.eye(2)
    hessian = np.array([[second_difference(a, b) for a in axes] for b in axes]) / (2 * step) ** 2
    curvature, directions = np.linalg.eigh(np.nan_to_num(hessian, posinf=0, neginf=0))
    return (directions / np.clip(curvature, _LEAST_CURVATURE, 1e12)) @ directions.T
