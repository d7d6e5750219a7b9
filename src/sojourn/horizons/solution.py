"""The result of `solve` and `evaluate` with a horizon."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.core.labels import label, parts_of
from sojourn.exact.answer import Answer, objects
from sojourn.horizons.clock import SAME_TIME
from sojourn.horizons.schedule import Schedule
from sojourn.horizons.stages import Pass, Stages
from sojourn.model.actions import Timed
from sojourn.model.following import actions_of_stays
from sojourn.model.measures import Measure
from sojourn.results.record import Json

if TYPE_CHECKING:
    import pandas as pd

_MOST_ACTIONS, _MOST_ENTRIES = 12, 20_000
Amount = TypeVar("Amount", float, Floats)


def extrapolated(by_pass: Sequence[Amount]) -> Amount:
    """From one exact pass, or from a grid and the one of half its step."""
    return by_pass[-1] + (by_pass[-1] - by_pass[0]) / 3


@dataclass(frozen=True, eq=False, repr=False)
class HorizonSolution(Answer):
    """A policy with its worth from time 0 to a horizon. Its actions may change as the end nears.

    Unless it `is_exact`, `error_bound` is an estimate. `iterations` counts the steps of time.
    """

    _passes: Sequence[Pass]
    _given: Schedule | None = None

    @property
    def horizon(self) -> float:
        """The time at which the process stops."""
        return self._passes[-1].stages.clock.horizon

    @property
    def time_step(self) -> float:
        """The step of the times at which actions were chosen."""
        return self._passes[-1].stages.clock.step

    @property
    def is_exact(self) -> bool:
        """Whether every duration is a whole number of those steps, and no action had to be searched for."""
        is_searched = bool(self.model.boxes) and self._given is None
        return self._passes[-1].stages.clock.is_exact and not is_searched

    @cached_property
    def values(self) -> "pd.Series":
        """Each state's expected total or discounted amount, from time 0."""
        return self._by_state("value", self._values)

    @cached_property
    def policy(self) -> "pd.Series":
        """The action in each state at time 0; None in a terminal state."""
        return self._as_policy(objects(self._first_actions()))

    @property
    def score(self) -> float:
        """The value, averaged over the model's start states."""
        return float(self._values[list(self.model.start)].mean())

    @cached_property
    def schedule(self) -> Schedule:
        return self._given or self._passes[-1].schedule

    def actions_by_state(self) -> dict[Hashable, object]:
        schedule, given = self.schedule, dict[Hashable, object]()
        for state, ends in zip(self.model.states, pairwise(schedule.first.tolist()), strict=True):
            actions = {float(schedule.start[k]): schedule.action(k) for k in range(*ends)}
            if actions:
                given[state] = Timed(actions) if len(actions) > 1 else actions[0]
        return given

    def action(self, state: Hashable, time: float) -> Hashable:
        """The action to take in a state at this time since the start; None in a terminal state."""
        if not 0 <= time < self.horizon:
            raise InputError(f"The time is {time}; it must be from 0 to below {self.horizon:g}.")
        if self.model.terminal[index := self.model.find(state)]:
            return None
        return self.schedule.action(self.schedule.entry_at(index, time + SAME_TIME * self.horizon))

    @cached_property
    def measures(self) -> dict[str, float]:
        """Each of the model's measures from the start, added up as the `score` is."""

        def measured(name: str) -> float:
            return self._from_the_start(lambda stages: stages.model.rows.stays.measures.get(name))

        return {name: measured(name) for name in self.model.measures}

    @cached_property
    def by_action(self) -> dict[Hashable, float] | None:
        """The `score`, split by the action that each amount follows. None if there are over 12."""
        model = self.schedule.model
        codes = np.unique(model.row_action[self.schedule.row]).tolist()
        taken = dict.fromkeys(
            model.draws.actions if model.draws else [model.actions[k] for k in codes]
        )
        if len(taken) > _MOST_ACTIONS or self.model.boxes:
            return None
        *others, last = taken
        split = {action: self.model.sign * self._cost_of(action) + 0.0 for action in others}
        rest = self.score - sum(split.values())
        return split | {last: 0.0 if abs(rest) <= self.error_bound else rest}

    def _cost_of(self, action: Hashable) -> float:
        def amounts(stages: Stages) -> Measure:
            actions, codes = actions_of_stays(stages.model)
            follows = np.array([each == action for each in actions])[codes]
            return Measure(*(part * follows for part in stages.costs))

        return self._from_the_start(amounts)

    def _from_the_start(self, amounts_in: Callable[[Stages], Measure | None]) -> float:
        def mean(each: Pass) -> float:
            amounts = amounts_in(each.stages)
            if amounts is None or not any(part.any() for part in amounts):
                return 0.0
            return float(each.stages.values(amounts, each.choices)[list(self.model.start)].mean())

        return extrapolated(list(map(mean, self._passes)))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each state and action, with the time from which to take it.

        If states are named tuples, each of their fields has a column too.
        """
        from sojourn.exact.by_state import with_a_row_for_each_draw, with_parts

        frame = with_a_row_for_each_draw(self.schedule.to_frame(self._index))
        return with_parts(frame, frame.index, parts_of(self.model.states), 0)

    def tables(self) -> "dict[str, pd.DataFrame]":
        return super().tables() | {"values": self.values.reset_index()}

    def to_dict(self) -> Json:
        """The answer itself, with the keys of `--json`."""
        names, schedule = [label(state) for state in self.model.states], self.schedule
        counts = np.diff(schedule.first)
        changing = np.flatnonzero(counts > 1)
        shown = changing[np.cumsum(counts[changing]) <= _MOST_ENTRIES].tolist()
        return self._common_keys() | {
            "gain": None,
            "gains": None,
            "values": dict(zip(names, self._values.tolist(), strict=True)),
            "policy": {
                names[i]: self._in_json(i, action)
                for i, action in enumerate(self._first_actions())
                if counts[i]
            },
            "horizon": self.horizon,
            "time_step": self.time_step,
            "exact": self.is_exact,
            "schedule": {names[i]: self._changes_in_json(i) for i in shown},
            "changing_states": len(changing),
        }

    def _changes_in_json(self, state: int) -> list[Json]:
        schedule = self.schedule
        return [
            {
                "from_time": float(schedule.start[k]),
                "action": self._in_json(state, schedule.action(k)),
            }
            for k in range(schedule.first[state], schedule.first[state + 1])
        ]

    def _first_actions(self) -> list[Hashable]:
        first, terminal = self.schedule.first.tolist(), self.model.terminal.tolist()
        return [None if ends else self.schedule.action(first[i]) for i, ends in enumerate(terminal)]

    @cached_property
    def _values(self) -> Floats:
        return self.model.sign * extrapolated([each.values for each in self._passes]) + 0.0

    def __repr__(self) -> str:
        return (
            f"<HorizonSolution: {self.criterion.name} {self.objective} {self.score:.10g} ± "
            f"{self.error_bound:.1g} until {self.horizon:g}, {len(self.model.states):,} states>"
        )
