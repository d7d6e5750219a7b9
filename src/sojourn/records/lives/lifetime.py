"""The lifetime distribution: the law that is used, and random draws that represent its uncertainty."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from sojourn.core.arrays import Floats
from sojourn.records.lives.exposure import Exposure, band_edges, finest_exposure
from sojourn.records.lives.laws import LAWS, Exponential, Law, LifeLaw, LogLogistic
from sojourn.records.lives.likelihood import FittedLaw, fit_law
from sojourn.records.lives.lives import Lives
from sojourn.records.lives.spline import FittedSpline
from sojourn.records.lives.ties import spread_out, with_time_watched
from sojourn.records.lives.wear import rises_late, rises_overall

DRAWS = 2000
_ALIKE = 2.0
"""Laws whose AIC differ by less fit alike."""
_MISFIT = 6.0
"""A law misfits if the spline's AIC is less by this much."""
_BEYOND_THE_DATA = 1 + np.geomspace(0.004, 1e5, 140)


@dataclass(frozen=True)
class Lifetime:
    law: LifeLaw
    fits: list[FittedLaw]
    misfit: bool
    """The law that was named, or else the best of the five, is at odds with the records."""
    wears_out: bool
    ages: Floats
    """A grid from 0 to far beyond the data."""
    draws: Floats
    """Each row is one draw's cumulative hazard on that grid. The second half are from the spline."""


def estimate_lifetime(lives: Lives, named: type[Law] | None, rng: np.random.Generator) -> Lifetime:
    spread = spread_out(lives)
    typical = spread.typical_failure_age
    finest = finest_exposure(with_time_watched(lives) if named else spread)
    fits = [fit_law(family, finest, typical) for family in LAWS]
    bands = Exposure.of(spread, band_edges(spread, 80, typical / 500))
    rises = rises_overall(bands)
    only_late = not rises and rises_late(bands)
    wears_out = rises or only_late
    chosen = fits[LAWS.index(named)] if named else _preferred(fits, wears_out)

    ages = np.r_[bands.edges, spread.oldest * _BEYOND_THE_DATA]
    spline = FittedSpline(bands, typical, ages)
    spline_aic = _banded_aic(bands, spline.law, spline.freedom)
    excess = _banded_aic(bands, chosen.law, chosen.law.parameter_count) - spline_aic
    misfit = excess > (0 if only_late else _MISFIT)  # none of the five falls and then rises

    # A misfit too slight to detect can still matter, so the spline always gives half of the draws.
    from_laws = 0 if misfit and not named else DRAWS // 2
    plausible = [chosen] if named else fits
    if wears_out and not named:
        plausible = [*fits, fit_law(LogLogistic, finest, typical)]
    counts = rng.multinomial(from_laws, softmax([-fit.aic / 2 for fit in plausible]))
    draws = [
        fit.draws(count, rng).cumulative_hazard(ages)
        for fit, count in zip(plausible, counts, strict=True)
    ]
    draws.append(spline.draws(DRAWS - from_laws, rng))
    law = chosen.law if from_laws else spline.law
    return Lifetime(law, fits, misfit, wears_out, ages, np.vstack(draws))


def bounds(by_draw: Floats) -> tuple[Floats, Floats]:
    """The interval that spans both the 95% interval of the laws' draws and that of the spline's."""
    halves = np.quantile(np.split(by_draw, 2), [0.025, 0.975], axis=1, method="nearest")
    return halves[0].min(axis=0), halves[1].max(axis=0)


def _preferred(fits: list[FittedLaw], wears_out: bool) -> FittedLaw:
    fits = [fit for fit in fits if not (wears_out and isinstance(fit.law, Exponential))]
    least = min(fit.aic for fit in fits)
    return next(fit for fit in fits if fit.aic <= least + _ALIKE)


def _banded_aic(bands: Exposure, law: LifeLaw, parameters: float) -> float:
    return 2 * parameters - 2 * bands.log_likelihood(law.cumulative_hazard(bands.edges))
