"""The model that counts estimate, posed so that the solver always has an answer.

With p the share of a row's tries that had an outcome, and r, φ and h that outcome's means,

    Q(row) = Σ p (r + φ V(next state)) / (1 + β Σ p h)        V(state) = max Q(row)

V is 0 after an end. A few samples can make closed classes, loops that take no time, and totals that
never end, so every row is made to leak a little:

- β is a further discount rate that limits the view to a given number of steps. It turns the average
  criterion into a discounted one, which has the same best policy if the view is long enough.
- A row that would still not leak, as under the total or if it takes no time, has a minute chance of
  ending. In a free loop that end is a large loss, so such a loop is no way out of paying to go on.

Only rows that have been tried take part, so the work grows with the outcomes seen.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from sojourn.core.arrays import Bools, Floats, Ints, group_sums, members, offsets, owners
from sojourn.core.criterion import Criterion
from sojourn.exact.decisions import Decisions, Iterate
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.iteration import iterate_policies
from sojourn.experience.counts import Outcomes
from sojourn.experience.world import World
from sojourn.model.rows import Embedded

_LONG_VIEW = 1e6
_INSTANT = 1e-4
"""The least leak of a row, as a share of that of a step of mean length."""
_LEAK_OF_A_TOTAL = 1e-10
_LOSS_OF_A_TOTAL = 1e4
"""In units of the largest reward."""


class Equation(NamedTuple):
    """Q = reward + Σ weight V(next state), where a row's weights fall short of 1 by its `leak`."""

    reward: Floats
    leak: Floats
    weight: Floats
    """By outcome. The other two are by row."""


class CountedModel:
    """The rows that have been tried and their states, both numbered afresh from 0.

    `rows` and `states` have their numbers in the world. There must be at least one outcome.
    """

    def __init__(self, outcomes: Outcomes, world: World, criterion: Criterion) -> None:
        self.outcomes, self.world, self.criterion = outcomes, world, criterion
        self.rows, self.first = _runs(outcomes.row)
        owner = np.searchsorted(world.first_row, self.rows, "right") - 1
        self.states, self.first_row = _runs(owner)
        self.outcome_row, self.row_state = owners(self.first), owners(self.first_row)
        self.allowed = world.allowed[self.rows]
        self.tries = self.by_row(outcomes.seen)
        self.chance = outcomes.seen / self.tries[self.outcome_row]
        self.mean_time = float(np.average(outcomes.time, weights=outcomes.seen)) or 1.0

        # All states in which nothing has been tried share the number after the last.
        place = np.searchsorted(self.states, outcomes.state)
        found = np.append(self.states, -1)[place] == outcomes.state
        self.target = np.where(found, place, len(self.states))

    def by_row(self, by_outcome: Floats | Bools) -> Floats:
        return group_sums(by_outcome.astype(float, copy=False), self.first)

    def by_state(self, by_row: Floats | Bools) -> Floats:
        return group_sums(by_row.astype(float, copy=False), self.first_row)

    def best_rows(self, guess: Floats) -> Ints:
        """The world's number of the best row in each state that has tried an allowed one."""
        # A step into a state with nothing to go by counts as staying put, and a row that has only
        # such steps is the last resort.
        has_choice = np.append(self.by_state(self.allowed) > 0, False)
        lost = ~self.outcomes.ended & ~has_choice[self.target]
        target = np.where(lost, self.row_state[self.outcome_row], self.target)
        informed = self.allowed & (self.by_row(~lost) > 0)
        uninformed_state = self.by_state(informed) == 0
        usable = informed | (self.allowed & uninformed_state[self.row_state])

        equation = self.equation(self.chance, self.outcomes.reward, self.fading(_LONG_VIEW))
        _, best = self.solve(equation, target, usable, 0.0, guess)
        return self.rows[best]

    def homing(self) -> Floats:
        """How far each row leads towards well-known states: its mean change in log visits."""
        familiarity = np.log(np.append(self.by_state(self.tries), 1.0))
        change = familiarity[self.target] - familiarity[self.row_state[self.outcome_row]]
        return self.by_row(self.chance * change * ~self.outcomes.ended)

    def fully_tried(self) -> Bools:
        """By state: whether all of its allowed rows have been tried."""
        first, rows = members(self.world.first_row, self.states)
        offered = group_sums(self.world.allowed[rows].astype(float), first)
        return self.by_state(self.allowed) == offered

    def fading(self, view: float) -> float:
        """The β that limits the view to about this many steps. A total needs none."""
        if self.criterion.name == "total":
            return 0.0
        return max(1 / (view * self.mean_time) - self.criterion.rate, 0.0)

    def equation(self, chance: Floats, rewards: Floats, fading: float) -> Equation:
        """Given each outcome's chance and reward, and β."""
        each, rate = self.outcomes, self.criterion.rate + fading
        reward, time = self.by_row(chance * rewards), self.by_row(chance * each.time)
        weight = chance * each.discount
        leak = rate * time + self.by_row(weight * each.ended)

        if self.criterion.name == "total":
            least_leak = _LEAK_OF_A_TOTAL
            # As for the solver, it is free to rest for ever only where there is no way to end.
            loss = _LOSS_OF_A_TOTAL * np.abs(reward).max() * self._may_end()[self.row_state]
        else:
            usual_leak = rate * self.mean_time
            least_leak = _INSTANT * usual_leak
            loss = 2 * np.abs(reward / np.maximum(leak, usual_leak)).max()
        lacking = np.maximum(least_leak - leak, 0)
        kept = 1 / (1 + fading * time + lacking)
        return Equation(
            kept * (reward - lacking * loss * self._in_free_loops(lacking > 0, reward)),
            kept * (leak + lacking),
            kept[self.outcome_row] * weight * ~each.ended,
        )

    def _in_free_loops(self, leakless: Bools, reward: Floats) -> Bools:
        """By row: whether it can be taken again and again by `leakless` rows, and perhaps at no cost."""
        free = leakless if (reward[leakless] > 0).any() else leakless & (reward == 0)
        if not free.any():
            return free
        edges, size = free[self.outcome_row], len(self.states) + 1
        origin = self.row_state[self.outcome_row]
        graph = csr_array((self.chance[edges], (origin[edges], self.target[edges])), (size, size))
        _, component = csgraph.connected_components(graph, connection="strong")
        return free & (self.by_row(component[origin] != component[self.target]) == 0)

    def _may_end(self) -> Bools:
        """By state: whether the outcomes seen give it a way to an end."""
        end = len(self.states) + 1
        arrival = np.where(self.outcomes.ended, end, self.target)
        edges = arrival, self.row_state[self.outcome_row]
        backwards = csr_array((self.chance, edges), (end + 1, end + 1))
        reached = csgraph.breadth_first_order(backwards, end, return_predecessors=False)
        return np.isin(np.arange(len(self.states)), reached)

    def solve(
        self, equation: Equation, target: Ints, usable: Bools, elsewhere: float, guess: Floats
    ) -> tuple[Floats, Ints]:
        """The value of every state, and the best row of each that has a usable one.

        Args:
            equation: What to solve.
            target: Each outcome's next state.
            usable: The rows to choose among.
            elsewhere: The value of a state with no usable row.
            guess: Q by the world's rows, to start from.
        """
        values, rows = np.full(len(self.states) + 1, elsewhere), np.flatnonzero(usable)
        if not len(rows):
            return values, rows
        states, first_row = _runs(self.row_state[rows])
        place = np.full(len(values), -1, np.int32)
        place[states] = np.arange(len(states))

        inside = place[target] >= 0
        leaving = self.by_row(equation.weight * ~inside)
        entries = inside & usable[self.outcome_row] & (equation.weight > 0)
        # The solver takes α h for what a row leaks, so at α = 1 the leak stands in for the time.
        embedded = Embedded(
            offsets(self.by_row(entries)[rows].astype(np.int64)),
            place[target[entries]],
            equation.weight[entries],
            cost=-(equation.reward + leaving * elsewhere)[rows],
            time=(equation.leak + leaving)[rows],
        )
        decisions = Decisions.of(first_row, embedded, rate=1.0, average=False)

        q = guess[self.rows[rows]]
        x = Iterate.of(np.lexsort((q, owners(first_row)))[first_row[1:] - 1])
        x.values[:] = -q[x.policy]
        # No certificate is sought: it could fail, and the counts' error is far above the solver's.
        with np.errstate(all="ignore"):
            iterate_policies(decisions, x, Evaluator())
        values[states] = -x.values
        return values, rows[x.policy]


def _runs(ascending: Ints) -> tuple[Ints, Ints]:
    """The different numbers, and the offsets of their runs."""
    first = np.flatnonzero(np.diff(ascending, prepend=-1))
    return ascending[first], np.append(first, len(ascending))
