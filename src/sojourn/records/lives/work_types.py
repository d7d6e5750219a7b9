"""What each type of work order does to its unit."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import TypeAlias

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import folded, plain_number
from sojourn.records.labels import codes_of, sorted_labels
from sojourn.sheets.sheet import Sheet

Types: TypeAlias = str | int | Iterable[str | int] | None

_LIKE_PLANNED = re.compile(r"\bp?pm\d*\b|prevent|(?<!un)planned|(?<!un)scheduled|overhaul")
_SHOWN = 20


class Role(IntEnum):
    """Each name but OTHER is also a flag, such as --failure."""

    FAILURE = 0
    PLANNED = 1
    INSTALLED = 2
    RETIRED = 3
    OTHER = 4


def read_roles(sheet: Sheet, named: Mapping[Role, Types]) -> tuple[Ints, list[str]]:
    """Each row's role, and notes."""
    labels = sorted_labels([sheet["type"]], sheet.source)
    code = codes_of(sheet["type"], labels)
    rows = np.bincount(code[code >= 0], minlength=len(labels)).tolist()
    counts = Counter(dict(zip(labels, rows, strict=True)))
    if not _listed(named[Role.FAILURE]):
        raise InputError(
            f"{sheet.source} has work orders of the types {_with_counts(counts)}. Say which ones renew "
            "the unit: --failure TYPE for a replacement after a failure, and --planned TYPE for one "
            "before. Each flag may be repeated, and other types are passed over."
        )
    role_of, notes = _roles_of(named, counts, sheet.source)
    others = Counter({label: count for label, count in counts.items() if label not in role_of})
    if named[Role.PLANNED] is None and any(_LIKE_PLANNED.search(folded(each)) for each in others):
        raise InputError(
            f"{sheet.source} also has work orders of the types {_with_counts(others)}. Name those that "
            "renew the unit before it fails with --planned TYPE, or give --planned none."
        )
    if others:
        notes.append(f"Passed over as not renewing the unit: {_with_counts(others)}.")
    roles = [*(role_of.get(label, Role.OTHER) for label in labels), Role.OTHER]
    return np.array(roles, np.int8)[code], notes


def _roles_of(
    named: Mapping[Role, Types], counts: Counter[str], source: str
) -> tuple[dict[str, Role], list[str]]:
    label_of = {_key(label): label for label in counts}
    role_of: dict[str, Role] = {}
    absent: list[tuple[Role, str]] = []
    for role, types in named.items():
        for name in _listed(types):
            whole = _key(name) in label_of
            for part in [name] if whole else name.split(","):
                if (label := label_of.get(_key(part))) is None:
                    absent += [(role, part)] * (_key(part) != "none")
                elif role_of.setdefault(label, role) != role:
                    raise InputError(
                        f"The type {label!r} is given to both {_flag(role_of[label])} and {_flag(role)}."
                    )
    # A type that is absent may be a typing error, unless every type in the file is accounted for.
    unnamed = [label for label in counts if label not in role_of]
    for role, name in absent:
        suspects = [label for label in unnamed if _LIKE_PLANNED.search(folded(label))]
        doubted = did_you_mean(name, unnamed) or (role == Role.PLANNED and suspects)
        if doubted or (role == Role.FAILURE and unnamed and role not in role_of.values()):
            raise InputError(
                f"{_flag(role)} {name}: {source} has no work order of that type."
                f"{did_you_mean(name, unnamed)} Its types are {_with_counts(counts)}."
            )
    return role_of, [f"No work order is of the type {name!r}." for _, name in absent]


def _listed(types: Types) -> list[str]:
    if types is None:
        return []
    if isinstance(types, str) or not isinstance(types, Iterable):
        return [str(types)]
    return list(map(str, types))


def _key(text: str) -> str:
    return folded(plain_number(" ".join(text.split())))


def _flag(role: Role) -> str:
    return f"--{role.name.lower()}"


def _with_counts(counts: Counter[str]) -> str:
    shown = ", ".join(f"{label!r} ({count:,})" for label, count in counts.most_common(_SHOWN))
    return shown + (f" and {len(counts) - _SHOWN:,} more" if len(counts) > _SHOWN else "")
