"""Exploration that seeks out what it has seen least, and counts the transitions.

Every step costs 1 and nothing ends, so the learnt cost of an action rises with its use and that of all
that follows it. Taking the cheapest action then spreads the visits evenly (Koenig and Simmons, 1993).
A random walk would need far longer to get through a row of doorways.
"""

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Bools, Floats, Ints, owners
from sojourn.core.jit import inline, kernel
from sojourn.experience.rules import best_value, epsilon_greedy
from sojourn.experience.world import World, begin, move, run_in
from sojourn.problems.problem import Problem

_CHUNK = 1_000_000
_STEP_SIZE = 0.5
_EPSILON = 0.05


class Explorer:
    """`counts[row, state]` is how often that action led to that state."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.world, self.rng = problem.world(), rng
        self.index = problem.table_index()
        self.row_state = owners(self.world.first_row)
        self.values = np.zeros(len(self.row_state))
        self.counts = sparse.csr_array((len(self.row_state), len(self.world.first_row) - 1))
        self.steps, self.position = 0, np.array([-1, 0])

    @property
    def pairs(self) -> int:
        """The number of state-action pairs that have been tried."""
        return int(np.count_nonzero(np.diff(self.counts.indptr)))

    def explore(self, steps: int) -> None:
        for done in range(0, steps, _CHUNK):
            taken = np.empty((2, min(_CHUNK, steps - done)), np.int32)
            run_in(self.world, _explore, self.values, self.position, taken, self.rng)
            self.counts += sparse.csr_array((np.ones(taken.shape[1]), taken), self.counts.shape)
        self.steps += steps

    def close(self) -> None:
        self.world.close()


@inline
def count_visit(values: Floats, allowed: Bools, row: int, first: int, last: int) -> None:
    """`row` has led to the state whose rows are `first:last`."""
    values[row] += _STEP_SIZE * (best_value(values, allowed, first, last) - 1 - values[row])


@kernel
def _explore(
    world: World, values: Floats, position: Ints, taken: Ints, rng: np.random.Generator
) -> None:
    """Q-learning at a reward of -1 a step. It fills `taken` with each step's row and next state.

    `position` carries over between calls: the state (-1 at first) and the episode's length so far.
    """
    allowed, first_row = world.allowed, world.first_row
    state = begin(world, rng.random()) if position[0] < 0 else position[0]
    length = position[1]
    for step in range(taken.shape[1]):
        first, last = first_row[state], first_row[state + 1]
        explore = rng.random() < _EPSILON
        row = epsilon_greedy(values, allowed, first, last, explore, rng.random())
        state, _, _, _, _, _, terminated, truncated = move(world, row, rng.random())
        taken[0, step], taken[1, step], length = row, state, length + 1
        if terminated:  # bootstrap from the next start, so that ending avoids no cost
            state, length = begin(world, rng.random()), 0
        count_visit(values, allowed, row, first_row[state], first_row[state + 1])
        if not terminated and (truncated or length >= world.limit):
            state, length = begin(world, rng.random()), 0
    position[0], position[1] = state, length
