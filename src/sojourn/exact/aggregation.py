"""A preconditioner that corrects on a coarser chain, whose states are groups of four or eight (Notay, 2010).

Incomplete factors carry an error only a few states at a time, and a long queue needs it carried across the
whole model. With P the matrix that gives each state its group's value, and R = Pᵀ diag(visits), a cycle for
A w + g h = b is

    solve (R A P) v + g R h = θ R b roughly, by two cycles of its own
    w = P v + M⁻¹ (b - A P v - g h)                    M: the incomplete factors

Weighing states by their visits (Horton and Leutenegger, 1994) keeps the coarse chain's drift right: without
it, a heavily loaded queue can become an overloaded one. A value that is level within each group
overstates every difference between groups, so the correction comes out too small, and θ > 1 makes up for it.

g is an unknown of its own. Were it read off one state's value, as elsewhere, that state's error from the
grouping would spread to every residual. Where the process leaves the states, there is no g.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dgetrf, dgetrs

from sojourn.core.activity import pause
from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import kernel, lean_kernel
from sojourn.exact.graph import width_of
from sojourn.exact.incomplete import Incomplete
from sojourn.exact.krylov import Operator, sparse_rows

_COARSEST = 300
_MOST_SQUARED_WIDTH_OF_A_PLANE = 8
"""For each state."""
_STRONG = 0.25
"""Of a state's strongest link."""
_OVERCORRECTION = 1.1
_SWEEPS, _DAMPING, _FEWEST_VISITS = 30, 0.7, 1e-6


class Grouping(NamedTuple):
    """It serves for other policies too, if less well."""

    visits: Floats
    groups: list[Ints]
    """For each level, each state's group."""
    pairings: int
    """Those that make a group: 2 in a model like a plane, and 3 in more dimensions."""


def grouping_of(matrix: sparse.csr_array, earlier: Grouping | None) -> Grouping:
    pairings = earlier.pairings if earlier else _pairings_for(matrix)
    visits = _rough_visits(matrix, earlier.visits if earlier else np.ones(matrix.shape[0]))
    links, groups = sparse_rows(_flows_both_ways(matrix, visits)), []
    while (count := len(links[0]) - 1) > _COARSEST:
        group: Ints = np.arange(count, dtype=np.uint32)
        for _ in range(pairings):
            pair, count = _pairs(*links)
            group, links = pair[group], _merged(*links, pair, count, np.ones(len(pair)))
        groups.append(group)
    return Grouping(visits, groups, pairings)


def _rough_visits(matrix: sparse.csr_array, guess: Floats) -> Floats:
    """Only how they differ between neighbours matters, and a few sweeps show that."""
    backward, step = Operator(matrix.T.tocsr()), _DAMPING / matrix.diagonal()
    visits, inflow = guess.copy(), np.empty(len(guess))
    for _ in range(_SWEEPS):
        backward.multiply(visits, inflow, visits)
        inflow *= step
        visits -= inflow
        pause()
    return np.maximum(visits / visits.mean(), _FEWEST_VISITS)


def _flows_both_ways(matrix: sparse.csr_array, visits: Floats) -> sparse.csr_array:
    """In single precision, since they only rank neighbours, and are the solver's largest arrays."""
    entries = visits.astype(np.float32).repeat(np.diff(matrix.indptr))
    entries *= matrix.data
    flows = sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)
    return flows + flows.T


def _pairings_for(matrix: sparse.csr_array) -> int:
    return 2 if width_of(matrix) ** 2 < _MOST_SQUARED_WIDTH_OF_A_PLANE * matrix.shape[0] else 3


class Level:
    def __init__(
        self, operator: Operator, smooth: Incomplete, pinned: int, grouping: Grouping
    ) -> None:
        self.operator, self.smooth, self.pinned = operator, smooth, pinned
        self.visits, (self.group, *further), pairings = grouping
        self.size, count = len(self.group), int(self.group.max()) + 1
        self._residual, self._change = np.empty((2, self.size))
        first, column, entry = _merged(*operator.rows, self.group, count, self.visits)
        matrix = sparse.csr_array(
            (entry, column.view(np.int32), first.view(np.int32)), (count, count)
        )
        matrix.sort_indices()
        time = (
            _restricted(self.group, self.visits, operator.u, count) if pinned >= 0 else operator.u
        )
        coarse, pinned = Operator(matrix, time), int(self.group[pinned]) if pinned >= 0 else pinned
        self.coarser = (
            Level(
                coarse,
                Incomplete(coarse, pinned),
                pinned,
                Grouping(np.ones(count), further, pairings),
            )
            if further
            else _Coarsest(coarse)
        )

    def __call__(self, b: Floats, out: Floats) -> None:
        """In the form of `RecurrentSystem`, if that is what this is for."""
        gain = self._cycle(b, out)
        if self.pinned >= 0:
            out += gain - out[self.pinned]

    def _cycle(self, b: Floats, out: Floats) -> float:
        summed = _restricted(self.group, self.visits, b, self.coarser.size)
        coarse, gain = self.coarser.solve(_OVERCORRECTION * summed)
        _spread(self.group, coarse, out)
        self.operator.residual(b, out, gain, self._residual)
        self.smooth(self._residual, self._change)
        out += self._change
        return gain

    def solve(self, b: Floats) -> tuple[Floats, float]:
        first, second, left = np.empty((3, len(b)))
        gain = self._cycle(b, first)
        self.operator.residual(b, first, gain, left)
        gain += self._cycle(left, second)
        return first + second, gain


class _Coarsest:
    def __init__(self, operator: Operator) -> None:
        dense, self.has_gain = operator.matrix.toarray(), bool(len(operator.u))
        if self.has_gain:
            dense[:, 0] += operator.u
        self.size, self._factors = len(dense), dgetrf(dense)[:2]  # if singular, the iteration fails

    def solve(self, b: Floats) -> tuple[Floats, float]:
        x = dgetrs(*self._factors, b)[0]
        return x, float(x[0]) * self.has_gain


@kernel
def _pairs(first: Ints, column: Ints, entry: Floats) -> tuple[Ints, int]:
    """Each state with its closest neighbour that is still free, or else in its closest one's group.

    Those with no neighbour share a group, so there are at most about half as many groups as states.
    """
    n = len(first) - 1
    group, count, of_the_rest = np.full(n, -1, np.int32), 0, -1
    for i in range(n):
        if group[i] >= 0:
            continue
        free, closest, free_weight, most = -1, -1, 0.0, 0.0
        for k in range(first[i], first[i + 1]):
            j, weight = column[k], -entry[k] * (column[k] != i)
            if weight > most:
                closest, most = j, weight
            if weight > free_weight and group[j] < 0:
                free, free_weight = j, weight
        if free >= 0 and free_weight >= _STRONG * most:
            group[i] = group[free] = count
            count += 1
        elif closest >= 0:
            group[i] = group[closest]
        elif of_the_rest >= 0:
            group[i] = of_the_rest
        else:
            group[i] = of_the_rest = count
            count += 1
    return group.view(np.uint32), count


@kernel
def _merged(
    first: Ints, column: Ints, entry: Floats, group: Ints, count: int, visits: Floats
) -> tuple[Ints, Ints, Floats]:
    """The rows of R A P, unsorted."""
    head, following = np.full(count, -1, np.int32), np.empty(len(group), np.int32)
    for i in range(len(group)):
        following[i], head[group[i]] = head[group[i]], i
    new_first, place = np.zeros(count + 1, np.uint32), np.full(count, -1, np.int64)
    new_column, new_entry, filled = np.empty(len(entry), np.uint32), np.empty_like(entry), 0
    for own in range(count):
        i, begin = head[own], filled
        while i >= 0:
            for k in range(first[i], first[i + 1]):
                j = group[column[k]]
                if place[j] < begin:
                    place[j], new_column[filled], new_entry[filled] = filled, j, 0.0
                    filled += 1
                new_entry[place[j]] += visits[i] * entry[k]
            i = following[i]
        new_first[own + 1] = filled
    return new_first, new_column[:filled], new_entry[:filled]


@kernel
def _restricted(group: Ints, visits: Floats, b: Floats, count: int) -> Floats:
    sums = np.zeros(count)
    for i in range(len(b)):
        sums[group[i]] += visits[i] * b[i]
    return sums


@lean_kernel
def _spread(group: Ints, coarse: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = coarse[group[i]]
