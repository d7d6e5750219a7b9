"""ILU(0), the incomplete factors of an M-matrix, as a preconditioner.

Each slice of the operator is factored alone, so that the cores can solve them side by side. A share of the
fill that is dropped is taken off the pivot (Axelsson and Lindskog, 1986). That keeps the factors nearly
right for vectors that vary slowly, which are the ones that hold up an iteration.
"""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import kernel, lean_kernel, on_slices
from sojourn.exact.krylov import Operator

_RELAXATION = 0.5
"""It suits rows that sum to about 0, as those of I - Q do, and not those of its transpose."""


class Incomplete:
    def __init__(self, operator: Operator, pinned: int, *, transposed: bool = False) -> None:
        """If the matrix is singular, `pinned` names a pivot to strengthen; else it is -1."""
        cuts, relaxation = operator.cuts, 0.0 if transposed else _RELAXATION
        factors = on_slices(_factor, cuts, *operator.rows, pinned, relaxation)
        self._cuts, self._factors = cuts, dict(zip(cuts, factors, strict=False))

    def __call__(self, b: Floats, out: Floats) -> None:
        on_slices(self._solve, self._cuts, b, out)

    def _solve(self, low: int, high: int, b: Floats, out: Floats) -> None:
        _substitute(*self._factors[low], b[low:high], out[low:high])


@kernel
def _factor(
    low: int, high: int, first: Ints, column: Ints, entry: Floats, pinned: int, relaxation: float
) -> tuple[Ints, Ints, Floats, Ints, Ints, Floats, Floats]:
    """The rows of L, and of U over its pivots, both without their diagonals; and the inverted pivots.

    The two lie apart so that each substitution reads only its own. Columns count from `low`.
    """
    n, room = high - low, first[high] - first[low]
    lower_first, upper_first = np.zeros(n + 1, np.uint32), np.zeros(n + 1, np.uint32)
    lower_column, upper_column = np.empty(room, np.uint32), np.empty(room, np.uint32)
    lower, upper, inverse = np.empty(room), np.empty(room), np.empty(n)
    row, owner = np.empty(n), np.full(n, -1, np.int32)
    n_lower = n_upper = 0
    for i in range(n):
        own = range(first[low + i], first[low + i + 1])
        for k in own:
            if low <= column[k] < high:
                row[column[k] - low], owner[column[k] - low] = entry[k], i
        original, dropped = row[i], 0.0
        for k in own:
            j = column[k] - low
            if j < 0 or j >= i:
                continue
            for above in range(upper_first[j], upper_first[j + 1]):
                if owner[upper_column[above]] == i:
                    row[upper_column[above]] -= row[j] * upper[above]
                else:
                    dropped += row[j] * upper[above]
            lower_column[n_lower], lower[n_lower] = j, row[j] * inverse[j]
            n_lower += 1
        pivot = row[i] - relaxation * dropped + (original if low + i == pinned else 0.0)
        inverse[i] = 1 / max(pivot, 1e-12 * original)
        for k in own:
            j = column[k] - low
            if i < j < n:
                upper_column[n_upper], upper[n_upper] = j, row[j] * inverse[i]
                n_upper += 1
        lower_first[i + 1], upper_first[i + 1] = n_lower, n_upper
    return lower_first, lower_column, lower, upper_first, upper_column, upper, inverse


@lean_kernel
def _substitute(
    lower_first: Ints,
    lower_column: Ints,
    lower: Floats,
    upper_first: Ints,
    upper_column: Ints,
    upper: Floats,
    inverse: Floats,
    b: Floats,
    x: Floats,
) -> None:
    for i in range(len(b)):
        total = b[i]
        for k in range(lower_first[i], lower_first[i + 1]):
            total -= lower[k] * x[lower_column[k]]
        x[i] = total
    for back in range(len(b)):
        j = np.uint32(len(b) - 1 - back)
        total = x[j] * inverse[j]
        for k in range(upper_first[j], upper_first[j + np.uint32(1)]):
            total -= upper[k] * x[upper_column[k]]
        x[j] = total
