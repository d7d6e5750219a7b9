"""Ages that were rounded, so that many are equal and some are 0."""

from typing import Literal

import numpy as np

from sojourn.records.lives.lives import Lives
from sojourn.records.resolution import coarse_step

_MANY = 8
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def with_time_watched(lives: Lives) -> Lives:
    """Give a little time at risk to each life that ends at its age of entry, such as a failure at 0.

    Its true time was too short to be recorded.
    """
    watched = lives.age - lives.entry
    instant = watched == 0
    if not instant.any() or instant.all():
        return lives
    moment = watched[~instant].min() / 4
    return Lives(lives.entry, lives.age + moment * instant, lives.ending)


def _rounding(lives: Lives, step: float) -> Literal["nearest", "up", "down"]:
    """How ages were rounded: to the nearest, unless the first or last step has too few failures for that."""
    failed = lives.age[lives.failed]
    lasted = np.sum(lives.age > lives.oldest - step / 2)
    just_short = np.sum(failed > lives.oldest - 1.5 * step)
    piled = 2 * lasted > np.sum(lives.age > lives.oldest - 1.5 * step)
    if failed.max() < lives.oldest - step / 2 and piled and lasted >= just_short >= _MANY:
        return "down"
    first, second = np.histogram(failed, step * np.array([0.5, 1.5, 2.5]))[0]
    if lives.age.min() > step / 2 and first >= max(second / 2, _MANY):
        return "up"
    return "nearest"


def spread_out(lives: Lives) -> Lives:
    """Spread equal ages evenly over their step, so that ties do not pass for peaks of hazard."""
    step = coarse_step(lives.age[lives.failed])
    if not step:
        return with_time_watched(lives)
    lives = lives[np.lexsort((lives.entry, lives.age, lives.ending))]
    share = (0.5 + _GOLDEN_RATIO * np.arange(len(lives))) % 1
    shifts = {"nearest": share - 0.5, "up": -share * lives.failed, "down": share * lives.failed}
    shift = step * shifts[_rounding(lives, step)]
    age = np.abs(lives.age + shift)
    entry = np.where(lives.entry > 0, np.clip(lives.entry + shift, 0, age), 0.0)
    return with_time_watched(Lives(entry, age, lives.ending))
