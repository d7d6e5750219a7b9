"""An allowance for what all coarse grids miss alike, and so for what the changes between them cannot show.

A stay that is shorter than a step loses its shape, and the last choices before the horizon are not seen.
That matters where such stays follow one another. A process that runs like clockwork keeps a rhythm that
the grid blurs. Either is taken to be worth one stay, or if the start is forgotten within a step, as much
as a good start is worth over a bad one.
"""

import numpy as np

from sojourn.core.arrays import Bools, owners
from sojourn.horizons.solution import Pass
from sojourn.model.measures import Measure

_CLOCKWORK = 0.9


def unresolved(last: Pass) -> float:
    stages, links = last.stages, last.stages.links
    clock, model = stages.clock, stages.model
    short, narrow = np.zeros((2, len(links.laws)), bool)
    for law in stages.spread:
        short[law], narrow[law] = (
            links.means[law] < clock.step,
            links.shapes[law].width < clock.step,
        )
    if np.diff(model.first_row).max() > 1:
        short |= links.exponential & (links.means < clock.step)
    is_clockwork = narrow.any() and _share_of_time(last, narrow | links.fixed) > _CLOCKWORK
    if not (weight := 1.0 if is_clockwork else _share_of_time(last, short) ** 2):
        return 0.0
    start, rate, end = np.abs(stages.costs)
    sizes = start + end + rate * np.minimum(links.means[links.stay_law], clock.step)
    taken = np.isin(np.arange(len(model.rows)), last.schedule.row)
    size = sizes[taken if model.rows.stay_per_row else taken[owners(model.rows.first)]].max()
    if (span := np.ptp(last.values)) < 2 * np.abs(last.values).max() / clock.steps:
        size = max(size, span)
    return float(weight * size)


def _share_of_time(last: Pass, laws: Bools) -> float:
    """The most, from any state, that goes on stays with these laws."""
    if not laws.any():
        return 0.0
    counted = laws[last.stages.links.stay_law].astype(float)
    part, whole = (
        last.stages.values(Measure(0 * counted, rate, 0 * counted), last.choices)
        for rate in (counted, np.ones(len(counted)))
    )
    return float((part / np.where(whole, whole, 1)).max())
