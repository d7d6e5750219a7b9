"""The residual of any action of an interval or box, by asking the model's function."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, group_sums, owners
from sojourn.exact.decisions import EPSILON, Iterate
from sojourn.model.reach import FAILURES, LARGEST, may_skip_action
from sojourn.model.rows import Embedded
from sojourn.model.smdp import SMDP

BARRED = 1e250
"""The residual of an action that cannot be taken. It is finite, so that a line search can use it."""


class TriedActions(NamedTuple):
    """A batch of actions, each tried in one of `states`."""

    states: Ints
    usable: Bools
    """False where the model's function failed."""
    rows: Embedded | None
    """One for each usable action. None if there are none."""

    def residuals(self, x: Iterate, rate: float, cost_weight: float = 1.0) -> Floats:
        found = np.full(len(self.states), BARRED)
        if (rows := self.rows) is not None:
            time_charge, value_changes = self._terms(rows, x, rate)
            found[self.usable] = (
                cost_weight * rows.cost - time_charge + group_sums(value_changes, rows.first)
            )
        return np.where(np.abs(found) < BARRED, found, BARRED)

    def rounding(self, x: Iterate, rate: float, cost_weight: float = 1.0) -> Floats:
        """The rounding error of each usable action's residual."""
        rows = self.rows
        assert rows is not None
        time_charge, value_changes = self._terms(rows, x, rate)
        gross = np.abs(rows.cost) + (rows.cancelled if len(rows.cancelled) else 0)
        return EPSILON * (
            cost_weight * gross
            + np.abs(time_charge)
            + group_sums(np.abs(value_changes), rows.first)
        )

    def _terms(self, rows: Embedded, x: Iterate, rate: float) -> tuple[Floats, Floats]:
        states = self.states[self.usable]
        time_charge = (x.gains[states] + rate * x.values[states]) * rows.time
        return time_charge, rows.weight * x.value_differences(
            states[owners(rows.first)], rows.target
        )

    def one_of_each_kind(self) -> Ints:
        """The indices of enough actions to tell which policies can end, and which loops are free.

        Actions are of one kind if they share a state, next states, and whether they cost 0 and take
        no time. Of each kind, the one whose rarest outcome is likeliest is chosen.
        """
        if (rows := self.rows) is None:
            return np.zeros(0, np.int64)
        places, targets = np.flatnonzero(self.usable), np.split(rows.target, rows.first[1:-1])
        chosen = {}
        for k in np.argsort(np.minimum.reduceat(rows.weight, rows.first[:-1]), kind="stable"):
            leads_to = frozenset(targets[k].tolist())
            chosen[self.states[places[k]], leads_to, rows.cost[k] == 0, rows.time[k] == 0] = k
        return places[sorted(chosen.values())]


class ActionRows:
    """Builds the rows of any actions, by calling the model's function.

    It skips an extreme action at which the function's arithmetic fails. `failure` describes the last.
    """

    def __init__(self, model: SMDP, rate: float) -> None:
        self.model, self.rate = model, rate
        self.failure: str | None = None

    def tried(self, states: Ints, actions: list[Hashable]) -> TriedActions:
        try:
            return TriedActions(states, np.ones(len(states), bool), self.rows(states, actions))
        except FAILURES:
            usable = np.array(list(map(self._usable, states.tolist(), actions)))
        kept = [action for action, works in zip(actions, usable, strict=True) if works]
        return TriedActions(states, usable, self.rows(states[usable], kept) if kept else None)

    def rows(self, states: Ints, actions: list[Hashable]) -> Embedded:
        rows = self.model.rows_at(states, actions).embedded(self.rate)
        if not max(np.abs(rows.cost).max(), rows.time.max()) <= LARGEST**2:
            raise OverflowError("a time or amount is too large")
        return rows

    def _usable(self, state: int, action: Hashable) -> bool:
        try:
            self.rows(np.array([state]), [action])
        except FAILURES as error:
            if not may_skip_action(self.model.boxes[state], action, error):
                raise
            self.failure = f"{action!r} ({error})"
            return False
        return True
