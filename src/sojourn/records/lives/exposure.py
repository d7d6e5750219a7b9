"""Lives summed by band of age, so that the work of a fit does not grow with their number.

With d failures in a band, n lives at risk on average, and a cumulative hazard that rises by ΔH over
its width Δ, the log-likelihood is Σ d log(ΔH/Δ) - n ΔH.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.records.lives.lives import Lives

_TINY = 1e-300


@dataclass(frozen=True)
class Exposure:
    edges: Floats
    """The bands' edges, from 0 to the oldest age. A band includes its upper edge."""
    failures: Floats
    at_risk: Floats
    failure_age: Floats
    """The mean age of each band's failures, or 0 if it has none."""

    @classmethod
    def of(cls, lives: Lives, edges: Floats) -> Self:
        failed = lives.age[lives.failed]
        band = edges.searchsorted(failed) - 1
        failures = np.bincount(band, minlength=len(edges) - 1).astype(float)
        total_age = np.bincount(band, failed, minlength=len(failures))
        at_risk = _mean_count_above(lives.age, edges) - _mean_count_above(lives.entry, edges)
        return cls(edges, failures, np.maximum(at_risk, 0), total_age / np.maximum(failures, 1))

    @property
    def middles(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def time(self) -> Floats:
        """The total time that lives spent in each band."""
        return self.at_risk * np.diff(self.edges)

    def log_likelihood(self, cumulative_hazard: Floats) -> float:
        """The log-likelihood of a law, given its cumulative hazard at the edges."""
        rise = np.maximum(np.diff(cumulative_hazard), _TINY)
        return float(self.failures @ np.log(rise / np.diff(self.edges)) - self.at_risk @ rise)


def _mean_count_above(ages: Floats, edges: Floats) -> Floats:
    """The number of `ages` above t, averaged over the t of each band."""
    ages = ages[ages > 0]
    band, bands = edges.searchsorted(ages) - 1, len(edges) - 1
    beyond = len(ages) - np.bincount(band, minlength=bands).cumsum()
    return beyond + np.bincount(band, ages - edges[band], minlength=bands) / np.diff(edges)


def band_edges(lives: Lives, each: int, youngest: float) -> Floats:
    """Up to 3 × `each` bands: even in age, in its logarithm, and in the number of failures."""
    oldest = lives.oldest
    by_failures = np.quantile(lives.age[lives.failed], np.linspace(0, 1, each))
    even = np.linspace(0, oldest, each)
    edges = np.unique(np.r_[even, np.geomspace(youngest, oldest, each), by_failures])
    edges = edges[(edges >= youngest) & (edges <= oldest)]
    apart = np.diff(edges, append=np.inf) > 1e-6 * edges
    return np.r_[0.0, edges[apart]]


def finest_exposure(lives: Lives, most_bands: int = 4500) -> Exposure:
    """Bands with an edge at every recorded age, which loses nothing, unless the ages are too many."""
    edges = np.unique(np.r_[0.0, lives.entry, lives.age])
    if len(edges) > most_bands:
        edges = band_edges(lives, most_bands // 3, float(lives.age.min()))
    return Exposure.of(lives, edges)
