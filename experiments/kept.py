"""The small results behind a published table: a row for each trial, in `results/NAME.csv`.

They are committed, so a table can be drawn again without training, and filled in over several sittings.
"""

from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from sojourn.core.storage import replacing

HERE = Path(__file__).parent
KEY = ["problem", "agent", "seed"]


class Kept:
    def __init__(self, name):
        self.path = HERE / "results" / f"{name}.csv"

    def rows(self):
        return pd.read_csv(self.path) if self.path.exists() else pd.DataFrame(columns=KEY)

    def has(self, **values):
        rows = self.rows().reindex(columns=list(values))
        return bool((rows == pd.Series(values)).all(axis=1).any())

    def add(self, **values):
        """In place of any row with the same problem, agent and seed."""
        row = pd.DataFrame([values | {"version": version("sojourn")}])
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")), replacing(self.path) as partial:
            rows = pd.concat([self.rows(), row]) if self.path.exists() else row
            rows = rows.drop_duplicates(KEY, keep="last").sort_values(KEY)
            rows.to_csv(partial, index=False, float_format="%.9g", lineterminator="\n")


def scores_of(played):
    """The columns for an estimate, or for a run's result."""
    return {
        "score": played.score,
        "error": played.score_error,
        "best": played.best_episode,
        "episodes": played.evaluation_episodes,
    }


def as_cell(curve, digits=4):
    return " ".join(f"{height:.{digits}g}" for height in curve)


def curves_of(rows):
    """By trial and point."""
    return np.array([cell.split() for cell in rows["curve"]], float)


def markdown(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
