"""The metrics file. A checkpoint records its length, and resuming cuts it back to that."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sojourn.agents.learner import Metrics
from sojourn.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class MetricsFile:
    def __init__(self, path: Path, length: int) -> None:
        path.touch()
        if path.stat().st_size < length:
            raise InputError(f"{path} is damaged: it is shorter than the checkpoint recorded.")
        os.truncate(path, length)
        self.path, self.length = path, length

    def append(self, metrics: Metrics) -> None:
        if not metrics:
            return
        rows = zip(*(np.asarray(column).tolist() for column in metrics.values()), strict=True)
        line = ",".join(["%.12g"] * len(metrics)) + "\n"
        header = "" if self.length else ",".join(metrics) + "\n"
        with self.path.open("ab") as file:
            self.length += file.write((header + "".join(line % row for row in rows)).encode())

    def sync(self) -> int:
        """Put the rows on disk, and return the file's length."""
        with self.path.open("ab") as file:
            os.fsync(file.fileno())
        return self.length


def read_metrics(path: Path) -> "pd.DataFrame":
    import pandas as pd

    try:
        return pd.read_csv(path)
    except pd.errors.EmptyDataError:
        return pd.DataFrame({"step": []})
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
