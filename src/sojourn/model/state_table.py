"""Numbers rows of integers in the order that they are first met: a compiled hash table."""

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.jit import lean_kernel

_EMPTY = -1
_MULTIPLIER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class StateTable:
    def __init__(self, width: int) -> None:
        self._rows, self._slots = np.empty((0, width), np.int64), np.empty(0, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> Ints:
        return self._rows[: self._count]

    def add(self, rows: Ints, which: Ints | None = None) -> Ints:
        """The number of each row, or of those that `which` indexes."""
        which = np.arange(len(rows)) if which is None else which
        if self._count + len(which) > len(self._rows):
            self._grow(self._count + len(which))
        numbers = np.empty(len(which), np.int32)
        rows = np.require(rows, np.int64, ["C", "W"])
        self._count = _add(self._rows, self._slots, self._count, rows, which, numbers)
        return numbers

    def _grow(self, needed: int) -> None:
        known, room = self.rows, 1 << needed.bit_length()
        self._rows = np.empty((room, known.shape[1]), np.int64)
        self._slots, self._count = np.full(2 * room, _EMPTY, np.int32), 0
        self.add(known)


def distinct(rows: Ints) -> tuple[Ints, Ints]:
    """Like `np.unique` with its inverse, but unsorted and many times faster."""
    table = StateTable(rows.shape[1])
    numbers = table.add(rows)
    return table.rows, numbers


@lean_kernel
def _add(known: Ints, slots: Ints, count: int, rows: Ints, which: Ints, numbers: Ints) -> int:
    """Open addressing, with each slot holding an index into `known`."""
    width, last = rows.shape[1], np.uint64(len(slots) - 1)
    for place, row in enumerate(which):
        slot = np.uint64(0)
        for part in range(width):
            slot = (slot ^ np.uint64(rows[row, part])) * _MULTIPLIER
            slot ^= slot >> _HALF
        slot &= last
        while slots[slot] != _EMPTY:
            part = 0
            while part < width and known[slots[slot], part] == rows[row, part]:
                part += 1
            if part == width:
                break
            slot = (slot + np.uint64(1)) & last
        if slots[slot] == _EMPTY:
            slots[slot] = count
            for part in range(width):
                known[count, part] = rows[row, part]
            count += 1
        numbers[place] = slots[slot]
    return count
