"""An allowance for what all grids so far may miss alike, and so for what their changes cannot show.

- Stays shorter than a step lose their shape, and the last choices before the horizon are not seen. That
  matters where such stays follow one another. It is taken to be worth one stay, or if the start is
  forgotten within a step, as much as a good start is worth over a bad one.
- Stays narrower than a step, such as fixed ones off the grid, blur the clock by some width b. A jump in
  the values near the horizon then shows in their third difference over 3b. A rhythm of period p < 4b is
  hidden altogether. If the laws themselves spread the clock by σ, it is worth exp(-2π²σ²/p²) stays.
- A given policy's change of action off the grid is moved by up to a step.
"""

from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Floats, owners
from sojourn.horizons.clock import are_whole
from sojourn.horizons.schedule import Schedule
from sojourn.horizons.stages import Pass
from sojourn.model.measures import Measure

_QUARTILES_APART = 1.35
"""In standard deviations."""


def unresolved(last: Pass, given: Schedule | None) -> float:
    stages, links = last.stages, last.stages.links
    spread = np.isin(np.arange(len(links.laws)), stages.spread)
    used = np.isin(np.arange(len(links.laws)), links.stay_law[_taken(last)])
    has_choices = np.diff(stages.model.first_row).max() > 1
    short = used & (spread | links.exponential & has_choices) & (links.means < stages.clock.step)
    narrow = used & spread & (links.widths < stages.clock.step)
    return _of_short_stays(last, short) + _of_narrow_stays(last, narrow) + _of_changes(last, given)


def _of_short_stays(last: Pass, short: Bools) -> float:
    if not short.any():
        return 0.0
    part, whole = (_total(last, rate=laws) for laws in (short.astype(float), np.ones(len(short))))
    size, span = _largest_stay(last, last.stages.clock.step), np.ptp(last.values)
    if span < 2 * np.abs(last.values).max() / last.stages.clock.steps:
        size = max(size, span)
    return float((part / np.where(whole, whole, 1)).max() ** 2 * size)


def _of_narrow_stays(last: Pass, narrow: Bools) -> float:
    if not narrow.any():
        return 0.0
    links, clock = last.stages.links, last.stages.clock
    means = links.means
    blur = np.sqrt(_total(last, start=narrow * clock.step * np.minimum(means, clock.step / 4)))
    jump = 2 * _third_difference(last, max(3 * blur.max() / clock.step, 1))
    if not (hidden := blur > means[narrow].min() / 4).any():
        return jump
    variance = _total(last, start=(links.widths / _QUARTILES_APART) ** 2)[hidden].min()
    period = 4 * blur.max()
    weight = np.exp(-2 * np.pi**2 * variance / period**2 - last.stages.rate * clock.horizon)
    return jump + float(weight * _largest_stay(last, period))


def _third_difference(last: Pass, steps: float) -> float:
    spacing = 2 ** int(np.ceil(np.log2(steps)))
    while 3 * spacing not in last.shorter:
        spacing //= 2
    values = [last.values, *(last.shorter[k * spacing] for k in (1, 2, 3))]
    return float(np.abs(np.diff(values, 3, axis=0)).max())


def _of_changes(last: Pass, given: Schedule | None) -> float:
    """Every other change is moved in turn, since moving both ends of a spell would leave its length."""
    if given is None:
        return 0.0
    stages, allowance = last.stages, 0.0
    off_the_grid = ~are_whole(given.start / stages.clock.step) & (
        given.start < stages.clock.horizon
    )
    place = np.arange(len(given.start)) - given.first[owners(given.first)]
    for moved in (off_the_grid & (place % 2 == 0), off_the_grid & (place % 2 == 1)):
        if moved.any():
            earlier = np.maximum(given.start - stages.clock.step * moved, 0)
            values = stages.following(replace(given, start=earlier)).values
            allowance += np.abs(values - last.values).max()
    return allowance


def _total(last: Pass, *, start: Floats | None = None, rate: Floats | None = None) -> Floats:
    """From each state, where each law's stays count for so much."""
    law = last.stages.links.stay_law
    parts = (np.zeros(len(law)) if part is None else part[law] for part in (start, rate, None))
    return last.stages.values(Measure(*parts), last.choices)


def _taken(last: Pass) -> Bools:
    """By stay, whether the policy ever takes its row."""
    rows = last.stages.model.rows
    taken = np.isin(np.arange(len(rows)), last.schedule.row)
    return taken if rows.stay_per_row else taken[owners(rows.first)]


def _largest_stay(last: Pass, longest: float) -> float:
    links, (start, rate, end) = last.stages.links, np.abs(last.stages.costs)
    sizes = start + end + rate * np.minimum(links.means[links.stay_law], longest)
    return float(sizes[_taken(last)].max())
