"""Options as tables over the states and rows of one problem."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import label
from sojourn.model.option import Option
from sojourn.policies.index import NO_ACTION, TableIndex

MAX_ENTRIES = 100_000_000
_LEAST_KNOWN = 0.95


@runtime_checkable
class HasOptions(Protocol):
    """A run, its policy, or subgoals."""

    @property
    def options(self) -> Sequence[Option]: ...


Options = Option | Sequence[Option] | HasOptions


class OptionTables(NamedTuple):
    """By state and option."""

    row: Ints
    """NO_ACTION where the option has no action."""
    termination: Floats
    may_start: Bools


def as_options(given: Options) -> Sequence[Option]:
    """From a list, one option, or what has `options`."""
    options = given.options if isinstance(given, HasOptions) else given
    options = [options] if isinstance(options, Option) else options
    if not (
        isinstance(options, Sequence) and options and all(isinstance(o, Option) for o in options)
    ):
        raise InputError(
            "There are no options to take. Give a run of option-critic or oc-sqo, subgoals that "
            "were found, or a list of sojourn.Option."
        )
    return options


def refuse_too_many(options: int, rows: int) -> None:
    if options * rows > MAX_ENTRIES:
        raise InputError(
            f"{options} options on {rows:,} states and actions pass the limit of "
            f"{MAX_ENTRIES:,} table entries. Use fewer options."
        )


def tabulated(options: Sequence[Option], table: TableIndex) -> list[Option]:
    """Each as tables by label. A function's action counts as none where the state does not have it."""
    options = list(map(Option.by_label, options))
    if not any(option.is_code for option in options):
        return options
    first_row = table.first_row.tolist()
    refuse_too_many(len(options), first_row[-1])
    states = [
        (name, state, {table.action_label(row) for row in range(first, last)})
        for name, state, first, last in zip(
            table.state_labels(), table.own_states(), first_row, first_row[1:], strict=False
        )
        if first < last
    ]
    known = {action for _, _, actions in states for action in actions}
    return [_tabulated(option, states, known) if option.is_code else option for option in options]


def _tabulated(
    option: Option, states: list[tuple[str, object, set[str]]], known: set[str]
) -> Option:
    policy, termination, initiation = {}, {}, {}
    for name, state, actions in states:
        if (action := option.action(state, name)) is None:
            continue
        action = label(tuple(action.ravel().tolist()) if isinstance(action, np.ndarray) else action)
        if action not in known:
            raise InputError(
                f"The option {option.name!r}, in state {name!r}, takes {action!r}, which is no action."
                f"{did_you_mean(action, known)} They are: {', '.join(sorted(known)[:20])}."
            )
        if action in actions:
            policy[name], termination[name] = action, option.ending(state, name)
            if option.may_start(state, name):
                initiation[name] = True
    return Option(option.name, policy, termination, initiation)


def option_tables(options: Sequence[Option], table: TableIndex) -> OptionTables:
    """A few states that this problem lacks, or where it ends, are passed over."""
    index = {name: state for state, name in enumerate(table.state_labels())}
    first_row, shape = table.first_row.tolist(), (len(index), len(options))
    refuse_too_many(len(options), first_row[-1])
    tables = OptionTables(np.full(shape, NO_ACTION), np.ones(shape), np.zeros(shape, bool))
    options = tabulated(options, table)
    known = [state in index for option in options for state in option.table]
    if known and np.mean(known) < _LEAST_KNOWN:
        raise InputError(
            f"{1 - np.mean(known):.0%} of the options' states are not in this problem. "
            "Were they made for another?"
        )
    for k, option in enumerate(options):
        for state, action in option.table.items():
            i = index.get(state)
            if i is None or not (rows := range(first_row[i], first_row[i + 1])):
                continue
            row = next((row for row in rows if table.action_label(row) == action), None)
            if row is None:
                raise InputError(
                    f"The option {option.name!r}, in state {state!r}, takes {action!r}, "
                    "which is no action there."
                )
            tables.row[i, k], tables.termination[i, k] = row, option.ending(state, state)
            tables.may_start[i, k] = option.may_start(state, state)
    return tables
