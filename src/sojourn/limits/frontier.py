"""The result of `frontier`."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from sojourn.core.criterion import Criterion
from sojourn.core.labels import label
from sojourn.exact.solution import Solution
from sojourn.exact.solver import solve_posed
from sojourn.limits.columns import Column, rows_of
from sojourn.limits.corners import corners
from sojourn.limits.limit import Limit, measure_named
from sojourn.limits.solver import program_of
from sojourn.model.smdp import SMDP
from sojourn.results.frontier import FrontierRecord
from sojourn.results.origin import Origin
from sojourn.results.record import Json
from sojourn.results.what_if import Change, changes_text


@dataclass(frozen=True, eq=False, repr=False)
class Frontier:
    """The best score for each value of a measure. It is the line through the `points`.

    Attributes:
        record: All that `--json` prints, with typed attributes.
    """

    record: FrontierRecord
    _model: SMDP
    _rows: list[np.ndarray]

    @property
    def points(self) -> pd.DataFrame:
        """A row for each corner, the best score first: the measure's `value`, `score` and `price`."""
        return pd.DataFrame(self.record.points)

    def solution(self, point: int) -> Solution:
        """The policy at a corner, by its row in `points`. It draws no action."""
        criterion = Criterion(self.record.criterion, self.record.discount_rate)
        origin = Origin(
            problem=self.record.problem, time_unit=self.record.time_unit, settings={"corner": point}
        )
        return solve_posed(self._model.taking(self._rows[point]), criterion).asked_as(origin)

    def to_dict(self) -> Json:
        """What `--json` prints."""
        return self.record.to_dict()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.frontier_folder import save_frontier

        return save_frontier(self.record, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.frontier_folder import report_frontier

        return report_frontier(self.record, path)

    def __repr__(self) -> str:
        return f"<Frontier: {self.record.summary(0).answer}>"


def frontier_of(
    model: SMDP, criterion: Criterion, measure: str, origin: Origin, tolerance: float, *, more: bool
) -> Frontier:
    limit = Limit(measure_named(model, measure), -1 if more else 1, 0.0)
    with np.errstate(all="ignore"):
        found, gap = corners(program_of(model, criterion, [limit], tolerance))
    costs, values = np.transpose([each.totals for each in reversed(found)])
    prices = np.append(0.0, -np.diff(costs) / np.diff(values))
    columns = {
        "value": limit.sign * values + 0.0,
        "score": model.sign * costs + 0.0,
        "price": prices,
    }
    record = FrontierRecord(
        **vars(origin),
        criterion=criterion.name,
        discount_rate=criterion.rate,
        objective=model.objective,
        measure=limit.measure,
        more=more,
        points=pd.DataFrame(columns).to_dict("records"),
        changes=["", *map(partial(_changes, model), found[::-1], found[-2::-1])],
        gap=float(gap),
        notes=list(model.notes),
    )
    return Frontier(record, model, [rows_of(each.policy) for each in reversed(found)])


def _changes(model: SMDP, before: Column, after: Column) -> str:
    """In the states that either policy visits, the most visited first."""
    visits = before.visits + after.visits
    states = np.flatnonzero((before.policy != after.policy) & (visits > 0))
    changes = [
        Change(
            label(model.states[i]),
            *(label(model.action_of(each.policy[i])) for each in (before, after)),
        )
        for i in states[np.argsort(-visits[states], kind="stable")][:3].tolist()
    ]
    return changes_text(changes, len(states))
