"""What the training driver asks of every learner."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sojourn.errors import InputError

State = dict[str, Any]
"""Nested dicts whose leaves are NumPy arrays or JSON values."""

Metrics = Mapping[str, Sequence[Any] | np.ndarray]
"""Columns of equal length, `step` among them. A learner always gives the same columns."""

UNLIMITED = sys.maxsize


@dataclass(frozen=True)
class Budget:
    """Totals since the start of a run. Training stops at whichever comes first."""

    steps: int = UNLIMITED
    episodes: int = UNLIMITED
    share: float = 1.0
    """Where this is the first part of a longer training, how much of it. Schedules run that far."""

    @classmethod
    def of(cls, steps: int | None, episodes: int | None) -> "Budget":
        for name, count in (("steps", steps), ("episodes", episodes)):
            if count is not None and not (1 <= count <= 1e15 and count == int(count)):
                raise InputError(f"{name} is {count}; it must be a whole number from 1 to 1e15.")
        return cls(int(steps or UNLIMITED), int(episodes or UNLIMITED))

    def share_used(self, steps: int, episodes: int) -> float:
        return min(1.0, max(steps / self.steps, episodes / self.episodes))


class Learner(Protocol):
    """A learner is built with its whole budget, and its result does not depend on its pauses."""

    @property
    def steps(self) -> int:
        """Environment steps taken so far."""

    @property
    def progress(self) -> float:
        """The share of the work that is done: exactly 1 once the learner has finished."""

    def advance(self, steps: int) -> Metrics:
        """Take about this many more steps, never passing the budget, and return the new rows."""

    def policy(self) -> State:
        """The current policy, with a `kind` that says which class acts on it."""

    def summary(self) -> dict[str, Any]:
        """JSON values that this agent adds to the run's result."""

    def export(self) -> State:
        """All that `restore` needs to go on from here, random state included."""

    def restore(self, state: State) -> None: ...

    def close(self) -> None:
        """Release environments and workers."""
