"""From each unit's jobs to its lives.

A life runs from one job that renews a unit to its next, or to the end of the records. The life before
a unit's first job began at an unknown time and is left out, which biases nothing: whether a life is
used is settled before it starts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.records.lives.jobs import Jobs, Orders
from sojourn.records.lives.lives import Ending, InService, Lives

_ENOUGH_TO_JUDGE = 50
_LONGEST_SILENCE = 1.5
"""The longest time without a work order, as a multiple of the longest life that was seen to end."""


@dataclass(frozen=True)
class Histories:
    lives: Lives
    group: Ints
    in_service: InService
    notes: list[str]

    @classmethod
    def of(cls, jobs: Jobs, orders: Orders, end: float, ticks_per_unit: float) -> Self:
        """`orders` are the work orders of every type, up to `end`."""
        last = jobs.last
        length = np.where(last, end, np.roll(jobs.ticks, -1)) - jobs.ticks
        ending = np.where(last, Ending.RUNNING, np.roll(jobs.ending, -1))
        departed = _departed(jobs, orders, end, length[jobs.renews & ~last])
        lived = jobs.renews & ((length > 0) | (ending == Ending.FAILED)) & ~departed
        entry = np.where(length > jobs.shortest_life, jobs.shortest_life, 0.0)
        lives = Lives(entry / ticks_per_unit, length / ticks_per_unit, ending)[lived]
        in_service = _in_service(jobs, last & jobs.renews & ~departed, orders, end, ticks_per_unit)
        note = (
            f"{departed.sum():,} units have had no work order for far longer than any life has lasted. They "
            "were taken to have left service, and their last lives are left out. To say when units "
            "leave, name that type of work order with --retired TYPE."
        )
        return cls(lives, jobs.group[lived], in_service, [note] if departed.any() else [])


def _departed(jobs: Jobs, orders: Orders, end: float, ended_lives: Floats) -> Bools:
    """The last jobs of units that seem to have left service unrecorded, and so would seem never to fail."""
    if len(ended_lives) < _ENOUGH_TO_JUDGE:
        return np.zeros(len(jobs.unit), bool)
    last_seen = np.zeros(orders.unit.max() + 1)
    np.maximum.at(last_seen, orders.unit, orders.ticks)
    running = jobs.last & jobs.renews
    silent = running & (end - last_seen[jobs.unit] > _LONGEST_SILENCE * ended_lives.max())
    # If many are silent, then it is rather that only weak units have failed so far.
    return silent & (3 <= silent.sum() <= min(0.5 * running.sum(), 0.1 * len(ended_lives)))


def _in_service(
    jobs: Jobs, running: Bools, orders: Orders, end: float, ticks_per_unit: float
) -> InService:
    """The units now running. One with no job at all is at least as old as its first inspection."""
    idle = orders[~np.isin(orders.unit, jobs.unit)]
    idle = idle[np.lexsort((idle.ticks, idle.unit))]
    idle = idle[np.diff(idle.unit, prepend=-1) != 0]
    at_least = np.r_[np.zeros(running.sum(), bool), np.ones(len(idle.unit), bool)]
    return InService(
        np.r_[jobs.unit[running], idle.unit],
        (end - np.r_[jobs.ticks[running], idle.ticks]) / ticks_per_unit,
        at_least,
        np.r_[jobs.group[running], idle.group],
        unstated=np.zeros(len(at_least), bool),
    )
