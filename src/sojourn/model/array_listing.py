"""From a function on arrays to its rows: a breadth-first search that takes many states in each call.

It finds the states and actions in the same order as the search of a plain function.
"""

from collections.abc import Hashable

import numpy as np

from sojourn.core.activity import pause
from sojourn.core.arrays import Ints, offsets
from sojourn.core.errors import InputError
from sojourn.model.amounts import objective_of
from sojourn.model.array_function import ArrayFunction
from sojourn.model.array_states import StateArray
from sojourn.model.branch_rows import rows_of
from sojourn.model.dynamics import Dynamics
from sojourn.model.joining import joined
from sojourn.model.smdp import SMDP
from sojourn.model.state_table import StateTable

MAX_STATES, MAX_OUTCOMES = 16_000_000, 200_000_000
MAX_WAVES = 100_000
"""Of calls that take every state found so far. Each finds those one step further from the start."""
MAX_ACTIONS = 100_000
_NUMBERS_IN_A_CALL = 50_000
"""Of pairs times parts, so that a call's arrays stay in the processor's cache."""
_STATES_IN_A_CALL = 4096


def list_arrays(dynamics: Dynamics, function: ArrayFunction, max_states: int | None) -> SMDP:
    max_states = MAX_STATES if max_states is None else max_states
    form = function.states
    states, actions = StateTable(form.parts), StateTable(len(function.choices.sizes))
    states.add(function.start)
    pieces, counts, codes, amounts = [], [], [], set()
    done = outcomes = waves = 0
    while done < len(states):
        owner, options = _next_pairs(function, states.rows[done : done + _STATES_IN_A_CALL])
        branches = function.branches(states.rows[done + owner], options)
        done += int(owner[-1]) + 1
        waves += done == len(states)
        pieces.append(rows_of(branches, states))
        counts.append(np.bincount(owner))
        codes.append(actions.add(options))
        amounts |= branches.amounts_given()
        outcomes += len(pieces[-1].target)
        pause(f"Listing states: {len(states):,} so far")
        if len(states) > max_states or outcomes > MAX_OUTCOMES or waves > MAX_WAVES:
            raise InputError(
                f"The model passes the limit of {max_states:,} states, {MAX_OUTCOMES:,} outcomes or "
                f"{MAX_WAVES:,} steps from the start; the last state found is "
                f"{form.at(states.rows, -1)!r}. Bound what grows, such as a queue's length. Or train "
                "actor-critic on the sojourn.Dynamics, which lists nothing."
            )
    return SMDP(
        StateArray(states.rows.copy(), form),
        offsets(np.concatenate(counts)),
        function.decode(actions.rows),
        np.concatenate(codes),
        joined(pieces),
        objective_of(amounts, "The model"),
        terminal=np.zeros(done, bool),
        start=tuple(range(len(function.start))),
        dynamics=dynamics,
    )


def _next_pairs(function: ArrayFunction, waiting: Ints) -> tuple[Ints, Ints]:
    """Every action of as many of the first states as suit one call: each one's state, and itself."""
    choices, masks = function.choices, function.masks(waiting)
    combinations = choices.counts(masks).prod(axis=1, dtype=float)
    widest = int(combinations.argmax())
    refuse_many_actions(function.states.at(waiting, widest), combinations[widest])
    room = _NUMBERS_IN_A_CALL / waiting.shape[1]
    return choices.all_combinations(masks[: np.searchsorted(combinations.cumsum(), room) + 1])


def refuse_many_actions(state: Hashable, count: float) -> None:
    if count > MAX_ACTIONS:
        raise InputError(
            f"State {state!r} has more than the limit of {MAX_ACTIONS:,} combinations of choices. Train "
            "actor-critic on the sojourn.Dynamics, which lists nothing."
        )
