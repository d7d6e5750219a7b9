"""BiCGSTAB (van der Vorst, 1992), which can be paused and can go on.

Large vectors are cut into a few slices, which the cores share. The cuts depend on the size alone, so the
answer does not depend on the machine.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from sojourn.core.activity import pause
from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import kernel, lean_kernel, on_slices

_FEWEST_IN_A_SLICE = 30_000
_vector_kernel = partial(kernel, fastmath={"reassoc", "contract"}, _nrt=False)
_NONE = np.zeros(0)

Preconditioner = Callable[[Floats, Floats], None]
"""Writes a rough solution for its first argument into its second."""


def sparse_rows(matrix: sparse.csr_array) -> tuple[Ints, Ints, Floats]:
    """With unsigned indices, so that numba does not test each for wrapping around."""
    first, column = (each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices))
    return first.view(np.uint32), column.view(np.uint32), matrix.data


class Operator:
    """A + u vᵀ, where A has sorted sparse rows. v is an array, or the index of its only 1."""

    def __init__(self, matrix: sparse.csr_array, u: Floats = _NONE, v: Floats | int = 0) -> None:
        self.matrix, self.u, self.v = matrix, u, v
        self.rows = sparse_rows(matrix)
        size = matrix.shape[0]
        self.cuts = [0, size // 2, size] if size >= 2 * _FEWEST_IN_A_SLICE else [0, size]

    def along(self, x: Floats) -> float:
        """vᵀ x"""
        return float(x[self.v] if isinstance(self.v, int) else np.einsum("i,i", self.v, x))

    def multiply(self, x: Floats, out: Floats, other: Floats) -> tuple[float, float]:
        """Returns the products of `out` with `other` and with itself."""
        return _totals(
            on_slices(_multiply, self.cuts, *self.rows, self.u, self.along(x), x, out, other)
        )

    def residual(self, b: Floats, x: Floats, along: float, out: Floats) -> None:
        """b - A x - u `along`"""
        on_slices(_residual, self.cuts, *self.rows, self.u, along, x, b, out)


class Bicgstab:
    def __init__(
        self,
        operator: Operator,
        precondition: Preconditioner,
        b: Floats,
        guess: Floats | None = None,
    ) -> None:
        self.operator, self.precondition = operator, precondition
        self.r, self.x = b.copy(), np.zeros(len(b)) if guess is None else guess.copy()
        if guess is not None:
            operator.residual(b, guess, operator.along(guess), self.r)
        self.p = self.r.copy()
        self.best, self._spare = self.x, np.empty(len(b))
        self.y, self.z, self.ap, self.ar = np.empty((4, len(b)))
        # A residual that is zero almost everywhere, as after a few switches, is a poor shadow residual.
        self.shadow = np.resize((np.arange(1024) * 2654435761 % 1024 + 1) / 1024, len(b))
        self.rho, self.start = np.einsum("i,i", self.shadow, self.r), np.einsum("i,i", b, b)
        self.least, self.broke_down = np.einsum("i,i", self.r, self.r), False

    @property
    def left(self) -> float:
        """The residual of `best`, relative to b."""
        return float(np.sqrt(self.least / self.start)) if self.start else 0.0

    def run(self, reduction: float, iterations: int) -> bool:
        """At most so many further iterations. Returns whether the residual has shrunk enough."""
        with np.errstate(all="ignore"):
            for _ in range(iterations):
                if self.least <= reduction**2 * self.start or self.broke_down:
                    break
                self._iterate()
                pause()
        return self.left <= reduction

    def _iterate(self) -> None:
        operator, cuts, r, p, ap, ar = (
            self.operator,
            self.operator.cuts,
            self.r,
            self.p,
            self.ap,
            self.ar,
        )
        self.precondition(p, self.y)
        alpha = self.rho / np.float64(operator.multiply(self.y, ap, self.shadow)[0])
        on_slices(_subtract, cuts, r, alpha, ap)
        self.precondition(r, self.z)
        along, size = operator.multiply(self.z, ar, r)
        omega, before = along / size if size else 0.0, self.x
        if before is self.best:  # which is kept without a copy
            self.x, self._spare = self._spare, before
        step = before, alpha, self.y, omega, self.z, self.x
        rho, error = _totals(on_slices(_advance, cuts, *step, r, ar, self.shadow))
        if error < self.least:
            self.least, self.best = error, self.x
        self.broke_down = not np.isfinite(error)
        on_slices(_redirect, cuts, p, r, rho / self.rho * alpha / omega, omega, ap)
        self.rho = np.float64(rho)


def _totals(by_slice: list[tuple[float, float]]) -> tuple[float, float]:
    first = second = 0.0
    for one, other in by_slice:
        first, second = first + one, second + other
    return first, second


@lean_kernel
def _multiply(
    low: int,
    high: int,
    first: Ints,
    column: Ints,
    entry: Floats,
    u: Floats,
    along: float,
    x: Floats,
    out: Floats,
    other: Floats,
) -> tuple[float, float]:
    with_other = with_itself = 0.0
    for i in range(np.uint32(low), np.uint32(high)):
        total = u[i] * along if len(u) else 0.0
        for k in range(first[i], first[i + np.uint32(1)]):
            total += entry[k] * x[column[k]]
        out[i] = total
        with_other += total * other[i]
        with_itself += total * total
    return with_other, with_itself


@lean_kernel
def _residual(
    low: int,
    high: int,
    first: Ints,
    column: Ints,
    entry: Floats,
    u: Floats,
    along: float,
    x: Floats,
    b: Floats,
    out: Floats,
) -> None:
    for i in range(np.uint32(low), np.uint32(high)):
        total = b[i] - u[i] * along if len(u) else b[i]
        for k in range(first[i], first[i + np.uint32(1)]):
            total -= entry[k] * x[column[k]]
        out[i] = total


@_vector_kernel
def _subtract(low: int, high: int, r: Floats, alpha: float, ap: Floats) -> None:
    for i in range(np.uint32(low), np.uint32(high)):
        r[i] -= alpha * ap[i]


@_vector_kernel
def _advance(
    low: int,
    high: int,
    before: Floats,
    alpha: float,
    y: Floats,
    omega: float,
    z: Floats,
    x: Floats,
    r: Floats,
    ar: Floats,
    shadow: Floats,
) -> tuple[float, float]:
    rho = error = 0.0
    for i in range(np.uint32(low), np.uint32(high)):
        x[i] = before[i] + alpha * y[i] + omega * z[i]
        r[i] -= omega * ar[i]
        rho += shadow[i] * r[i]
        error += r[i] * r[i]
    return rho, error


@_vector_kernel
def _redirect(
    low: int, high: int, p: Floats, r: Floats, beta: float, omega: float, ap: Floats
) -> None:
    for i in range(np.uint32(low), np.uint32(high)):
        p[i] = r[i] + beta * (p[i] - omega * ap[i])
