"""The residual of any action of an interval or box, by asking the model's function."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Bools, Floats, Ints, group_sums, owners
from sojourn.exact.decisions import Iterate
from sojourn.model.explore import OUT_OF_RANGE, UnlistedState
from sojourn.model.rows import Embedded
from sojourn.model.smdp import SMDP

BARRED = 1e100
"""The residual of an action that cannot be taken. It is finite, so that a line search can use it."""


class Tried(NamedTuple):
    states: Ints
    usable: Bools
    rows: Embedded | None
    """Of the usable actions."""

    def residuals(self, x: Iterate, rate: float, cost_weight: float = 1.0) -> Floats:
        found, states, rows = np.full(len(self.states), BARRED), self.states[self.usable], self.rows
        if rows is not None:
            here = x.values[states]
            ahead = rows.weight * (x.values[rows.target] - here[owners(rows.first)])
            due = (x.gains[states] + rate * here) * rows.time
            found[self.usable] = cost_weight * rows.cost - due + group_sums(ahead, rows.first)
        return np.fmin(found, BARRED)


class Pricer:
    """Skips an extreme action at which the function's arithmetic fails, and remembers one such."""

    def __init__(self, model: SMDP, rate: float) -> None:
        self.model, self.rate = model, rate
        self.failure: str | None = None

    def tried(self, states: Ints, actions: list[Hashable]) -> Tried:
        try:
            return Tried(states, np.ones(len(states), bool), self.rows(states, actions))
        except OUT_OF_RANGE:
            usable = np.array(list(map(self._usable, states.tolist(), actions)))
        kept = [action for action, works in zip(actions, usable, strict=True) if works]
        return Tried(states, usable, self.rows(states[usable], kept) if kept else None)

    def rows(self, states: Ints, actions: list[Hashable]) -> Embedded:
        return self.model.rows_at(states, actions).embedded(self.rate)

    def _usable(self, state: int, action: Hashable) -> bool:
        try:
            self.rows(np.array([state]), [action])
        except OUT_OF_RANGE as error:
            if isinstance(error, UnlistedState) or not self.model.boxes[state].near_an_anchor(
                action
            ):
                raise
            self.failure = f"{action!r} ({error})"
            return False
        return True
