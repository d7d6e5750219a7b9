"""A run's metrics as TensorBoard logs."""

from contextlib import closing
from pathlib import Path

import numpy as np

from sojourn.agents.learner import Metrics
from sojourn.core.extras import require
from sojourn.core.storage import replacing
from sojourn.training.folder import TENSORBOARD, RunFolder

_MOST_POINTS = 1000
_NOT_CURVES = "step", "episode", "iteration", "seed", "options"


class Board:
    def __init__(self, folder: Path) -> None:
        require("tensorboard", "TensorBoard")
        from tensorboard.summary import Writer

        self.writer = Writer(str(folder))

    def add(self, metrics: Metrics, points: int = _MOST_POINTS) -> None:
        """As the means of at most `points` stretches of these rows."""
        steps = np.asarray(metrics.get("step", ()))
        if not len(steps):
            return
        for name in (name for name in metrics if name not in _NOT_CURVES):
            values = np.asarray(metrics[name], float)
            for part in np.array_split(np.arange(len(steps)), min(points, len(steps))):
                self.writer.add_scalar(name, values[part].mean(), steps[part[-1]])
        self.writer.flush()

    def add_evaluations(self, evaluations: Metrics) -> None:
        self.add({"step": evaluations["step"], "evaluation": evaluations["score"]})

    def close(self) -> None:
        self.writer.close()


def export(run: RunFolder) -> Path:
    """Write a finished run's logs, unless it has them."""
    if not (run.path / TENSORBOARD).exists() and run.result:
        with replacing(run.path / TENSORBOARD) as partial, closing(Board(partial)) as logs:
            logs.add(run.metrics)
            logs.add_evaluations(run.evaluations)
    return run.path / TENSORBOARD
