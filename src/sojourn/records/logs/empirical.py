"""The model that a log's stays add up to.

An outcome's discount is the mean of exp(-αT) over its stays, not that of their mean time, and it is
held as the fixed time with the same discount. Costs and times are means, so a gain is a ratio of sums.
"""

import numpy as np

from sojourn.arrays import Bools, Floats, Ints, offsets
from sojourn.model.durations import Durations
from sojourn.model.rows import Rows, Stays
from sojourn.model.smdp import SMDP
from sojourn.records.logs.log import Log


class Empirical:
    """A row for each state and action that was seen. With `pooled`, one for each state: the logged mix."""

    def __init__(self, log: Log, terminal: Bools, rate: float, *, pooled: bool = False) -> None:
        self.log, self.rate = log, rate
        self.seen, (state, self.target) = np.unique(
            np.stack([log.state, log.target]), return_inverse=True
        )
        pairs, self.row = np.unique(
            state * len(log.actions) + log.action * (not pooled), return_inverse=True
        )
        self.row_state, self.row_action = np.divmod(pairs, len(log.actions))
        cells, self.cell = np.unique(self.row * len(self.seen) + self.target, return_inverse=True)
        self.cell_row, self.cell_target = np.divmod(cells, len(self.seen))
        self.count, self.terminal = np.bincount(self.row), terminal[self.seen]
        self.start = int(np.bincount(state).argmax())
        self.phi, self.time = log.stays.durations.discount(rate)
        self.cost = log.stays.amount(self.phi, self.time)
        self.states = [log.states[i] for i in self.seen]

    def model(self, weight: Floats | float = 1.0, surcharge: Floats | None = None) -> SMDP:
        """With each stay weighted, and a further cost for each row."""
        weight = np.broadcast_to(weight, len(self.cell))
        mass = np.bincount(self.cell, weight)
        cost, time = (
            np.bincount(self.cell, weight * each) / mass for each in (self.cost, self.time)
        )
        if self.rate:
            time = -np.log1p(-np.minimum(self.rate * time, 1 - 1e-16)) / self.rate
        cost = cost if surcharge is None else cost + surcharge[self.cell_row]
        chance = mass / np.bincount(self.cell_row, mass)[self.cell_row]
        stays = Stays(Durations.fixed(time), cost, 0 * cost, 0 * cost)
        rows = Rows(
            offsets(np.bincount(self.cell_row)), self.cell_target.astype(np.int32), chance, stays
        )
        first_row = offsets(np.bincount(self.row_state, minlength=len(self.seen)))
        log = self.log
        return SMDP(
            self.states,
            first_row,
            log.actions,
            self.row_action,
            rows,
            log.objective,
            self.terminal,
            (self.start,),
            log.source,
        )

    def outcomes(self, values: Floats, gain: float) -> Floats:
        """What each stay cost, with the worth of where it led: its TD target."""
        return self.cost - gain * self.time + self.phi * values[self.target]

    def means(self, by_stay: Floats) -> Floats:
        return np.bincount(self.row, by_stay) / self.count

    def most_taken(self) -> Ints:
        """Each state's usual row, for the states that have rows."""
        order = np.lexsort((-self.count, self.row_state))
        return order[np.diff(self.row_state[order], prepend=-1) > 0]
