"""`fit`, and its result."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from sojourn.arrays import Bools, Ints
from sojourn.criterion import Criterion
from sojourn.errors import InputError, did_you_mean
from sojourn.exact.api import solve_posed
from sojourn.exact.solution import Solution
from sojourn.labels import plain_number
from sojourn.model.amounts import AMOUNTS
from sojourn.records.logs import support
from sojourn.records.logs.empirical import Empirical
from sojourn.records.logs.log import Log, read_log
from sojourn.records.logs.recommend import doubt_under, intervals, recommend
from sojourn.sheets.reading import Reading


@dataclass(frozen=True, repr=False)
class Fit:
    solution: Solution
    """The recommended policy, valued in the fitted model."""
    interval: list[float]
    """95%, for the true `solution.score`."""
    logged_score: float
    """The same score for the logged mix of actions."""
    evidence: pd.DataFrame
    """A row for each state."""
    log: Log
    """The stays of the actions that had enough support."""
    facts: dict[str, Any]

    @property
    def policy(self) -> pd.Series:
        return self.solution.policy

    @property
    def gain(self) -> float | None:
        return self.solution.gain

    @property
    def logged_gain(self) -> float | None:
        return self.logged_score if self.solution.criterion.name == "average" else None

    def table(self) -> pd.DataFrame:
        """The fitted model as a transition table, with a row for each distinct duration."""
        log, sign = self.log, self.solution.model.sign
        amounts = zip(
            AMOUNTS[log.objective],
            (log.stays.cost, log.stays.cost_rate, log.stays.end_cost),
            strict=True,
        )
        paid = {
            name: sign * column + 0.0
            for place, (name, column) in enumerate(amounts)
            if column.any() or not place
        }
        keys = {
            "state": log.state,
            "action": log.action,
            "next_state": log.target,
            "duration": log.stays.durations.a,
        }
        groups = pd.DataFrame(keys | paid).groupby(list(keys))
        table = groups.mean().assign(**{"# stays": groups.size()}).reset_index()
        table.insert(
            3,
            "probability",
            table["# stays"] / table.groupby(["state", "action"])["# stays"].transform("sum"),
        )
        for name, labels in (
            ("state", log.states),
            ("action", log.actions),
            ("next_state", log.states),
        ):
            table[name] = np.array(labels, object)[table[name]]
        return table

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        changes = self.evidence[self.evidence["action"] != self.evidence["usual"]]
        return (
            self.solution.to_dict()
            | self.facts
            | {
                "score": self.solution.score,
                "interval": self.interval,
                "logged_gain": self.logged_gain,
                "logged_score": self.logged_score,
                "changes": changes.reset_index().to_dict("records"),
            }
        )

    def __repr__(self) -> str:
        return "<Fit: {:.6g} (95% interval {:.6g} to {:.6g}), against {:.6g} as logged>".format(
            self.solution.score, *self.interval, self.logged_score
        )


def fit(
    path: str | PathLike[str],
    *,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    day_first: bool | None = None,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    seed: int = 0,
) -> Fit:
    """Recommend a policy from an event log, under the criteria of `solve`.

    `encoding`, `column` and `time_unit` are those of `SMDP.read`. Dates become days, unless
    `time_unit` is another. `day_first` settles dates such as 03/04/2024.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(
            f"fit reads a file, and was given a {type(path).__name__}. Save a DataFrame with "
            "frame.to_csv('log.csv', index=False), and give that path."
        )
    log = read_log(path, Reading(encoding, column, time_unit), day_first)
    ends = _terminal_states(log, terminal)
    criterion = Criterion.choose(
        discount_rate, discount_factor, ends=bool(ends.any()), time_unit=log.time_unit
    )
    log = log.without(ends[log.state], "in a terminal state")
    if not (time := log.stays.durations.a.sum()) and criterion.name != "total":
        raise InputError(f"{log.source}: no time passes in any stay. Give finer times.")
    observed = log.stays.amount(1.0, log.stays.durations.a).sum() / time if time else None
    known = np.union1d(log.state, log.target)
    anchors = support.anchors_of(log, ends, criterion)
    log, lost = support.charted(log, anchors)

    everything, mixed = (
        Empirical(log, ends, criterion.rate, pooled=each) for each in (False, True)
    )
    logged, kept = solve_posed(mixed.model(), criterion), support.supported(log, anchors, lost)
    data = Empirical(
        log.without(~kept, "of an action with too little support"), ends, criterion.rate
    )
    data.start = everything.start
    rows, surcharge = recommend(data, criterion, logged)
    notes = log.notes + _note_on_uncharted([log.states[i] for i in np.setdiff1d(known, data.seen)])
    notes += [
        f"The {log.objective} on rows in the terminal state {log.states[i]!r} is not counted. To count "
        f"it, move it to the row before, as end_{log.objective}."
        for i in np.flatnonzero(ends & log.paid_last)
    ]
    advised = replace(data.model().taking(rows), notes=tuple(notes), time_unit=log.time_unit)
    chosen = solve_posed(advised, criterion)
    facts: dict[str, Any] = {
        "start": data.states[data.start],
        "rows_used": len(log.state),
        "rows_unused": dict(log.unused),
        "time_unit": log.time_unit,
        "observed_rate": observed and chosen.model.sign * float(observed),
    }
    rng = np.random.default_rng(seed)
    bounds, facts["improvement_interval"] = intervals(
        data, mixed, kept, surcharge, chosen, logged, rng
    )
    return Fit(
        chosen, bounds, logged.score, _evidence(everything, data, rows, chosen), data.log, facts
    )


def _terminal_states(log: Log, terminal: Any) -> Bools:
    names = (
        []
        if terminal is None
        else list(map(str, terminal if isinstance(terminal, list | set | tuple) else [terminal]))
    )
    by_number = {plain_number(state): state for state in log.states}
    names = [n if n in log.states else by_number.get(plain_number(n), n) for n in names]
    for name in set(names) - set(log.states):
        raise InputError(f"{log.source} has no state {name!r}.{did_you_mean(name, log.states)}")
    return np.array([state in names for state in log.states], bool)


def _note_on_uncharted(names: list[str]) -> list[str]:
    shown = ", ".join(map(repr, names[:5])) + (
        f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    )
    return [
        f"The log shows no way on from {shown}, so nothing is recommended there. A stay that led there "
        "counts as leading back to the busiest state. If it ends there, say so with --terminal."
    ] * bool(names)


def _evidence(everything: Empirical, data: Empirical, rows: Ints, chosen: Solution) -> pd.DataFrame:
    """The saving is that of one decision, against the usual action, with the recommended policy after it."""
    actions, doubt = np.array(data.log.actions, object), doubt_under(everything, chosen)
    usual = everything.most_taken()
    pairs = everything.row_state * len(actions) + everything.row_action
    taken = pairs.searchsorted(data.row_state[rows] * len(actions) + data.row_action[rows])
    usual = np.where(everything.count[usual] == everything.count[taken], taken, usual)
    columns = {
        "action": actions[everything.row_action[taken]],
        "stays": everything.count[taken],
        "usual": actions[everything.row_action[usual]],
        "usual_stays": everything.count[usual],
        "saving": doubt.mean[usual] - doubt.mean[taken],
        "saving_error": np.hypot(doubt.error[usual], doubt.error[taken]) * (usual != taken),
    }
    return pd.DataFrame(
        columns, pd.Index([data.states[i] for i in data.row_state[rows]], name="state")
    )
