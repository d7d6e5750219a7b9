"""A run's tables of numbers. A checkpoint records their lengths, and resuming cuts them back to that."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from sojourn.agents.learner import Metrics
from sojourn.core.errors import InputError, TrainingError
from sojourn.results.manifest import Manifest
from sojourn.results.run import RunResult


class MetricsFile:
    def __init__(self, path: Path, length: int) -> None:
        path.touch()
        if path.stat().st_size < length:
            raise InputError(f"{path} is damaged: it is shorter than the checkpoint recorded.")
        os.truncate(path, length)
        self.path, self.length = path, length
        with path.open() as file:
            self.columns = file.readline().strip().split(",") if length else []

    def append(self, metrics: Metrics) -> None:
        if not metrics:
            return
        self.columns = self.columns or list(metrics)
        if metrics.keys() != set(self.columns):
            raise TrainingError(
                f"The learner's metrics were {self.columns}, and are now {[*metrics]}."
            )
        rows = zip(
            *(np.asarray(metrics[name], float).tolist() for name in self.columns), strict=True
        )
        line = ",".join(["%.12g"] * len(metrics)) + "\n"
        header = "" if self.length else ",".join(self.columns) + "\n"
        with self.path.open("ab") as file:
            self.length += file.write((header + "".join(line % row for row in rows)).encode())

    def sync(self) -> int:
        """Put the rows on disk, and return the file's length."""
        with self.path.open("ab") as file:
            os.fsync(file.fileno())
        return self.length


def read_metrics(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path)
    except pd.errors.EmptyDataError:
        return pd.DataFrame({"step": []})
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None


def training_values(metrics: pd.DataFrame, manifest: Manifest) -> tuple[str, pd.Series]:
    """What a learning curve shows, and its value in each row."""
    objective = manifest.objective
    if manifest.counts_iterations:
        return f"{objective} of the actor's policy, exact", metrics["score"]
    if manifest.map:
        return "steps per episode, while exploring", metrics["length"]
    amount = metrics["return"] * (-1 if objective == "cost" else 1)
    if manifest.episodic:
        return f"{objective} per episode, while exploring", amount
    return f"{objective} per unit time, while exploring", amount / metrics["time"]


def evaluation_values(
    evaluations: pd.DataFrame, manifest: Manifest, result: RunResult
) -> tuple[str, pd.Series]:
    """Likewise for the periodic evaluations."""
    values = evaluations["episode_length" if manifest.map else "score"]
    return f"{result.judged_by(manifest)}, evaluated", values
