"""What the training driver asks of every learner."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from sojourn.core.storage import Checkpoint
from sojourn.policies.policy import Policy

Metrics = Mapping[str, Sequence[Any] | np.ndarray]
"""Columns of equal length, `step` among them. A learner always gives the same columns."""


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

    def policy(self) -> Policy:
        """The policy as it stands."""

    def summary(self) -> dict[str, Any]:
        """JSON values that this agent adds to the run's result."""

    def export(self) -> Checkpoint:
        """All that `restore` needs to go on from here, random state included."""

    def restore(self, state: Checkpoint) -> None: ...

    def close(self) -> None:
        """Release environments and workers."""
