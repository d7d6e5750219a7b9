"""pandas objects by state. Importing pandas is slow, so a Solution does so only when asked for one."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sojourn.core.labels import label, split_label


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
    return pd.Index(states, name="state", tupleize_cols=False)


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
