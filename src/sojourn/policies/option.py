"""Options by the labels of states and actions, so that they carry over to another goal or reward."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.experience.world import EnvWorld
from sojourn.model.smdp import SMDP

NO_ACTION = -1
MAX_ENTRIES = 100_000_000
_LEAST_KNOWN = 0.95


@dataclass(frozen=True, repr=False)
class Option:
    """A way of acting for a while. It may start in the states of its `policy`, and ends in any other."""

    name: str
    policy: Mapping[Any, Any]
    termination: Mapping[Any, float] = field(default_factory=dict)
    """The chance that it ends on arriving in a state of its policy; 0 where none is given."""

    def by_label(self) -> "Option":
        return Option(
            self.name,
            {label(state): label(action) for state, action in self.policy.items()},
            {label(state): float(chance) for state, chance in self.termination.items()},
        )

    def __repr__(self) -> str:
        return f"<Option {self.name!r} in {len(self.policy):,} states>"


class OptionTables(NamedTuple):
    """By state and option."""

    row: Ints
    """NO_ACTION where the option is not available."""
    termination: Floats


def as_options(given: Any) -> Sequence[Option]:
    """From a list, one option, or what has `options`."""
    options = [given] if isinstance(given, Option) else getattr(given, "options", given)
    if not (
        isinstance(options, Sequence) and options and all(isinstance(o, Option) for o in options)
    ):
        raise InputError(
            "There are no options to take. Give a run of option-critic or oc-sqo, subgoals that "
            "were found, or a list of sojourn.Option."
        )
    return options


def state_labels(owner: SMDP | EnvWorld) -> list[str]:
    if isinstance(owner, SMDP):
        return list(map(label, owner.states))
    return [label(owner.states.digits(state)) for state in range(owner.states.count)]


def action_label(owner: SMDP | EnvWorld, row: int) -> str:
    if isinstance(owner, SMDP):
        return label(owner.action_of(row))
    return label(owner.actions.digits(row % owner.actions.count))


def refuse_too_many(options: int, rows: int) -> None:
    if options * rows > MAX_ENTRIES:
        raise InputError(
            f"{options} options on {rows:,} states and actions pass the limit of "
            f"{MAX_ENTRIES:,} table entries. Use fewer options."
        )


def option_tables(options: Sequence[Option], owner: SMDP | EnvWorld) -> OptionTables:
    """A few states that this problem lacks, or where it ends, are passed over."""
    index = {name: state for state, name in enumerate(state_labels(owner))}
    first_row, shape = owner.first_row.tolist(), (len(index), len(options))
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
            row = next((row for row in rows if action_label(owner, row) == label(action)), None)
            where = f"The option {option.name!r}, in state {label(state)!r},"
            if row is None:
                raise InputError(f"{where} takes {label(action)!r}, which is no action there.")
            if not 0 <= ending <= 1:
                raise InputError(f"{where} ends with the chance {ending}; it must be from 0 to 1.")
            tables.row[i, k], tables.termination[i, k] = row, ending
    return tables
