"""A model at one discount rate, as the solver's kernels see it. Costs are minimised.

With the values w, the gains g (0 unless the criterion is the average) and the discount rate α,
the residual of row r in state i is

    c(r) - (g(i) + α w(i)) h(r) + Σ_j Q(r,j) (w(j) - w(i))

where a row is a state and action, with the cost c, time h and weights Q that `model.rows` defines.
One optimality equation serves every criterion: each state's least residual is 0. This form never
subtracts Σ Q from 1, so it keeps its digits for stiff rates and for discounts near 1.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, members, offsets, owners
from sojourn.core.criterion import Criterion
from sojourn.model.rows import Embedded
from sojourn.model.smdp import SMDP

STOP = -1
"""In a policy, in place of a row: the process ends here, at no cost."""

EPSILON = float(np.finfo(float).eps)


class Decisions(NamedTuple):
    """State i owns rows `first_row[i]:first_row[i + 1]`, and row r entries `first[r]:first[r + 1]`."""

    # Indices are unsigned so that numba does not test each for wrapping around.
    first_row: Ints
    first: Ints
    target: Ints
    weight: Floats
    cost: Floats
    time: Floats
    cancelled: Floats
    """As in `Embedded`."""
    may_stop: Bools
    """The states in which a policy may choose STOP."""
    rate: float
    """The discount rate α."""
    average: bool
    unit: float = 1.0
    """What the equation has been divided by."""

    @classmethod
    def of(cls, first_row: Ints, rows: Embedded, rate: float, average: bool) -> Self:
        return cls(
            first_row.astype(np.uint32),
            rows.first.astype(np.uint32),
            rows.target.view(np.uint32),
            rows.weight,
            np.require(rows.cost, float, ["C", "W"]),
            np.require(rows.time, float, ["C", "W"]),
            rows.cancelled,
            may_stop=np.diff(first_row) == 0,
            rate=float(rate),
            average=average,
        )

    @classmethod
    def of_model(cls, model: SMDP, criterion: Criterion) -> Self:
        rate, average = criterion.rate, criterion.name == "average"
        stays = model.rows.stays
        if rate and model.rows.stay_per_row and stays.durations.alike and not model.boxes:
            phi, time = (float(each[0]) for each in stays.durations[:1].discount(rate))
            # Dividing the equation by φ spares a discounted copy of the matrix.
            if phi > 0.5 and not model.rows.may_cancel:
                cost = stays.amount(phi, time) / phi
                times = np.full(len(cost), time / phi)
                rows = Embedded(
                    model.rows.first, model.rows.target, model.rows.probability, cost, times
                )
                return cls.of(model.first_row, rows, rate, average)._replace(unit=phi)
        return cls.of(model.first_row, model.rows.embedded(rate), rate, average)

    @property
    def n_states(self) -> int:
        return len(self.first_row) - 1

    @property
    def total(self) -> bool:
        return not self.average and self.rate == 0

    def cost_error(self) -> Floats:
        """A bound on each cost's rounding error from cancellation. Empty if nothing cancelled."""
        if not len(self.cancelled):
            return self.cancelled
        return (16 + np.diff(self.first)) * EPSILON * self.cancelled

    def row_state(self) -> Ints:
        return owners(self.first_row)

    def only(self, rows: Ints) -> "Decisions":
        """The model with only these rows, given in ascending order."""
        return self._arranged(rows, self.row_state()[rows])

    def within(self, states: Ints) -> "Decisions":
        """The model on these states, given in ascending order. Moves to others become self-loops."""
        first_row, rows = members(self.first_row.astype(np.int64), states)
        first, entries = members(self.first, rows)
        place = np.full(self.n_states, -1, np.int32)
        place[states] = np.arange(len(states))
        target = place[self.target[entries]]
        target = np.where(target < 0, owners(first_row)[owners(first)], target)
        kept = Embedded(first, target, self.weight[entries], self.cost[rows], self.time[rows])
        return self.of(first_row, kept, self.rate, self.average)._replace(unit=self.unit)

    def extended(self, states: Ints, rows: Embedded) -> tuple["Decisions", Ints]:
        """The model with further rows, one for each of `states`.

        Also returns where each of its rows came from, as an index into the old rows and then the new.
        """
        cancelled = np.concatenate([_or_zeros(d.cancelled, len(d.cost)) for d in (self, rows)])
        joined = self._replace(
            first=np.concatenate([self.first[:-1], rows.first + self.first[-1]]),
            target=np.concatenate([self.target, rows.target.view(np.uint32)]),
            weight=np.concatenate([self.weight, rows.weight]),
            cost=np.concatenate([self.cost, rows.cost]),
            time=np.concatenate([self.time, rows.time]),
            cancelled=cancelled if cancelled.any() else cancelled[:0],
        )
        owner = np.concatenate([self.row_state(), states])
        order = np.argsort(owner, kind="stable")
        return joined._arranged(order, owner), order

    def _arranged(self, rows: Ints, owner: Ints) -> "Decisions":
        first, entries = members(self.first, rows)
        return self._replace(
            first_row=offsets(np.bincount(owner, minlength=self.n_states)).astype(np.uint32),
            first=first.astype(np.uint32),
            target=self.target[entries],
            weight=self.weight[entries],
            cost=self.cost[rows],
            time=self.time[rows],
            cancelled=self.cancelled[rows] if len(self.cancelled) else self.cancelled,
        )


def _or_zeros(values: Floats, count: int) -> Floats:
    return values if len(values) else np.zeros(count)


@dataclass
class Iterate:
    """A policy, as each state's row or STOP, with estimates of its values and gains."""

    policy: Ints
    values: Floats
    gains: Floats
    parts: tuple[Floats, ...] = ()
    """If the values are known to more digits than they hold: arrays that add up to them."""

    @classmethod
    def of(cls, policy: Ints) -> Self:
        return cls(policy.astype(np.int64), np.zeros(len(policy)), np.zeros(len(policy)))

    def answer(self, d: Decisions) -> Floats:
        """The gains under the average criterion, else the values. Error bounds refer to these."""
        return self.gains if d.average else self.values

    def value_differences(self, sources: Ints, targets: Ints) -> Floats:
        """w(target) - w(source), taken part by part so as to keep the digits of `parts`."""
        return np.sum([part[targets] - part[sources] for part in self.parts or [self.values]], 0)

    @property
    def one_gain(self) -> bool:
        return bool(self.gains.min() == self.gains.max())


class Certified(NamedTuple):
    """An iterate, with a bound on the error of its answer."""

    iterate: Iterate
    error_bound: float
    scale: float
    """What the tolerance is relative to."""
    method: str
    """In words, the algorithm that produced the iterate."""
    iterations: int
    """Policy-improvement steps on the whole model under its own criterion, by any of the methods.

    The last step, which finds nothing to improve, counts. Finding a start and a bound does not.
    """


@dataclass
class StepCounter:
    """Counts policy-improvement steps, including those of an attempt that is then given up."""

    steps: int = 0


class EndlessGain(Exception):
    """Under the total criterion, a loop through `state` lowers the cost without limit."""

    def __init__(self, state: int) -> None:
        self.state = state
