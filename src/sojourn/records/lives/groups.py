"""Splits the records into groups, by the column that `by` names."""

import re
from dataclasses import dataclass

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.core.errors import InputError
from sojourn.records.labels import codes_of, sorted_labels
from sojourn.sheets.header import key_of
from sojourn.sheets.sheet import Sheet

MAX_GROUPS = 500
BLANK = "(blank)"
_LIKE_A_MAKE = re.compile(
    r"make|model|brand|manufactur|supplier|vendor|fitted|batch|grade|material"
)


def read_groups(sheet: Sheet, by: str | None) -> tuple[Ints, list[str]]:
    """Each row's group, and the groups' names. Empty cells are a group of their own, the last."""
    if by is None:
        return np.zeros(len(sheet), np.int32), []
    names = sorted_labels([sheet[by]], sheet.source)
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"{sheet.source}: {by!r} has {len(names):,} different values, and --by takes at most "
            f"{MAX_GROUPS}. Name a column with fewer, such as the make or the site."
        )
    group = codes_of(sheet[by], names)
    if (group < 0).any():
        return np.where(group < 0, len(names), group), [*names, BLANK]
    return group, names


@dataclass(frozen=True)
class Grouping:
    """The units and groups of work orders. `unit` and `group` have an entry for each row."""

    unit: Ints
    unit_names: list[str]
    group: Ints
    group_names: list[str]
    notes: list[str]


def group_orders(
    sheet: Sheet, by: str | None, unit: Ints, unit_names: list[str], renews: Bools
) -> Grouping:
    """A unit may appear in several groups: as the makes fitted in turn, or as separate things."""
    group, names = read_groups(sheet, by)
    if by is None:
        return Grouping(unit, unit_names, group, names, [])
    stated = group != (len(names) - 1 if names[-1] == BLANK else -1)
    # An inspection gives its unit's group only if none of that unit's jobs does.
    telling = stated & (renews | ~np.isin(unit, unit[stated & renews]))
    pairs = np.unique(unit[telling] * np.int64(len(names)) + group[telling])
    owner, its_group = np.divmod(pairs, len(names))
    groups_of_unit = np.bincount(owner, minlength=len(unit_names))
    only_group = np.zeros(len(unit_names), np.int64)
    only_group[owner] = its_group
    group = np.where(groups_of_unit[unit] == 1, only_group[unit], group)
    if groups_of_unit.max() <= 1:
        return Grouping(unit, unit_names, group, names, [])
    if _LIKE_A_MAKE.search(key_of(by)):
        note = f"Each life counts under the {by!r} of the work order that began it."
        return Grouping(unit, unit_names, group, names, [note])
    # An inspection of no part in particular must not pass for one more part.
    group = np.where(~telling & ~renews & (groups_of_unit[unit] > 0), only_group[unit], group)
    pairs, part = np.unique(unit * np.int64(len(names)) + group, return_inverse=True)
    part_names = [
        f"{unit_names[p // len(names)]} ({names[p % len(names)]})" for p in pairs.tolist()
    ]
    note = (
        f"Some units have more than one {by!r}, and each was taken to have lives of its own. If that "
        "column says what was fitted in turn, head it make."
    )
    return Grouping(part, part_names, group, names, [note])
