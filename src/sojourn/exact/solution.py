"""The result of `solve` and `evaluate`."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, group_sums
from sojourn.core.criterion import Criterion, Objective
from sojourn.core.labels import json_action, label, parts_of
from sojourn.core.storage import plain
from sojourn.exact.bellman import bar_worse_gains, residuals
from sojourn.exact.decisions import STOP, Decisions, Iterate
from sojourn.exact.measuring import costs_by_action, measured
from sojourn.exact.occupancy import start_law, visits_of
from sojourn.model.actions import Mixture
from sojourn.model.smdp import SMDP
from sojourn.results.origin import Origin
from sojourn.results.record import Json
from sojourn.results.solution import SolutionRecord

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHARES, _MOST_ACTIONS = 10_000, 1000


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A policy with its exact worth. Amounts are costs or rewards, as the model's are.

    Attributes:
        model: The model that was solved.
        criterion: How its costs were added up.
        error_bound: The most by which any gain (under the average) or value (otherwise) can be wrong.
        notes: What you should know of the model or the answer.
        method: In words, the algorithm that produced the answer.
        iterations: The policy-improvement steps that it made on the whole model.
    """

    model: SMDP
    criterion: Criterion
    error_bound: float
    notes: tuple[str, ...]
    method: str
    iterations: int
    _decisions: Decisions
    _iterate: Iterate
    _rows: Ints
    """Each state's row of the decisions, or STOP if it is terminal."""
    _actions: Sequence[Hashable]
    _row_action: Ints
    _infinite: Bools
    """The states whose total is infinite. The iterate stops in them."""
    _origin: Origin | None = None
    _find_optimum: "Callable[[], Solution | None] | None" = None
    """Where this is not the best policy itself."""

    def asked_as(
        self, origin: Origin, find_optimum: "Callable[[], Solution | None] | None" = None
    ) -> "Solution":
        """A copy that knows what to say of its origin, and how to find the policy to set it beside."""
        return replace(self, _origin=origin, _find_optimum=find_optimum)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.solution_folder import save_solution

        return save_solution(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.solution_folder import report_solution

        return report_solution(self, path)

    @property
    def objective(self) -> Objective:
        """Whether amounts are costs or rewards."""
        return self.model.objective

    @property
    def gain(self) -> float | None:
        """The long-run average per unit time, if that is the criterion and all states share it."""
        gains = self._iterate.gains
        shared = np.ptp(gains) <= max(self.error_bound, 1e-13 * np.abs(gains).max())
        return float(self._signed(gains[:1])[0]) if self._decisions.average and shared else None

    @cached_property
    def gains(self) -> "pd.Series | None":
        """The long-run average per unit time from each state, if that is the criterion."""
        if not self._decisions.average:
            return None
        return self._by_state("gain", self._signed(self._iterate.gains))

    @cached_property
    def values(self) -> "pd.Series":
        """Each state's expected discounted or total amount; or under the average, its relative value."""
        return self._by_state("value", self._values())

    @cached_property
    def policy(self) -> "pd.Series":
        """The action in each state, or `{action: probability}`; None in a terminal state."""
        from sojourn.exact.by_state import ByState

        actions = self._by_state("action", self._chosen())
        return actions if (self._rows == STOP).any() else ByState(actions.infer_objects())

    @property
    def score(self) -> float:
        """The gain, or under another criterion the value, averaged over the model's start states."""
        answer = self._signed(self._iterate.gains) if self._decisions.average else self._values()
        return float(answer[list(self.model.start)].mean())

    @property
    def chosen_rows(self) -> Ints:
        """The row of a finite model that each state takes, terminal states aside."""
        return self._rows[self._rows != STOP]

    @cached_property
    def time_shares(self) -> "pd.Series":
        """The share of time in each state from the start: long-run, discounted or until the end."""
        spent = self._visits * self._decisions.time[self._iterate.policy]
        return self._by_state("time_share", spent / (spent.sum() or 1))

    @cached_property
    def measures(self) -> dict[str, float]:
        """Each of the model's measures from the start, added up as the `score` is."""
        return {name: measured(self._chain, self.criterion, name) for name in self.model.measures}

    @cached_property
    def by_action(self) -> dict[Hashable, float] | None:
        """The `score`, split by the action that each amount follows. None if it is infinite."""
        if math.isinf(self.score):
            return None
        return costs_by_action(self._chain, self.criterion, self._visits / self._decisions.unit)

    @cached_property
    def _visits(self) -> Floats:
        start = start_law(self.model.start, len(self._rows))
        return visits_of(self._decisions, self._iterate.policy, start).counted

    @cached_property
    def _chain(self) -> SMDP:
        """The model with only the policy's actions."""
        if self.model.boxes:
            return self.model.taking_actions(self._chosen()[self._rows != STOP].tolist())
        return self.model.taking(self.chosen_rows)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each state: its action, gain, value and share of time.

        A state that draws its action has a row for each, and there is then a `probability` column.
        If states are named tuples, each of their fields has a column too.
        """
        import pandas as pd

        from sojourn.exact.by_state import with_parts

        columns = [self.policy, self.gains, self.values, self.time_shares]
        frame = pd.concat([column for column in columns if column is not None], axis=1)
        if any(isinstance(action, Mixture) for action in self._actions):
            frame = self._with_a_row_for_each_draw(frame)
        return with_parts(frame, frame.index, parts_of(self.model.states), 0)

    def _with_a_row_for_each_draw(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        mixtures = [a if isinstance(a, Mixture) else {a: 1.0} for a in self._chosen()]
        frame = frame.iloc[np.repeat(np.arange(len(frame)), list(map(len, mixtures)))].copy()
        frame["action"] = _objects([action for mixture in mixtures for action in mixture])
        frame.insert(1, "probability", [p for mixture in mixtures for p in mixture.values()])
        return frame

    def regrets(self) -> "pd.DataFrame":
        """What it loses to take each action once and then follow the policy.

        It is infinite for an action that leads to a worse gain for good, or risks a trap. A
        continuous set of actions is listed at its scan and at the chosen action.
        """
        import pandas as pd

        from sojourn.exact.by_state import with_parts

        d, x = self._decisions, self._iterate
        regret = np.maximum(residuals(d, x.values, x.gains)[0], 0) * d.unit
        if not x.one_gain:
            regret[np.isinf(bar_worse_gains(d, x.gains, x.policy))] = np.inf
        state = d.row_state()
        chosen = self._rows[state] == np.arange(len(state))
        regret[chosen] = 0
        place = np.arange(len(state)) - d.first_row[state]
        of_model = place < np.diff(self.model.first_row)[state]
        if self._infinite.any():
            rows = self.model.rows
            risky = group_sums(self._infinite[rows.target].astype(float), rows.first) > 0
            regret[np.flatnonzero(of_model)[risky]] = np.inf
            regret[self._infinite[state]] = 0
        listed = np.flatnonzero(chosen | of_model)
        columns = {
            "state": self._index[state[listed]],
            "action": _objects(self._actions)[self._row_action[listed]],
            "regret": regret[listed],
            "chosen": chosen[listed],
        }
        frame = pd.DataFrame(columns).infer_objects()
        return with_parts(frame, frame["state"], parts_of(self.model.states), 1)

    @cached_property
    def record(self) -> SolutionRecord:
        """All that `--json` prints. For a policy that was given, this also finds the best one."""
        states, start = self.model.states, self.model.start
        origin = self._origin or Origin(time_unit=self.model.time_unit)
        answer = self.to_dict()
        answer["start"] = (
            label(states[start[0]]) if len(start) == 1 else "the start states, on average"
        )
        if len(states) <= _MOST_SHARES:
            answer["time_shares"] = dict(
                zip(answer["values"], self.time_shares.tolist(), strict=True)
            )
        if self.by_action is not None and len(self.by_action) <= _MOST_ACTIONS:
            answer["by_action"] = {label(action): part for action, part in self.by_action.items()}
        if best := self._find_optimum and self._find_optimum():
            loss = self.model.sign * (self.score - best.score)
            tied = loss <= self.error_bound + best.error_bound
            answer |= plain({"optimal_score": best.score, "loss": 0.0 if tied else loss})
        return SolutionRecord(**vars(origin), **answer, state_parts=parts_of(states))

    def to_dict(self) -> Json:
        """The answer itself, with the keys of `--json`."""
        names = [label(state) for state in self.model.states]
        gains = dict(zip(names, self._signed(self._iterate.gains).tolist(), strict=True))
        continuous = self.model.boxes
        actions = enumerate(zip(names, self._chosen(), self._rows.tolist(), strict=True))
        # JSON has no infinity.
        values = [None if math.isinf(value) else value for value in self._values().tolist()]
        measures = {"measures": plain(self.measures)} if self.measures else {}
        return measures | {
            "criterion": self.criterion.name,
            "discount_rate": self.criterion.rate,
            "objective": self.objective,
            "gain": self.gain,
            "gains": gains if self._decisions.average else None,
            "values": dict(zip(names, values, strict=True)),
            "policy": {
                name: _in_json(action, continuous=i in continuous)
                for i, (name, action, row) in actions
                if row != STOP
            },
            "error_bound": self.error_bound,
            "notes": list(self.notes),
            "method": self.method,
            "iterations": self.iterations,
            "score": plain(self.score),
        }

    def _signed(self, costs: Floats) -> Floats:
        return self.model.sign * costs + 0.0  # adding 0 turns -0.0 into 0.0

    def _values(self) -> Floats:
        values = np.where(self._infinite, np.inf, self._iterate.values)
        return self._signed(values if self.gain is None else values - values[0])

    def _chosen(self) -> np.ndarray:
        chosen = _objects(self._actions)[self._row_action[self._rows]]
        chosen[self._rows == STOP] = None
        return chosen

    @cached_property
    def _index(self) -> "pd.Index":
        from sojourn.exact.by_state import index_of

        return index_of(self.model.states)

    def _by_state(self, name: str, column: np.ndarray) -> "pd.Series":
        from sojourn.exact.by_state import ByState

        return ByState(column, self._index, column.dtype, name)

    def __repr__(self) -> str:
        proviso = " if the search found each best action" if self.model.boxes else ""
        return (
            f"<Solution: {self.objective} {self.score:.10g} ± {self.error_bound:.1g}{proviso}, "
            f"{self.criterion.in_words(self.model.time_unit)}, {len(self._rows):,} states>"
        )


def _in_json(action: Hashable, *, continuous: bool) -> object:
    if isinstance(action, Mixture):
        return {label(each): probability for each, probability in action.items()}
    return json_action(action, continuous=continuous)


def _objects(items: Sequence[Hashable]) -> np.ndarray:
    return np.fromiter(items, object, len(items))
