"""A policy in a file: a row for each state, or with a `probability`, for each of its actions."""

from collections.abc import Callable, Container, Hashable
from os import PathLike
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import read_sheet

if TYPE_CHECKING:
    import pandas as pd

Key = TypeVar("Key", bound=Hashable)
Action = str | float


def read_actions(
    path: str | PathLike[str],
    find: Callable[[str], Key],
    reading: Reading,
    numeric: Container[Key] = (),
    ignored: Container[Key] = (),
) -> dict[Key, Action | dict[Action, float]]:
    """By what `find` makes of each state's label. The actions of `numeric` states are numbers."""
    sheet = read_sheet(
        path, required=("state", "action"), optional=["probability"], reading=reading
    )
    sheet = sheet.with_numbers_met(("state",))
    mixed = "probability" in sheet
    evidence = [sheet[name] for name in ["action"] * bool(numeric) + ["probability"] * mixed]
    numbers = NumberReader(sheet, evidence)
    shares = numbers.column("probability") if mixed else np.ones(len(sheet))
    cells = sheet.labels("state").cells(), sheet["action"].cells(), np.nan_to_num(shares, nan=1.0)
    given: dict[Key, dict[Action, float]] = {}
    for place, (state, text, share) in enumerate(zip(*cells, strict=True)):
        try:
            if (key := find(state)) in ignored:
                continue
            action, own = numbers.parse(text) if key in numeric else text, given.setdefault(key, {})
            if own and own.get(action) != share and (action in own or not mixed):
                raise InputError(
                    f"state {state!r} already has the action {next(iter(own))!r}. To draw among "
                    "actions, list each once, with a probability column."
                )
            own[action] = float(share)
        except InputError as error:
            raise InputError(f"{sheet.where(place)}: {error}") from None
    return {key: next(iter(own)) if [*own.values()] == [1] else own for key, own in given.items()}


def actions_in_frame(frame: "pd.DataFrame") -> dict[Hashable, dict[Hashable, float]]:
    """From the columns of a policy's file. As in `Solution.to_frame`, the state may be the index."""
    table = frame if "state" in frame else frame.reset_index()
    if not {"state", "action"} <= set(table):
        raise InputError("A policy's DataFrame needs the columns state and action.")
    table = table.dropna(subset="action")
    shares = table["probability"] if "probability" in table else [1.0] * len(table)
    given: dict[Hashable, dict[Hashable, float]] = {}
    for state, action, share in zip(table["state"], table["action"], shares, strict=True):
        given.setdefault(state, {})[action] = share
    return given
