"""A duration T on a grid of step h, for values that are linear within each of its cells.

With S the survival function, cell k from a = kh to b = a + h has

    elapsed  J = ∫ exp(-αt) S(t) dt                          the discounted time that a stay spends in it
    mass     E[exp(-αT); a < T ≤ b] = exp(-αa) S(a) - exp(-αb) S(b) - αJ
    far      E[exp(-αT) (T - a)/h; a < T ≤ b]               the part of that mass which goes to b

The rest of the mass, `near`, goes to a. This keeps the mean of T however coarse the grid is.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from sojourn.core.arrays import Floats
from sojourn.model.durations import Family, Law
from sojourn.model.scipy_law import ScipyLaw

_TAILS = 10.0 ** np.arange(-15, -1.5, 0.5)
_SURVIVALS = np.concatenate([_TAILS, np.linspace(0, 1, 33)[1:-1], 1 - _TAILS[::-1]])
"""The integrals are split where S takes these values, so that they miss no narrow law."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Cells(NamedTuple):
    near: Floats
    far: Floats
    elapsed: Floats


class Shape(NamedTuple):
    survival: Callable[[Floats], Floats]
    cuts: Floats
    """Times between which the survival is smooth. It is negligible beyond the last."""
    width: float
    """The interquartile range."""

    @classmethod
    def of(cls, law: Law | ScipyLaw) -> "Shape":
        survival, inverse = _survival_and_inverse(law)
        with np.errstate(all="ignore"):
            cuts, quartiles = inverse(_SURVIVALS), inverse(np.array([0.25, 0.75]))
        if isinstance(law, ScipyLaw):
            cuts = np.concatenate([cuts, law.corners])
        cuts = np.unique(np.nan_to_num(cuts, nan=math.inf))
        return cls(survival, cuts, float(quartiles[0] - quartiles[1]))

    def cell_count(self, step: float, steps: int) -> int:
        """Of the cells that matter."""
        return int(min(self.cuts[-1] // step + 1, steps))

    def empty_cells(self, step: float, steps: int) -> int:
        """How many come before any in which a stay can end."""
        return int(np.clip(self.cuts[0] // step - 1, 0, self.cell_count(step, steps) - 1))

    def cells(self, step: float, steps: int, rate: float) -> Cells:
        edges = step * np.arange(self.cell_count(step, steps) + 1)
        ends = np.union1d(edges, self.cuts[(self.cuts > 0) & (self.cuts < edges[-1])])
        if rate * step > 1:
            ends = np.union1d(ends, np.minimum(np.arange(1, 40) / rate, edges[-1]))
        cell = np.searchsorted(edges, ends[:-1], "right") - 1
        half = np.diff(ends)[:, None] / 2
        times = ends[:-1, None] + half * (1 + _NODES)
        with np.errstate(all="ignore"):
            staying = half * _WEIGHTS * np.exp(-rate * times) * self.survival(times)
            left = np.exp(-rate * edges) * np.append(1.0, self.survival(edges[1:].astype(float)))
        elapsed = np.bincount(cell, staying.sum(axis=1)).astype(float)
        moment = np.bincount(cell, (staying * (times - edges[cell, None])).sum(axis=1))
        mass = np.maximum(-np.diff(left) - rate * elapsed, 0)
        far = np.clip((elapsed - rate * moment) / step - left[1:], 0, mass)
        return Cells(mass - far, far, elapsed)


def fixed_cells(time: float, step: float, count: int, rate: float) -> Cells:
    """It ends in the last of them."""
    starts = step * np.arange(count)
    spent = np.minimum(time - starts, step)
    near, far = np.zeros((2, count))
    far[-1] = math.exp(-rate * time) * spent[-1] / step
    near[-1] = math.exp(-rate * time) - far[-1]
    return Cells(near, far, np.exp(-rate * starts) * spent * special.exprel(-rate * spent))


def first_exponential_cells(means: Floats, step: float, rate: float) -> tuple[Cells, Floats]:
    """The first cell of each exponential law, and the factor by which each later one is smaller."""
    leaving = 1 / means + rate
    elapsed = -np.expm1(-leaving * step) / leaving
    far = special.gammainc(2, leaving * step) / (means * leaving) / (leaving * step)
    return Cells(elapsed / means - far, far, elapsed), np.exp(-leaving * step)


def _survival_and_inverse(
    law: Law | ScipyLaw,
) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]:
    if isinstance(law, ScipyLaw):
        return law.survival, law.upper_quantile
    family, a, b = law
    match family:
        case Family.GAMMA:
            return lambda t: special.gammaincc(a, t / b), lambda s: b * special.gammainccinv(a, s)
        case Family.UNIFORM:
            return lambda t: np.clip((b - t) / (b - a), 0, 1), lambda s: b - s * (b - a)
        case Family.WEIBULL:
            return lambda t: np.exp(-((t / b) ** a)), lambda s: b * (-np.log(s)) ** (1 / a)
        case Family.LOGNORMAL:
            return (
                lambda t: special.ndtr((a - np.log(t)) / b),
                lambda s: np.exp(a - b * special.ndtri(s)),
            )
    return lambda t: (t < a).astype(float), lambda s: np.full(len(s), a)
