"""Options as tables over the states and rows of one problem."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError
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
    """NO_ACTION where the option is not available."""
    termination: Floats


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


def option_tables(options: Sequence[Option], table: TableIndex) -> OptionTables:
    """A few states that this problem lacks, or where it ends, are passed over."""
    index = {name: state for state, name in enumerate(table.state_labels())}
    first_row, shape = table.first_row.tolist(), (len(index), len(options))
    refuse_too_many(len(options), first_row[-1])
    tables = OptionTables(np.full(shape, NO_ACTION), np.ones(shape))
    known = [label(state) in index for option in options for state in option.policy]
    if known and np.mean(known) < _LEAST_KNOWN:
        raise InputError(
            f"{1 - np.mean(known):.0%} of the options' states are not in this problem. "
            "Were they made for another?"
        )
    for k, option in enumerate(map(Option.by_label, options)):
        for state, action in option.policy.items():
            i, ending = index.get(state), option.termination.get(state, 0.0)
            if i is None or not (rows := range(first_row[i], first_row[i + 1])):
                continue
            row = next((row for row in rows if table.action_label(row) == label(action)), None)
            where = f"The option {option.name!r}, in state {label(state)!r},"
            if row is None:
                raise InputError(f"{where} takes {label(action)!r}, which is no action there.")
            if not 0 <= ending <= 1:
                raise InputError(f"{where} ends with the chance {ending}; it must be from 0 to 1.")
            tables.row[i, k], tables.termination[i, k] = row, ending
    return tables
