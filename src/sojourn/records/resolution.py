"""Lengths of time that were recorded in whole days, weeks or the like."""

import numpy as np

from sojourn.core.arrays import Floats

_COARSE = 0.01  # of the mean age
_FEWEST_AGES = 3


def coarse_step(ages: Floats) -> float:
    """The step to which the ages were rounded, or 0 if it is too fine to matter."""
    distinct = np.unique(ages)
    if not _FEWEST_AGES <= len(distinct) <= 0.8 * len(ages):
        return 0.0
    gaps = np.diff(distinct)
    step = float(np.median(gaps))
    on_a_lattice = np.isclose(gaps, step, rtol=0.15).mean() >= 0.5
    return step if on_a_lattice and step > _COARSE * ages.mean() else 0.0
