"""Array types and the index arithmetic of ragged arrays.

Groups of different sizes lie end to end in one array. As in a CSR matrix, group g is the slice
`first[g]:first[g + 1]`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def offsets(counts: Sequence[int] | Ints | Bools) -> Ints:
    """Where each group starts when groups of these sizes lie end to end, and where the last ends."""
    first = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=first[1:])
    return first


def owners(first: Ints) -> Ints:
    """The group of each member, given the groups' offsets."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))


def members(first: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen groups when laid end to end, and their members' old indices."""
    counts = first[groups + 1] - first[groups]
    chosen = offsets(counts)
    return chosen, np.repeat(first[groups] - chosen[:-1], counts) + np.arange(chosen[-1])


def group_sums(values: Floats, first: Ints) -> Floats:
    """The sum of each group, none of which may be empty."""
    return np.add.reduceat(values, first[:-1]) if len(values) else np.zeros(0)
