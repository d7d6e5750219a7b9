"""What one saved trial came to: its score, and its learning curve."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sojourn.comparison.basis import RUN_AGAIN
from sojourn.core.arrays import Floats
from sojourn.core.formats import RUN, reading
from sojourn.results.manifest import Manifest
from sojourn.results.run import RunResult
from sojourn.training.folder import RunFolder
from sojourn.training.metrics import evaluation_values, training_values

_POINTS = 50


class Curve(NamedTuple):
    shows: str
    places: Floats
    """Up to 50 points of the budget, which all trials on one problem share."""
    heights: Floats
    """At those places. NaN where there is nothing to show yet."""
    steps: Floats
    values: Floats
    """What is known after each of those `steps`. It is infinitely bad where a policy never ends."""
    mean_height: float

    def steps_to(self, threshold: float, since: int, *, lower_is_better: bool) -> float:
        """Counted from the step `since`, as when the goal moved then."""
        reached = self.values <= threshold if lower_is_better else self.values >= threshold
        reached &= self.steps > since
        return float(self.steps[reached.argmax()]) - since if reached.any() else np.inf


class Outcome(NamedTuple):
    manifest: Manifest
    result: RunResult
    curve: Curve | None
    """None if no episode ended."""

    @property
    def score(self) -> float:
        return self.manifest.rank(self.result.score, self.result.episode_length)

    @property
    def optimum(self) -> float | None:
        return self.manifest.judged(self.result.optimal_score, self.result.optimal_episode_length)


def outcome_of(path: Path) -> Outcome:
    with reading(path / RUN, RUN_AGAIN):
        run = RunFolder.open(path)
        curve = _evaluated(run) if run.manifest.eval_every else _in_training(run)
        return Outcome(run.manifest, run.record, curve)


def _in_training(run: RunFolder) -> Curve | None:
    """The mean of the episodes that end in each fiftieth of the budget."""
    manifest, metrics = run.manifest, run.metrics
    if (
        run.record.candidates and "options" in metrics
    ):  # of several that trained apart, the chosen count's
        metrics = metrics[metrics["options"] == run.record.options]
    if not len(metrics):
        return None
    shows, values = training_values(metrics, manifest)
    axis = "step" if manifest.steps else "episode"
    end = manifest.steps or manifest.budget.episodes
    part = (metrics[axis] - 1) * _POINTS // end
    heights = values.groupby(part).mean().reindex(range(_POINTS)).ffill()
    stretch = [part, metrics["step"] > manifest.changes_after]
    means, steps = values.groupby(stretch).mean(), metrics["step"].groupby(stretch).max()
    # The steps before the first episode's end belong to that episode.
    mean_height = manifest.rank(*[heights.bfill().mean()] * 2)
    places = (np.arange(_POINTS) + 0.5) * end / _POINTS
    return Curve(shows, places, heights.to_numpy(), steps.to_numpy(), means.to_numpy(), mean_height)


def _evaluated(run: RunFolder) -> Curve:
    """Each evaluation stands for up to `eval_every` steps before it, and holds until the next one's."""
    manifest, rows = run.manifest, run.evaluations
    end, every = manifest.budget.steps, manifest.eval_every or 1
    shows, values = evaluation_values(rows, manifest, run.record)
    steps = rows["step"].to_numpy(float)
    values = values.fillna(manifest.rank(None, None)).to_numpy()
    takes_over = np.append(0, np.maximum(steps[1:] - every, steps[:-1]))
    spans = np.diff(takes_over, append=steps[-1])
    mean_height = np.average(values[spans > 0], weights=spans[spans > 0])
    spacing = every * math.ceil(end / every / _POINTS)
    places = np.append(np.arange(spacing, end, spacing, dtype=float), end)
    heights = values[takes_over.searchsorted(places) - 1]
    return Curve(shows, places, heights, steps, values, float(mean_height))
