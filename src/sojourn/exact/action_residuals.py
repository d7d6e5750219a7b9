"""The residual of any action of an interval or box, by asking the model's function."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, group_sums, owners
from sojourn.exact.decisions import EPSILON, Iterate
from sojourn.model.reach import FAILURES, LARGEST, is_excused
from sojourn.model.rows import Embedded
from sojourn.model.smdp import SMDP

BARRED = 1e250
"""The residual of an action that cannot be taken. It is finite, so that a line search can use it."""


class Tried(NamedTuple):
    states: Ints
    usable: Bools
    rows: Embedded | None
    """Of the usable actions."""

    def residuals(self, x: Iterate, rate: float, cost_weight: float = 1.0) -> Floats:
        found = np.full(len(self.states), BARRED)
        if (rows := self.rows) is not None:
            due, ahead = self._terms(rows, x, rate)
            found[self.usable] = cost_weight * rows.cost - due + group_sums(ahead, rows.first)
        return np.where(np.abs(found) < BARRED, found, BARRED)

    def rounding(self, x: Iterate, rate: float, cost_weight: float = 1.0) -> Floats:
        """Of the usable actions' residuals."""
        rows = self.rows
        assert rows is not None
        due, ahead = self._terms(rows, x, rate)
        gross = np.abs(rows.cost) + (rows.cancelled if len(rows.cancelled) else 0)
        return EPSILON * (cost_weight * gross + np.abs(due) + group_sums(np.abs(ahead), rows.first))

    def _terms(self, rows: Embedded, x: Iterate, rate: float) -> tuple[Floats, Floats]:
        states = self.states[self.usable]
        due = (x.gains[states] + rate * x.values[states]) * rows.time
        return due, rows.weight * x.rise(states[owners(rows.first)], rows.target)

    def one_of_each_kind(self) -> Ints:
        """The places of the actions that stand for all, as to what can end and what is free.

        A kind is a state, its next states, and whether it is free or instant. The action whose
        rarest outcome is likeliest stands for it.
        """
        if (rows := self.rows) is None:
            return np.zeros(0, np.int64)
        places, targets = np.flatnonzero(self.usable), np.split(rows.target, rows.first[1:-1])
        chosen = {}
        for k in np.argsort(np.minimum.reduceat(rows.weight, rows.first[:-1]), kind="stable"):
            leads_to = frozenset(targets[k].tolist())
            chosen[self.states[places[k]], leads_to, rows.cost[k] == 0, rows.time[k] == 0] = k
        return places[sorted(chosen.values())]


class Pricer:
    """Skips an extreme action at which the function's arithmetic fails, and remembers one such."""

    def __init__(self, model: SMDP, rate: float) -> None:
        self.model, self.rate = model, rate
        self.failure: str | None = None

    def tried(self, states: Ints, actions: list[Hashable]) -> Tried:
        try:
            return Tried(states, np.ones(len(states), bool), self.rows(states, actions))
        except FAILURES:
            usable = np.array(list(map(self._usable, states.tolist(), actions)))
        kept = [action for action, works in zip(actions, usable, strict=True) if works]
        return Tried(states, usable, self.rows(states[usable], kept) if kept else None)

    def rows(self, states: Ints, actions: list[Hashable]) -> Embedded:
        rows = self.model.rows_at(states, actions).embedded(self.rate)
        if not max(np.abs(rows.cost).max(), rows.time.max()) <= LARGEST**2:
            raise OverflowError("a time or amount is too large")
        return rows

    def _usable(self, state: int, action: Hashable) -> bool:
        try:
            self.rows(np.array([state]), [action])
        except FAILURES as error:
            if not is_excused(self.model.boxes[state], action, error):
                raise
            self.failure = f"{action!r} ({error})"
            return False
        return True
