"""What the training loop asks of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from sojourn.core.parallel import Workers
from sojourn.core.storage import Checkpoint
from sojourn.policies.policy import Policy

Metrics = Mapping[str, Sequence[float] | np.ndarray]
"""New rows for `metrics.csv`, as columns of equal length."""
EPISODE_COLUMNS = "step", "episode", "return", "length", "time"
"""Those that every learner's rows must have."""


class Learner(ABC):
    """The state of one training run. An agent's `learner` makes it, with its whole budget.

    Sojourn calls `advance` until `progress` is 1, and may checkpoint, evaluate or stop between any two
    calls. What is learnt must not depend on where those pauses fall.

    StepLearner and TableLearner supply the loop, so start from those unless you need your own.
    """

    steps: int
    """The environment steps taken so far."""
    pauses_seldom = False
    """Whether `advance` may take far more steps than it was asked to. It is then evaluated at step 0 too."""

    @property
    @abstractmethod
    def progress(self) -> float:
        """The share of the work that is done: exactly 1 once the learner has finished."""

    @abstractmethod
    def advance(self, steps: int) -> Metrics:
        """Take about this many more steps, never passing the budget.

        Returns:
            A row for each episode that ended, in the same columns at every call. They must include
            `step`, `episode`, `return`, `length` and `time`. With no rows, `{}` will do.
        """

    @abstractmethod
    def policy(self) -> Policy:
        """The policy as it stands. Further learning must not change the one that was returned."""

    @abstractmethod
    def export(self) -> Checkpoint:
        """All that `restore` needs to go on from here: dicts, lists, NumPy arrays, numbers and text."""

    @abstractmethod
    def restore(self, saved: Checkpoint) -> None:
        """Become what `export` described. The budget may since have been extended."""

    def peek(self) -> Policy:
        """How Sojourn asks for `policy`. A base class may shield the learner from that call here."""
        return self.policy()

    def summary(self) -> dict[str, object]:
        """JSON values to add to the run's result."""
        return {}

    def use_workers(self, workers: Workers) -> None:  # noqa: B027
        """Told before training: the cores or executor that it may use. They must not change the result."""

    def close(self) -> None:  # noqa: B027
        """Release environments and workers."""
