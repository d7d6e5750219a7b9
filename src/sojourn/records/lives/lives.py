"""Lives, whichever form of record they were read from."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints


class Ending(IntEnum):
    FAILED = 0
    PLANNED = 1
    RUNNING = 2
    WITHDRAWN = 3  # censored for a reason other than the replacement policy
    UNSTATED = 4  # censored: it may have been replaced, or may still run


@dataclass(frozen=True)
class Lives:
    """Each life was observed from the age `entry` until `age`."""

    entry: Floats
    age: Floats
    ending: Ints

    def __len__(self) -> int:
        return len(self.age)

    def __getitem__(self, rows: Bools | Ints) -> "Lives":
        return Lives(self.entry[rows], self.age[rows], self.ending[rows])

    @property
    def failed(self) -> Bools:
        return self.ending == Ending.FAILED

    @property
    def failures(self) -> int:
        return int(self.failed.sum())

    @property
    def oldest(self) -> float:
        return float(self.age.max(initial=0.0))

    @property
    def typical_failure_age(self) -> float:
        return float(np.median(self.age[self.failed]))

    def at_risk(self, ages: Floats) -> Ints:
        """How many lives were at risk just before each of these ages."""
        return np.sort(self.entry).searchsorted(ages) - np.sort(self.age).searchsorted(ages)


@dataclass(frozen=True)
class InService:
    """The units that are running now, or that may be."""

    name: Ints
    """Each unit's index in `Records.unit_names`, or its row number if units have no names."""
    age: Floats
    at_least: Bools
    """Whether the unit's life began before the records did, so that `age` is a lower bound."""
    group: Ints
    unstated: Bools
    """Whether the table leaves it open if the unit still runs."""

    def __getitem__(self, rows: Bools) -> "InService":
        return InService(
            self.name[rows],
            self.age[rows],
            self.at_least[rows],
            self.group[rows],
            self.unstated[rows],
        )


@dataclass(frozen=True)
class Bills:
    """What each job of one kind cost."""

    amount: Floats
    group: Ints


NO_BILLS = Bills(np.zeros(0), np.zeros(0, np.int32))


@dataclass(frozen=True)
class Records:
    source: str
    lives: Lives
    group: Ints
    """Each life's index in `group_names`."""
    group_names: list[str]
    in_service: InService
    unit_names: list[str] | None
    planned_bills: Bills
    failure_bills: Bills
    time_unit: str | None
    as_of: str | None
    rows_used: int
    rows_unused: Counter[str]
    notes: list[str]
    warnings: list[str]
