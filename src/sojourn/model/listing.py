"""From a model's function to its rows, by breadth-first search from the start states."""

import math
from array import array
from collections.abc import Hashable
from contextlib import suppress
from functools import partial

import numpy as np

from sojourn.core.activity import pause
from sojourn.core.arrays import offsets, owners
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.model.actions import Box
from sojourn.model.amounts import objective_of
from sojourn.model.array_listing import list_arrays, refuse_many_actions
from sojourn.model.choices import Combinations
from sojourn.model.dynamics import Dynamics
from sojourn.model.outcome import Event
from sojourn.model.reach import (
    FAILURES,
    actions_at_each_scale,
    may_skip_action,
    with_finite_ends,
)
from sojourn.model.row_writer import RowWriter, appending_to
from sojourn.model.smdp import SMDP

MAX_STATES, MAX_OUTCOMES = 2_000_000, 100_000_000


def list_states(dynamics: Dynamics, max_states: int | None) -> SMDP:
    """List the states that the start states can reach, and build their rows."""
    if dynamics.arrays and not dynamics.arrays.box:
        return list_arrays(dynamics, dynamics.arrays, max_states)
    max_states = MAX_STATES if max_states is None else max_states
    states = list(dynamics.start)
    writer = RowWriter(dynamics, appending_to(states))
    action_codes: dict[Hashable, int] = {}
    row_action, counts, boxes = array("i"), array("q"), {}
    for i, state in enumerate(states):  # the list grows as states are found
        actions = dynamics.actions(state)
        if isinstance(actions, Box):
            with np.errstate(all="ignore"):
                boxes[i] = with_finite_ends(actions, partial(writer.works, state))
                actions = _add_scan(writer, state, boxes[i])
        else:
            if isinstance(actions, Combinations):
                refuse_many_actions(state, math.prod(map(len, actions.options)))
            for action in actions:
                writer.add(state, action)
        for action in actions:
            row_action.append(action_codes.setdefault(action, len(action_codes)))
        counts.append(len(actions))
        if not i % 1024:
            pause(f"Listing states: {len(states):,} so far")
        if len(states) > max_states or len(writer.target) > MAX_OUTCOMES:
            raise InputError(
                f"The model passes the limit of {max_states:,} states or {MAX_OUTCOMES:,} "
                f"outcomes; the last state found is {states[-1]!r}. Bound what grows, such as "
                "a queue's length, or raise max_states. For actor-critic, give a sojourn.Dynamics, "
                "which lists nothing."
            )
    if not row_action:
        raise InputError("No start state has an action.")
    if len(set(map(label, states))) < len(states):
        raise InputError("Two different states are spelt alike, as 1 and '1' are. Use one type.")

    first_row, names = offsets(counts), list(action_codes)

    def where(row: int) -> str:
        state = states[np.searchsorted(first_row, row, "right") - 1]
        return f"State {state!r}, action {names[row_action[row]]!r}"

    return SMDP(
        states,
        first_row,
        names,
        np.asarray(row_action),
        writer.rows(owners(first_row), where),
        objective_of(writer.amounts, "The model"),
        terminal=np.asarray(counts) == 0,
        start=tuple(i for i in range(len(dynamics.start)) if counts[i]),
        boxes=boxes,
        dynamics=dynamics,
    )


def _add_scan(writer: RowWriter, state: Hashable, box: Box) -> list[Hashable]:
    """Write a row for each scanned action, and return the actions.

    An extreme action at which the model's function fails is replaced by one that works.
    """
    works, actions = partial(writer.works, state), box.scan()
    substitutes: list[Hashable] = []
    for place, action in enumerate(actions):
        try:
            writer.add_unless_extreme(state, action)
        except FAILURES as error:
            substitutes = substitutes or list(filter(works, actions_at_each_scale(box)))
            if not (substitutes and may_skip_action(box, action, error)):
                raise
            actions[place] = substitutes[len(substitutes) // 2]
            writer.add(state, actions[place])
    # In a wide box, the chance of a next state can round to 0 at every scanned action.
    for action in actions_at_each_scale(box):
        with suppress(*FAILURES):
            for each in writer.dynamics.outcomes(state, action):
                if (each.rate if isinstance(each, Event) else each.probability) > 0:
                    writer.locate(each.next_state)
    return actions
