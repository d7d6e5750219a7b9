"""A policy whose actions change with the time."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sojourn.core.arrays import Floats, Ints, offsets, owners
from sojourn.exact.answer import objects
from sojourn.horizons.clock import SAME_TIME, Clock
from sojourn.model.following import following_in_time
from sojourn.model.smdp import SMDP

if TYPE_CHECKING:
    import pandas as pd

_CHOICES_AT_A_TIME = 10_000_000


@dataclass(frozen=True, eq=False)
class Schedule:
    """State i owns the entries `first[i]:first[i + 1]`. Each gives a row of the model, from its start on."""

    model: SMDP
    first: Ints
    start: Floats
    row: Ints

    @classmethod
    def steady(cls, chain: SMDP) -> "Schedule":
        """For a model that has one action in each state."""
        return cls(chain, chain.first_row, np.zeros(len(chain.rows)), np.arange(len(chain.rows)))

    @classmethod
    def given(cls, model: SMDP, actions: Mapping[int, object], source: str) -> "Schedule":
        """By the index of each state, its action, which may be `Timed`."""
        restricted, start = following_in_time(model, actions, source)
        return cls(restricted, restricted.first_row, start, np.arange(len(start)))

    @classmethod
    def of_choices(cls, model: SMDP, clock: Clock, choices: Ints) -> "Schedule":
        live, last = np.flatnonzero(np.diff(model.first_row)), clock.stages - 1
        stages, states = [np.full(len(live), last)], [live]
        stride = max(_CHOICES_AT_A_TIME // len(model.states), 1)
        for low in range(clock.first_stage, last, stride):
            block = choices[low : low + stride + 1]
            stage, state = np.divmod(np.flatnonzero(block[:-1] != block[1:]), len(model.states))
            stages.append(low + stage)
            states.append(state)
        stage, state = np.concatenate(stages), np.concatenate(states)
        order = np.lexsort((-stage, state))
        stage, state = stage[order], state[order]
        first = offsets(np.bincount(state, minlength=len(model.states)))
        return cls(
            model, first, clock.starts()[stage], model.first_row[state] + choices[stage, state]
        )

    def choices(self, clock: Clock) -> Ints:
        """By stage and state, the place of the row in force among the state's."""
        model, state = self.model, owners(self.first)
        place = self.row - model.first_row[state]
        choices = np.zeros((clock.stages, len(model.states)), np.min_scalar_type(place.max()))
        times = clock.times()[::-1] + SAME_TIME * clock.horizon
        stages_from_its_start = clock.stages - np.searchsorted(times, self.start)
        for entry in np.flatnonzero((place > 0) | (self.start > 0)).tolist():
            choices[: stages_from_its_start[entry], state[entry]] = place[entry]
        return choices

    @property
    def changes(self) -> bool:
        return bool(self.start.any())

    def action(self, entry: int) -> Hashable:
        return self.model.action_of(self.row[entry])

    def entry_at(self, state: int, time: float) -> int:
        own = self.start[self.first[state] : self.first[state + 1]]
        return int(self.first[state] + np.searchsorted(own, time, "right") - 1)

    def to_frame(self, states: "pd.Index") -> "pd.DataFrame":
        import pandas as pd

        actions = objects(self.model.actions)[self.model.row_action[self.row]]
        columns = {"from_time": self.start, "action": actions}
        return pd.DataFrame(columns, states[owners(self.first)]).infer_objects()
