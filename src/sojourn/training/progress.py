"""What a callback is told."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import pandas as pd

from sojourn.agents.learner import Learner, Metrics
from sojourn.policies.policy import Policy
from sojourn.results.run import Evaluation


class Progress:
    """Where training stands. It holds only during the call, so keep its parts and not the object.

    Attributes:
        steps: The environment steps taken so far.
        share: How much of the budget is used, from 0 to 1.
        seconds: The time spent learning, over all sittings.
        evaluation: The periodic evaluation that was just made, or None.
        learner: The learner itself, to look at its tables or networks.
        path: The run's folder.
    """

    def __init__(
        self,
        learner: Learner,
        rows: Metrics,
        seconds: float,
        evaluation: Evaluation | None,
        path: Path,
        policy: Callable[[], Policy],
    ) -> None:
        self.steps, self.share, self.seconds = learner.steps, learner.progress, seconds
        self.evaluation, self.learner, self.path = evaluation, learner, path
        self._rows, self._policy = rows, policy
        self.stopping = False

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The rows that `run.metrics` has gained since the last call. There may be none."""
        return pd.DataFrame(dict(self._rows))

    @cached_property
    def policy(self) -> Policy:
        """The policy as it stands."""
        return self._policy()

    def stop(self) -> None:
        """End the run here. It is scored and saved, and `resume(run, steps=)` can extend it."""
        self.stopping = True


Callback = Callable[[Progress], object]
