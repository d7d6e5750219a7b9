"""Counts of the steps that have been seen, which estimate a model.

An outcome is a row, the next state, and whether the step ended the episode. So an end belongs to a
step, and the same state may be reached both with and without one. Only outcomes that have been seen
take any room.

Sums of floats depend on how they are grouped: for repeatable results, add chunks at fixed steps.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.jit import inline
from sojourn.core.storage import Checkpoint


class Steps(NamedTuple):
    """A log of steps, which a kernel can fill by `log_step`."""

    row: Ints
    state: Ints
    """The next state."""
    reward: Floats
    """Discounted to the start of the step."""
    discount: Floats
    """φ."""
    time: Floats
    """The discounted time h."""
    ended: Bools
    """Whether it terminated the episode. A time limit does not."""

    @classmethod
    def blank(cls, length: int) -> Self:
        row, state = np.zeros((2, length), np.int64)
        reward, discount, time = np.zeros((3, length))
        return cls(row, state, reward, discount, time, np.zeros(length, bool))

    def first(self, length: int) -> "Steps":
        return Steps._make(column[:length] for column in self)


@inline
def log_step(
    steps: Steps,
    place: int,
    row: int,
    state: int,
    reward: float,
    discount: float,
    time: float,
    ended: bool,
) -> None:
    steps.row[place], steps.state[place], steps.ended[place] = row, state, ended
    steps.reward[place], steps.discount[place], steps.time[place] = reward, discount, time


class Outcomes(NamedTuple):
    """Each outcome that has been seen, in the order of the rows, with the means of its steps."""

    row: Ints
    state: Ints
    ended: Bools
    seen: Floats
    """How many times."""
    reward: Floats
    discount: Floats
    time: Floats
    reward_variance: Floats


class Means(NamedTuple):
    """By row. They are 0 for a row that was never tried."""

    reward: Floats
    discount: Floats
    time: Floats
    ended: Floats


class Counts:
    """What each of `n_rows` state-action pairs has led to, among `n_states` states."""

    def __init__(self, n_rows: int, n_states: int) -> None:
        self.n_rows, self.n_states = n_rows, n_states
        self._keys: Ints = np.zeros(0, np.int64)  # one for each outcome, in ascending order
        self._sums = np.zeros((5, 0))  # of 1, reward, φ, h and reward², for each outcome

    def __len__(self) -> int:
        """The number of different outcomes."""
        return len(self._keys)

    def add(self, steps: Steps) -> None:
        keys = 2 * (steps.row.astype(np.int64) * self.n_states + steps.state) + steps.ended
        keys, outcome = np.unique(keys, return_inverse=True)
        terms = None, steps.reward, steps.discount, steps.time, steps.reward**2
        sums = np.array([np.bincount(outcome, term, len(keys)) for term in terms])

        # Both arrays are replaced and not written into, since copies and checkpoints share them.
        new = np.setdiff1d(keys, self._keys, assume_unique=True)
        places = np.searchsorted(self._keys, new)
        self._keys = np.insert(self._keys, places, new)
        self._sums = np.insert(self._sums, places, 0.0, axis=1)
        self._sums[:, np.searchsorted(self._keys, keys)] += sums

    def plus(self, steps: Steps) -> Self:
        """A copy that has these steps too."""
        more = copy(self)
        more.add(steps)
        return more

    def reopen(self, state: int, reward: float) -> None:
        """Steps that ended an episode in this state count as having gone on, and paid this reward."""
        keys, sums = self._keys.copy(), self._sums.copy()
        ended_there = (keys % 2 == 1) & (keys // 2 % self.n_states == state)
        keys[ended_there] -= 1
        sums[[1, 4], :] = np.where(
            ended_there, np.outer([reward, reward**2], sums[0]), sums[[1, 4]]
        )
        self._keys, outcome = np.unique(keys, return_inverse=True)
        self._sums = np.array([np.bincount(outcome, terms) for terms in sums])

    def outcomes(self) -> Outcomes:
        row, state = np.divmod(self._keys // 2, self.n_states)
        seen = self._sums[0]
        reward, discount, time, square = self._sums[1:] / seen
        variance = np.maximum(square - reward**2, 0)
        return Outcomes(row, state, self._keys % 2 == 1, seen, reward, discount, time, variance)

    def transitions(self, *, ended: bool | None = None) -> sparse.csr_array:
        """`[row, next state]`: how many steps in all, or only those that did or did not end."""
        each = self.outcomes()
        kept = slice(None) if ended is None else each.ended == ended
        entries = each.seen[kept], (each.row[kept], each.state[kept])
        return sparse.csr_array(entries, (self.n_rows, self.n_states))

    def tries(self) -> Ints:
        """By row."""
        each = self.outcomes()
        return np.bincount(each.row, each.seen, self.n_rows).astype(np.int64)

    def means(self) -> Means:
        each = self.outcomes()
        share = each.seen / self.tries()[each.row]
        columns = each.reward, each.discount, each.time, each.ended
        return Means._make(np.bincount(each.row, share * column, self.n_rows) for column in columns)

    def export(self) -> Checkpoint:
        return {"keys": self._keys, "sums": self._sums}

    def restore(self, saved: Checkpoint) -> None:
        self._keys, self._sums = saved["keys"], saved["sums"]
