"""Policy iteration in as many digits as a model needs, for when 16 are too few.

A policy that takes N steps to get somewhere has values N times the costs that decide between its
actions, so telling those apart takes log N more digits. Here it gets 50 + log N, by sparse
elimination without subtraction (Grassmann, Taksar and Heyman, 1985) in decimal arithmetic. Actions
that agree in all but the last 20 digits are taken to be tied.

What error is left comes from the model's own numbers. If each is off by a share η, then a value or
gain of n states is off by at most 2nη times what it would be with no cost negative (O'Cinneide, 1993),
however long the process takes.
"""

import decimal
import heapq
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import SolveError
from sojourn.exact.decisions import (
    EPSILON,
    STOP,
    Certified,
    Decisions,
    EndlessGain,
    Iterate,
    StepCounter,
)
from sojourn.exact.graph import components, end_components, keep_time_passing

_DIGITS, _TIED_DIGITS = 50, 20
_ZERO, _ONE, _LARGEST_FLOAT = Decimal(0), Decimal(1), Decimal("1e308")

Vector = list[Decimal]
Row = dict[int, Decimal]


class Limits(NamedTuple):
    """The most work and memory that one elimination may take."""

    operations: int
    entries: int


WHEN_NEEDED, WHEN_QUICK = Limits(100_000_000, 3_000_000), Limits(50_000, 15_000)


class TooLarge(Exception):
    """An elimination would exceed its limits."""


def optimise_precisely(
    d: Decisions, policy: Ints, limits: Limits, counter: StepCounter
) -> Certified:
    """The optimum. The first policy must end under the total criterion, and otherwise take time."""
    if len(d.target) > limits.entries:
        raise TooLarge
    with decimal.localcontext(decimal.Context(prec=_DIGITS + 45)) as context:
        model, policy = _Model(d, limits), policy.copy()
        while True:
            chain = _Chain(model, policy)
            gains, values = chain.gains_and_values(model.cost)
            sizes = chain.gains_and_values(model.gross)[0 if d.average else 1]
            gross = max(chain.total([model.gross[row] for row in chain.rows]))
            gross += max(map(abs, gains)) * max(chain.total(chain.times))
            steps = max(chain.total([_ONE] * d.n_states))
            if d.average and (per_step := max(sizes) * max(chain.times)):
                steps = max(steps, gross / per_step)  # the wait for a cost that is seldom paid
            if (needed := _DIGITS + steps.adjusted()) > context.prec:
                context.prec = needed + 10
                continue
            tied = Decimal(10) ** (_TIED_DIGITS - context.prec)
            better = model.improved(
                policy, gains, values, tied * gross, tied * max(map(abs, gains))
            )
            counter.steps += 1
            if not d.total:
                keep_time_passing(d, better, policy)
            if np.array_equal(better, policy):
                break
            policy = better
        if max(*map(abs, values), *sizes) > _LARGEST_FLOAT:
            raise SolveError("The answer passes 1e308, the largest float. Use larger units.")
        gross_size, parts = float(max(sizes)), _as_sum_of_floats(values, context.prec)
    x = Iterate(policy, parts[0], np.array(gains, float), parts)
    bound = (8 * d.n_states + int(np.diff(d.first).max()) + 16) * EPSILON * gross_size
    size = float(np.abs(x.answer(d)).max())
    method = f"policy iteration in {context.prec} digits"
    return Certified(x, bound, max(size, gross_size / 100), method, counter.steps)


def _as_sum_of_floats(numbers: Vector, digits: int) -> tuple[Floats, ...]:
    parts = []
    for _ in range(digits // 15):
        parts.append(np.array(numbers, float))
        numbers = [a - b for a, b in zip(numbers, _decimals(parts[-1]), strict=True)]
    return tuple(parts)


def precise_visits(d: Decisions, policy: Ints, start: Floats) -> Floats:
    """The expected discounted visits to each transient state, from the law `start`."""
    with decimal.localcontext(decimal.Context(prec=_TIED_DIGITS)):
        return np.array(_Chain(_Model(d, WHEN_NEEDED), policy).visits(_decimals(start)), float)


def _decimals(numbers: np.ndarray) -> Vector:
    return list(map(Decimal, numbers.tolist()))


def _dot(row: Iterable[tuple[int, Decimal]], x: Vector) -> Decimal:
    return sum((weight * x[j] for j, weight in row), _ZERO)


class _Model:
    """The decisions as decimals. One more row, the last, stands for STOP."""

    def __init__(self, d: Decisions, limits: Limits) -> None:
        self.d, self.rate, self.limits = d, Decimal(d.rate), limits
        self.cost, self.time = _decimals(np.append(d.cost, 0)), _decimals(np.append(d.time, 0))
        self.gross = _decimals(
            np.append(np.abs(d.cost) + (d.cancelled if len(d.cancelled) else 0), 0)
        )
        self.moves: list[Row] = [{} for _ in self.cost]
        target, weight, first = d.target.tolist(), _decimals(d.weight), d.first.tolist()
        for row, state in enumerate(d.row_state().tolist()):
            for k in range(first[row], first[row + 1]):
                if target[k] != state and weight[k]:
                    self.moves[row][target[k]] = self.moves[row].get(target[k], _ZERO) + weight[k]

    def improved(
        self, policy: Ints, gains: Vector, values: Vector, margin: Decimal, gain_margin: Decimal
    ) -> Ints:
        """The next policy: rows that lead to a lower gain if any do, else those of least residual."""
        d, by_gain, by_value = self.d, policy.copy(), policy.copy()
        for i in range(d.n_states):
            least_change, least = -gain_margin, -margin
            if d.may_stop[i] and -values[i] < least:
                least, by_value[i] = -values[i], STOP
            for row in range(d.first_row[i], d.first_row[i + 1]):
                moves = self.moves[row].items()
                change = sum(weight * (gains[j] - gains[i]) for j, weight in moves)
                if change < least_change:
                    least_change, by_gain[i] = Decimal(change), row
                residual = self.cost[row] - (gains[i] + self.rate * values[i]) * self.time[row]
                residual += sum(weight * (values[j] - values[i]) for j, weight in moves)
                if change <= gain_margin and residual < least:
                    least, by_value[i] = residual, row
        return by_value if np.array_equal(by_gain, policy) else by_gain


class _Chain:
    """A policy's equations, factored.

    Sums run until an end: a state that stops, or an anchor, the first state of a recurrent class.
    """

    def __init__(self, model: _Model, policy: Ints) -> None:
        self.model, self.rows = model, policy.tolist()
        self.times = [model.time[row] for row in self.rows]
        self.anchors = _class_anchors(model.d, policy)
        if self.anchors and model.d.total:
            raise EndlessGain(self.anchors[0])
        self.onward = [dict(model.moves[row]) for row in self.rows]
        self.shares: list[Row] = [{} for _ in self.rows]
        self.pivots: Row = {}
        self._eliminate({*self.anchors, *np.flatnonzero(policy == STOP).tolist()})

    def _eliminate(self, ends: set[int]) -> None:
        onward, leak = self.onward, [self.model.rate * time for time in self.times]
        for k, sources in _order_of_elimination(onward, ends, self.model.limits):
            self.pivots[k] = pivot = sum(onward[k].values(), leak[k])
            moves = list(onward[k].items())
            for i in sources:
                row = onward[i]
                self.shares[k][i] = share = row.pop(k) / pivot
                leak[i] += share * leak[k]
                row.update([(j, row.get(j, _ZERO) + share * weight) for j, weight in moves])
                row.pop(i, None)

    def total(self, amounts: Vector, at_anchors: Row | None = None) -> Vector:
        """From each state, the expected sum of `amounts` until an end, plus `at_anchors` there."""
        gathered, x = list(amounts), [_ZERO] * len(amounts)
        for anchor, amount in (at_anchors or {}).items():
            x[anchor] = amount
        for k in self.pivots:
            for i, share in self.shares[k].items():
                gathered[i] += share * gathered[k]
        for k, pivot in reversed(self.pivots.items()):
            x[k] = (gathered[k] + _dot(self.onward[k].items(), x)) / pivot
        return x

    def visits(self, start: Vector) -> Vector:
        """The expected visits to each state before an end. It solves the transpose of `total`."""
        arriving, x = list(start), [_ZERO] * len(start)
        for k, pivot in self.pivots.items():
            x[k] = arriving[k] / pivot
            for j, weight in self.onward[k].items():
                arriving[j] += x[k] * weight
        for k in reversed(self.pivots):
            x[k] += _dot(self.shares[k].items(), x)
        return x

    def gains_and_values(self, row_costs: Vector) -> tuple[Vector, Vector]:
        costs, gains = [row_costs[row] for row in self.rows], [_ZERO] * len(self.rows)
        if self.anchors:
            spent, passed = self.total(costs), self.total(self.times)
            class_gains = {
                i: (costs[i] + _dot(self.onward[i].items(), spent))
                / (self.times[i] + _dot(self.onward[i].items(), passed))
                for i in self.anchors
            }
            gains = self.total(gains, class_gains)
            costs = [c - g * time for c, g, time in zip(costs, gains, self.times, strict=True)]
        return gains, self.total(costs)


def _order_of_elimination(
    moves: list[Row], ends: set[int], limits: Limits
) -> list[tuple[int, set[int]]]:
    """The states in Markowitz order, the cheapest to eliminate first.

    Each comes with the states that still lead to it when its turn comes.
    """
    targets, sources = list(map(set, moves)), [set[int]() for _ in moves]
    waiting = set(range(len(moves))) - ends
    for i in waiting:
        for j in targets[i]:
            sources[j].add(i)
    queue = sorted((len(sources[i]) * len(targets[i]), i) for i in waiting)
    order, operations, entries = [], 0, 0
    while queue:
        work, k = heapq.heappop(queue)
        if k not in waiting or work != len(sources[k]) * len(targets[k]):
            continue
        operations, entries = operations + work, entries + len(sources[k]) + len(targets[k])
        if operations > limits.operations or entries > limits.entries:
            raise TooLarge
        waiting.remove(k)
        order.append((k, sources[k]))
        for neighbours, theirs in ((sources[k], targets), (targets[k], sources)):
            for i in neighbours:
                theirs[i] |= theirs[k]
                theirs[i] -= {i, k}
        for i in (sources[k] | targets[k]) & waiting:
            heapq.heappush(queue, (len(sources[i]) * len(targets[i]), i))
    return order


def _class_anchors(d: Decisions, policy: Ints) -> list[int]:
    if d.rate:
        return []
    taken = np.zeros(len(d.cost), bool)
    taken[policy[policy != STOP]] = True
    recurrent = d.row_state()[end_components(d, taken)]
    _, first = np.unique(components(d, policy)[2][recurrent], return_index=True)
    return recurrent[first].tolist()
