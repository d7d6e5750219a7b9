"""Runs of a vectorized model to a horizon, without listing it. Amounts count as in `paths`."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.horizons.clock import SAME_TIME
from sojourn.model.array_function import ArrayFunction
from sojourn.model.measures import Measure
from sojourn.model.rows import Stays
from sojourn.model.sampling import draw_outcomes
from sojourn.model.state_table import StateTable

MAX_STEPS = 200_000
"""Of one run."""
_FIRST_RUNS, _RUNS_AT_A_TIME = 256, 4096
MOST_ACTIONS = 1000


class ArrayRuns:
    def __init__(
        self,
        function: ArrayFunction,
        act: Callable[[Ints], np.ndarray],
        starts: Ints,
        horizon: float,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        self.function, self.act, self.starts = function, act, starts
        self.horizon, self.rate, self.rng = horizon, rate, rng
        self.costs, self.transitions = np.zeros(0), 0
        self.measures: dict[str, Floats] = {}
        self.reached = horizon
        """The time that every run has reached. It is less if one was cut at `MAX_STEPS`."""
        self._actions: StateTable | None = (
            None if function.box else StateTable(len(function.choices.sizes))
        )
        self._by_action = np.zeros(MOST_ACTIONS)

    def play(self, fewest: int, most: int, transitions: int) -> None:
        """As many runs as take about so many transitions."""
        self._play(min(most, _FIRST_RUNS))
        runs = np.clip(transitions * len(self.costs) // self.transitions, fewest, most)
        while len(self.costs) < runs and self.reached == self.horizon:
            self._play(min(runs - len(self.costs), _RUNS_AT_A_TIME))

    def by_action(self) -> dict[Hashable, float] | None:
        """The mean cost of a run. None if there are too many actions."""
        if self._actions is None:
            return None
        means = (self._by_action / len(self.costs)).tolist()
        return dict(zip(self.function.decode(self._actions.rows), means, strict=False))

    def _play(self, count: int) -> None:
        states = self.starts[self.rng.integers(len(self.starts), size=count)]
        run, time, instant = np.arange(count), np.zeros(count), SAME_TIME * self.horizon
        costs, measures = np.zeros(count), defaultdict[str, Floats](partial(np.zeros, count))
        for _ in range(MAX_STEPS):
            actions = self.act(states)
            states, stays = self._step(states, actions)
            duration = stays.durations.draw(self.rng)
            weights = self._weights(time, duration)
            cost = _amount(Measure(stays.cost, stays.cost_rate, stays.end_cost), weights)
            costs[run] += cost
            self._add_by_action(actions, cost)
            for name, parts in stays.measures.items():
                measures[name][run] += _amount(parts, weights)
            self.transitions += len(run)
            going = time + duration < self.horizon - instant
            run, states, time = run[going], states[going], (time + duration)[going]
            if not len(run):
                break
        self.reached = min(self.reached, time.min(initial=self.horizon))
        for name in dict.fromkeys([*self.measures, *measures]):
            earlier = self.measures.get(name, np.zeros(len(self.costs)))
            self.measures[name] = np.append(earlier, measures[name])
        self.costs = np.append(self.costs, costs)

    def _step(self, states: Ints, actions: np.ndarray) -> tuple[Ints, Stays]:
        table, each = StateTable(states.shape[1]), np.arange(len(states))
        rows = self.function.rows(states, actions, table)
        outcome = draw_outcomes(rows.probability, rows.first, each, self.rng.random(len(each)))
        return table.rows[rows.target[outcome]], rows.stays if rows.stay_per_row else rows.stays[
            outcome
        ]

    def _weights(self, time: Floats, duration: Floats) -> Measure:
        """What one unit is worth at the start of each stay, throughout it, and at its end."""
        spent, discount = np.minimum(duration, self.horizon - time), np.exp(-self.rate * time)
        ends = time + duration <= self.horizon * (1 + SAME_TIME)
        during = -np.expm1(-self.rate * spent) / self.rate if self.rate else spent
        return Measure(discount, discount * during, discount * np.exp(-self.rate * spent) * ends)

    def _add_by_action(self, actions: np.ndarray, cost: Floats) -> None:
        if self._actions is None:
            return
        codes = self._actions.add(actions)
        if len(self._actions) > MOST_ACTIONS:
            self._actions = None
        else:
            self._by_action += np.bincount(codes, cost, MOST_ACTIONS)


def _amount(parts: Measure, weights: Measure) -> Floats:
    return parts.start * weights.start + parts.rate * weights.rate + parts.end * weights.end
