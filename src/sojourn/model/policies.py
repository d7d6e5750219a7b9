"""A user's policy, in any of its forms, as the model that has no other actions."""

from collections.abc import Collection, Hashable
from os import PathLike
from typing import Any

import numpy as np

from sojourn.errors import InputError
from sojourn.labels import label
from sojourn.model.actions import Box
from sojourn.model.smdp import SMDP
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import read_sheet


def following(model: SMDP, policy: Any) -> SMDP:
    """The model with only the policy's action in each state. It may omit states without a choice."""
    given, source = _by_state(model, policy)
    counts = np.diff(model.first_row)
    live = np.flatnonzero(counts).tolist()
    first_row, codes = model.first_row.tolist(), model.row_action.tolist()
    labels = [label(action) for action in model.actions]
    rows: list[int] = []
    actions: list[Hashable] = []
    for i in live:
        own = range(first_row[i], first_row[i + 1])
        if i not in given and len(own) > 1:
            raise InputError(f"{source} gives no action for state {label(model.states[i])!r}.")
        action = given.get(i, model.actions[codes[own[0]]])
        if i in model.boxes:
            actions.append(point_in(model.boxes[i], action, source, model.states[i]))
            continue
        text = label(action)
        matches = [r for r in own if labels[codes[r]] == text or model.actions[codes[r]] == action]
        if not matches:
            raise InputError(
                f"{source}: state {label(model.states[i])!r} has no action {text!r}. "
                f"Its actions are: {', '.join(labels[codes[r]] for r in own[:20])}."
            )
        rows.append(matches[0])
        actions.append(model.actions[codes[matches[0]]])
    return model.taking_actions(actions) if model.boxes else model.taking(np.array(rows))


def point_in(box: Box, action: Any, source: str, state: Hashable) -> Hashable:
    if isinstance(action, str) and len(box.low) > 1:
        action = action.strip("()[]").split(",")
    if action not in box:
        raise InputError(
            f"{source}: the action {action!r} of state {label(state)!r} is not in {box}."
        )
    return box.action(np.array(action, float))


def _by_state(model: SMDP, policy: Any) -> tuple[dict[int, Any], str]:
    if isinstance(policy, str | PathLike):
        return _read(model, policy), str(policy)
    if hasattr(policy, "items"):
        given = {model.find(state): action for state, action in policy.items()}
    elif callable(policy):
        given = {i: policy(state) for i, state in enumerate(model.states) if not model.terminal[i]}
    elif isinstance(policy, Collection) and len(policy) == len(model.states):
        given = dict(enumerate(policy))
    else:
        raise InputError(
            "A policy is a mapping or function from states to actions, the path of a table, or "
            f"a sequence of {len(model.states)} actions."
        )
    return given, "The policy"


def _read(model: SMDP, path: str | PathLike[str]) -> dict[int, Any]:
    sheet = read_sheet(path, required=("state", "action"))
    states, actions = sheet.labels("state"), sheet["action"]
    numbers = NumberReader(sheet, [actions] if model.boxes else [])
    given: dict[int, Any] = {}
    for place, (state, action) in enumerate(zip(states.cells(), actions.cells(), strict=True)):
        try:
            i = model.find(state)
            if model.terminal[i]:
                continue
            on_a_line = i in model.boxes and len(model.boxes[i].low) == 1
            chosen = numbers.parse(action) if on_a_line else action
            if given.setdefault(i, chosen) != chosen:
                raise InputError(f"state {state!r} already has the action {given[i]!r}.")
        except InputError as error:
            raise InputError(f"{sheet.where(place)}: {error}") from None
    return given
