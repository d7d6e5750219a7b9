"""pandas objects by state. Importing pandas is slow, so a Solution does so only when asked for one."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sojourn.core.labels import label, split_label
from sojourn.model.actions import Mixture
from sojourn.model.array_states import StateArray


class ByState(pd.Series):
    """A table's states are text. In this Series, (4, 3, 0) also finds `4,3,0`, and 7 finds `7`."""

    def __getitem__(self, key: Any) -> Any:
        if (
            isinstance(key, tuple | int | np.integer)
            and key not in self.index
            and label(key) in self.index
        ):
            key = label(key)
        return super().__getitem__(key)


def index_of(states: Sequence[Hashable]) -> pd.Index:
    return pd.Index(
        list(states) if isinstance(states, StateArray) else states,
        name="state",
        tupleize_cols=False,
    )


def with_a_row_for_each_draw(frame: pd.DataFrame) -> pd.DataFrame:
    """If any `action` is a draw, a row for each of its actions, and a `probability` column."""
    if not any(isinstance(action, Mixture) for action in frame["action"]):
        return frame
    mixtures = [a if isinstance(a, Mixture) else {a: 1.0} for a in frame["action"]]
    frame = frame.iloc[np.repeat(np.arange(len(frame)), list(map(len, mixtures)))].copy()
    frame["action"] = np.fromiter((action for each in mixtures for action in each), object)
    chances = [chance for each in mixtures for chance in each.values()]
    frame.insert(frame.columns.get_loc("action") + 1, "probability", chances)
    return frame


def with_parts(
    frame: pd.DataFrame, states: Sequence[Hashable], parts: list[str] | None, place: int
) -> pd.DataFrame:
    """With a column for each named part of its rows' `states`, inserted at this place."""
    taken = {"state", "action", "probability", *frame.columns}
    for k, part in enumerate(parts or ()):
        # A model that a run has stored has labels for states.
        column = [
            state[k] if isinstance(state, tuple) else split_label(str(state))[k] for state in states
        ]
        frame.insert(place + k, f"state.{part}" if part.lower() in taken else part, column)
    return frame
