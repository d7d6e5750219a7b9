"""A policy in a file: a row for each state, or with `probability` or `from_time`, for each action."""

from collections.abc import Callable, Container, Hashable
from os import PathLike
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.model.actions import Timed
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import read_sheet

if TYPE_CHECKING:
    import pandas as pd

Key = TypeVar("Key", bound=Hashable)
_ByTime = dict[float, dict[Hashable, float]]


def read_actions(
    path: str | PathLike[str],
    find: Callable[[str], Key],
    reading: Reading,
    numeric: Container[Key] = (),
    ignored: Container[Key] = (),
) -> dict[Key, object]:
    """By what `find` makes of each state's label. The actions of `numeric` states are numbers."""
    optional = ["probability", "from_time"]
    sheet = read_sheet(path, required=("state", "action"), optional=optional, reading=reading)
    sheet = sheet.with_numbers_met(("state",))
    mixed, present = "probability" in sheet, [name for name in optional if name in sheet]
    numbers = NumberReader(sheet, [sheet[name] for name in ["action"] * bool(numeric) + present])
    shares, times = (
        np.nan_to_num(numbers.column(name), nan=usual)
        if name in sheet
        else np.full(len(sheet), usual)
        for name, usual in zip(optional, (1.0, 0.0), strict=True)
    )
    cells = sheet.labels("state").cells(), sheet["action"].cells(), shares.tolist(), times.tolist()
    given: dict[Key, _ByTime] = {}
    for place, (state, text, share, time) in enumerate(zip(*cells, strict=True)):
        try:
            if (key := find(state)) in ignored:
                continue
            action = numbers.parse(text) if key in numeric else text
            own = given.setdefault(key, {}).setdefault(time, {})
            if own and own.get(action) != share and (action in own or not mixed):
                raise InputError(
                    f"state {state!r} already has the action {next(iter(own))!r}. To draw among "
                    "actions, list each once, with a probability column."
                )
            own[action] = share
        except InputError as error:
            raise InputError(f"{sheet.where(place)}: {error}") from None
    return {key: _plainest(own) for key, own in given.items()}


def actions_in_frame(frame: "pd.DataFrame") -> dict[Hashable, object]:
    """From the columns of a policy's file. As in `Solution.to_frame`, the state may be the index."""
    table = frame if "state" in frame else frame.reset_index()
    if not {"state", "action"} <= set(table):
        raise InputError("A policy's DataFrame needs the columns state and action.")
    table = table.dropna(subset="action")
    shares, times = (
        table.get("probability", [1.0] * len(table)),
        table.get("from_time", [0.0] * len(table)),
    )
    given: dict[Hashable, _ByTime] = {}
    for state, action, share, time in zip(
        table["state"], table["action"], shares, times, strict=True
    ):
        given.setdefault(state, {}).setdefault(time, {})[action] = share
    return {state: _plainest(own) for state, own in given.items()}


def _plainest(by_time: _ByTime) -> object:
    """An action, `{action: probability}`, or either from each time on."""
    actions = {
        time: next(iter(own)) if [*own.values()] == [1] else own for time, own in by_time.items()
    }
    return actions[0] if [*actions] == [0] else Timed(actions)
