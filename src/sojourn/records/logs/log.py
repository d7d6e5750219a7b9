"""An event log, as the stays that it records."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.criterion import Objective
from sojourn.core.errors import InputError
from sojourn.model.rows import Stays

UNFINISHED = -1
"""The target of a stay that was still going on when the records ended."""
FEWEST_STAYS = 5
"""Fewer than these are no evidence."""


@dataclass(frozen=True)
class Log:
    """A row for each stay. Labels are sorted, so the order of the file's rows does not matter."""

    source: str
    objective: Objective
    states: list[str]
    actions: list[str]
    state: Ints
    action: Ints
    target: Ints
    stays: Stays
    first: Bools
    """Whether each stay is its unit's first, which may have begun before the records did."""
    pool: Ints
    """Each stay's pool: one for each state and action, unless bands of readings share one."""
    unused: Counter[str] = field(default_factory=Counter)
    """How many of the file's rows were left out, by the reason."""
    notes: tuple[str, ...] = ()
    time_unit: str | None = None
    units: int | None = None
    as_of: str | None = None
    currency: str | None = None

    def __len__(self) -> int:
        return len(self.state)

    @property
    def duration(self) -> Floats:
        return self.stays.durations.a

    @property
    def finished(self) -> Bools:
        return self.target != UNFINISHED

    @property
    def paid(self) -> Floats:
        """What each stay has cost so far."""
        return self.stays.amount(self.finished.astype(float), self.duration)

    def pairs(self) -> Ints:
        """The number of each stay's state and action, counted from 0 in their order."""
        return numbered(self.state.astype(np.int64) * len(self.actions) + self.action)

    def taking(self, rows: Ints) -> "Log":
        return replace(
            self,
            state=self.state[rows],
            action=self.action[rows],
            target=self.target[rows],
            stays=self.stays[rows],
            first=self.first[rows],
            pool=self.pool[rows],
        )

    def without(self, dropped: Bools, reason: str) -> "Log":
        if not dropped.any():
            return self
        if dropped.all():
            raise InputError(f"{self.source} has no stay that can be used: each is {reason}.")
        unused = self.unused + Counter({reason: int(dropped.sum())})
        return replace(self.taking(np.flatnonzero(~dropped)), unused=unused)

    def noting(self, note: str) -> "Log":
        return replace(self, notes=(*self.notes, note))

    def name_of(self, stay: int | np.integer) -> str:
        return f"{self.actions[self.action[stay]]!r} in {self.states[self.state[stay]]!r}"


def numbered(keys: Ints) -> Ints:
    """The rank of each key among the distinct ones."""
    return np.unique(keys, return_inverse=True)[1]


def sums(keys: Ints, amounts: Floats | Ints | Bools, size: int = 0) -> Floats:
    """The total amount for each key from 0 on."""
    return np.asarray(np.bincount(keys, amounts, size), float)


def groups_of(keys: Ints) -> list[Ints]:
    """For each distinct key in order, the indices at which it occurs."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def listed(names: list[str]) -> str:
    """The first few names, and a count of the rest."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
