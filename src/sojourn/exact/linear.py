"""Large systems (I - Q) x = b: iterated while that is cheaper than factoring, else by SuperLU."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, SuperLU, gmres, splu

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import kernel
from sojourn.exact.aggregation import Grouping, Level, grouping_of
from sojourn.exact.decisions import Decisions
from sojourn.exact.graph import width_of
from sojourn.exact.incomplete import Incomplete
from sojourn.exact.krylov import Bicgstab, Operator

_STALE_ITERATIONS = 25
_FEWEST_AFFORDABLE, _FEWEST_TO_COARSEN, _USES_OF_A_GROUPING = 100, 30_000, 3
_MOST_ITERATIONS = 5000
_WIDEST_TO_FACTOR = 12_000


def block_of(d: Decisions, policy: Ints, states: Ints) -> tuple[sparse.csr_array, Ints]:
    """I - Q among these states under the policy, and the outside states that they lead to."""
    entry, column, first, outside = _block(d, policy, states)
    matrix = sparse.csr_array((entry, column, first), (len(states),) * 2)
    matrix.sum_duplicates()
    return matrix, outside


@kernel
def _block(d: Decisions, policy: Ints, states: Ints) -> tuple[Floats, Ints, Ints, Ints]:
    place, size = np.zeros(len(policy), np.int32), 0
    for a, i in enumerate(states):
        place[i] = a + 1
        size += 1 + d.first[policy[i] + 1] - d.first[policy[i]]
    entry, column, outside = np.empty(size), np.empty(size, np.int32), np.empty(size, np.int32)
    first = np.zeros(len(states) + 1, np.int32)
    filled = n_outside = 0
    for a, i in enumerate(states):
        row = policy[i]
        leaving = d.rate * d.time[row]
        for k in range(d.first[row], d.first[row + 1]):
            j = d.target[k]
            if j == i:
                continue
            leaving += d.weight[k]
            if place[j]:
                entry[filled], column[filled] = -d.weight[k], place[j] - 1
                filled += 1
            else:
                outside[n_outside] = j
                n_outside += 1
        entry[filled], column[filled] = leaving, a
        filled += 1
        first[a + 1] = filled
    return entry[:filled], column[:filled], first, outside[:n_outside]


@dataclass
class Lessons:
    """What one policy's system has shown, for the next policy's of about the same states."""

    size: int = 0
    needs_coarsening: bool = False
    resists_coarsening: bool = False
    _grouping: Grouping | None = None
    _uses: int = 0

    def grouping_for(self, matrix: sparse.csr_array) -> Grouping:
        """A new one takes as long as a rough evaluation, so it is kept for a few policies."""
        known = self._grouping
        known = known if known and len(known.visits) == matrix.shape[0] else None
        if known is None or self._uses == _USES_OF_A_GROUPING:
            known, self._uses = grouping_of(matrix, known), 0
        self._grouping, self._uses = known, self._uses + 1
        return known

    def for_size(self, size: int) -> "Lessons":
        return self if abs(size - self.size) <= 0.1 * size else Lessons(size)


class System:
    """(I - Q) x = b for a set of states that the process leaves, or its `transposed` system.

    `earlier` is the system of the same states under an earlier policy, if that was factored.
    Its factors then precondition this one.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        earlier: "System | None" = None,
        lessons: Lessons | None = None,
        *,
        transposed: bool = False,
    ) -> None:
        self.matrix, self.earlier, self.lessons = matrix, earlier, lessons or Lessons()
        self.factored, self.transposed = False, transposed
        self.pinned, self.time = -1, np.zeros(0)

    def solve(self, b: Floats, reduction: float, *, direct: bool = False) -> Floats:
        """An x whose residual is at most about `reduction` times b."""
        if self.earlier is not None:
            x, solved = self._solve_preconditioned_by(self.earlier, b, reduction)
            if solved:
                return x
            self.earlier = None
        elif not self.factored and not (direct and self._width <= _WIDEST_TO_FACTOR):
            iteration = self._iterated(b, reduction)
            if iteration.left <= reduction or self._width > _WIDEST_TO_FACTOR:
                return iteration.best
        self.factored = True
        return self._solve_directly(b)

    def _iterated(self, b: Floats, reduction: float) -> Bicgstab:
        """With incomplete factors, then a coarser chain too, then while factoring would take longer."""
        lessons, plain = self.lessons, None
        if not lessons.needs_coarsening:
            plain = Bicgstab(self._operator, self._incomplete, b)
            if plain.run(reduction, _iterations_for(reduction)):
                return plain
        coarse = None
        if len(b) >= _FEWEST_TO_COARSEN and not (self.transposed or lessons.resists_coarsening):
            coarse = Bicgstab(self._operator, self._coarsened, b, plain.best if plain else None)
            lessons.needs_coarsening = coarse.run(reduction, 3 * _iterations_for(reduction))
            if lessons.needs_coarsening:
                return coarse
            lessons.resists_coarsening = True
        plain = plain or Bicgstab(
            self._operator, self._incomplete, b, coarse.best if coarse else None
        )
        # Factoring costs about the cube of the graph's width.
        if (affordable := self._width**3 // self.matrix.nnz // 4) > _FEWEST_AFFORDABLE:
            plain.run(reduction, min(affordable, _MOST_ITERATIONS))
        return coarse if coarse and coarse.left < plain.left else plain

    def _solve_preconditioned_by(
        self, earlier: "System", b: Floats, reduction: float
    ) -> tuple[Floats, bool]:
        if (self.matrix != earlier.matrix).nnz > self.matrix.nnz / 100:
            return b, False

        def product(y: Floats) -> Floats:
            x = earlier._solve_directly(y)
            return self.matrix @ x + (self.time * x[self.pinned] if len(self.time) else 0)

        operator = LinearOperator(self.matrix.shape, product, dtype=float)
        y, failed = gmres(operator, b, rtol=reduction, restart=_STALE_ITERATIONS, maxiter=1)
        return earlier._solve_directly(y), not failed

    def _solve_directly(self, b: Floats) -> Floats:
        return self._factors.solve(b)

    @cached_property
    def _operator(self) -> Operator:
        return Operator(self.matrix, self.time, self.pinned)

    @cached_property
    def _incomplete(self) -> Incomplete:
        return Incomplete(self._operator, self.pinned, transposed=self.transposed)

    @cached_property
    def _coarsened(self) -> Level:
        return Level(
            self._operator, self._incomplete, self.pinned, self.lessons.grouping_for(self.matrix)
        )

    @cached_property
    def _factors(self) -> SuperLU:
        return _factor(self.matrix)

    @cached_property
    def _width(self) -> int:
        return width_of(self.matrix)


class RecurrentSystem(System):
    """(I - Q) w + g h = b for a recurrent class, solved as x = w + g with w 0 at `pinned`."""

    def __init__(
        self,
        matrix: sparse.csr_array,
        time: Floats,
        earlier: System | None = None,
        lessons: Lessons | None = None,
    ) -> None:
        super().__init__(matrix, earlier, lessons)
        self.scale = time.mean()
        self.time = time / self.scale
        self._pin(earlier.pinned if earlier else 0)

    def _pin(self, state: int) -> None:
        self.pinned, self.unit = state, np.zeros(len(self.time))
        self.unit[state] = 1.0

    def values_and_gain(self, x: Floats) -> tuple[Floats, float]:
        return x - x[self.pinned], x[self.pinned] / self.scale

    def visits(self) -> Floats:
        """The stationary law of the embedded chain, up to a factor."""
        if self._width**3 > 1000 * self.matrix.nnz:
            transposed = Operator(self.matrix.T.tocsr(), self.unit, self.time)
            iteration = Bicgstab(
                transposed, Incomplete(transposed, self.pinned, transposed=True), self.unit
            )
            iteration.run(1e-12, _MOST_ITERATIONS)
            if iteration.left <= 1e-9 or self._width > _WIDEST_TO_FACTOR:
                return np.maximum(iteration.best, 0)
        return np.abs(self._factors.solve(self.unit, "T"))

    @cached_property
    def _factors(self) -> SuperLU:
        # Costs are summed until the process returns to the pinned state, so that should be a common one.
        for _ in range(4):
            factors = _factor(self.matrix + sparse.diags_array(self.unit * self.matrix.diagonal()))
            visits = np.nan_to_num(np.abs(factors.solve(self.unit, "T")))
            if visits[self.pinned] > 1e-4 * visits.max():
                break
            self._pin(int(visits.argmax()))
        return factors

    @cached_property
    def _time_to_return(self) -> Floats:
        return self._factors.solve(self.time)

    def _solve_directly(self, b: Floats) -> Floats:
        cost, time = self._factors.solve(b), self._time_to_return
        gain = cost[self.pinned] / time[self.pinned]
        return cost - gain * time + gain


def _iterations_for(reduction: float) -> int:
    """As many as the incomplete factors need where they do well."""
    return round(18 - 8 * math.log10(reduction))


def _factor(matrix: sparse.csr_array) -> SuperLU:
    # The nudge keeps a pivot from cancelling to exactly 0; callers refine on true residuals.
    nudged = (matrix + sparse.diags_array(matrix.diagonal() * 1e-15)).tocsc()
    # An M-matrix needs no pivoting, so the ordering that limits fill can be kept.
    return splu(
        nudged,
        "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        relax=1,
        panel_size=4,
        options={"SymmetricMode": True},
    )
