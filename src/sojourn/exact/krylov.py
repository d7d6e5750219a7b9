"""BiCGSTAB (van der Vorst, 1992) with an ILU(0) preconditioner, on sorted sparse rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import kernel

_vector_kernel = partial(kernel, fastmath={"reassoc", "contract"})


class Preconditioned(NamedTuple):
    first: Ints
    column: Ints
    entry: Floats
    diagonal: Ints
    factors: Floats
    """The incomplete factors in the places of `entry`, with the pivots inverted."""


def precondition(matrix: sparse.csr_array, pinned: int) -> Preconditioned:
    """Factor an M-matrix. If it is singular, `pinned` names a pivot to strengthen; else it is -1."""
    first, column = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
    return Preconditioned(first, column, matrix.data, *_factor(first, column, matrix.data, pinned))


@kernel
def _factor(first: Ints, column: Ints, entry: Floats, pinned: int) -> tuple[Ints, Floats]:
    n = len(first) - 1
    factors, diagonal, where = entry.copy(), np.empty(n, np.uint32), np.full(n, -1, np.int64)
    for i in range(n):
        for k in range(first[i], first[i + 1]):
            where[column[k]] = k
        diagonal[i] = where[i]
        for k in range(first[i], diagonal[i]):
            j = column[k]
            factors[k] *= factors[diagonal[j]]
            for above in range(diagonal[j] + 1, first[j + 1]):
                if where[column[above]] >= first[i]:
                    factors[where[column[above]]] -= factors[k] * factors[above]
        original = entry[diagonal[i]]
        pivot = factors[diagonal[i]] + (original if i == pinned else 0.0)
        factors[diagonal[i]] = 1 / max(pivot, 1e-12 * original)
    return diagonal, factors


@_vector_kernel
def _dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@kernel
def _apply(a: Preconditioned, u: Floats, v: Floats, x: Floats, z: Floats, out: Floats) -> None:
    """z = M⁻¹ x and out = (A + u vᵀ) z."""
    first, column, entry, diagonal, factors = a
    n = len(x)
    for i in range(n):
        total = x[i]
        for k in range(first[i], diagonal[i]):
            total -= factors[k] * z[column[k]]
        z[i] = total
    for i in range(n - 1, -1, -1):
        total = z[i]
        for k in range(diagonal[i] + np.uint32(1), first[i + 1]):
            total -= factors[k] * z[column[k]]
        z[i] = total * factors[diagonal[i]]
    along = _dot(v, z)
    for i in range(n):
        total = u[i] * along if len(u) else 0.0
        for k in range(first[i], first[i + 1]):
            total += entry[k] * z[column[k]]
        out[i] = total


@kernel
def bicgstab(
    a: Preconditioned, u: Floats, v: Floats, b: Floats, reduction: float, iterations: int
) -> tuple[Floats, float]:
    """The best x found for (A + u vᵀ) x = b, and its residual relative to b. u, v may be empty."""
    n = len(b)
    x, best, r, p = np.zeros(n), np.zeros(n), b.copy(), b.copy()
    y, z, ap, ar = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    # A residual that is zero almost everywhere, as after a few switches, is a poor shadow residual.
    shadow = np.empty(n)
    for i in range(n):
        shadow[i] = (i * 2654435761 % 1024 + 1) / 1024
    rho, start = _dot(shadow, r), _dot(b, b)
    least = start
    for _ in range(iterations):
        if least <= reduction**2 * start:
            break
        _apply(a, u, v, p, y, ap)
        alpha = rho / _dot(shadow, ap)
        for i in range(n):
            r[i] -= alpha * ap[i]
        _apply(a, u, v, r, z, ar)
        size = _dot(ar, ar)
        omega = _dot(ar, r) / size if size else 0.0
        for i in range(n):
            x[i] += alpha * y[i] + omega * z[i]
            r[i] -= omega * ar[i]
        error = _dot(r, r)
        if error < least:
            least = error
            for i in range(n):
                best[i] = x[i]
        elif not np.isfinite(error):
            break
        previous, rho = rho, _dot(shadow, r)
        beta = rho / previous * alpha / omega
        for i in range(n):
            p[i] = r[i] + beta * (p[i] - omega * ap[i])
    return best, np.sqrt(least / start) if start else 0.0
