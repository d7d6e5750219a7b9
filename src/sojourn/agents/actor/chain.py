"""The α-uniformized chain (Tang et al., 2007), with Q, h and c as in `model.rows`:

    A = αI - diag(1/h)(I - Q)       f_α = c/h       μ ≥ -A(i,i) for every state and action
    P = I + A/μ                     β = μ/(μ + α)

With π the stationary law of P and η̄ = π f_α, the potentials g̃ of the chain solve

    (I - βP + β e π) g̃ = f_α        and        η_α = αV = (1 - β) g̃ + β η̄ e

The paper has no instant transitions, for which μ would be infinite. The learner takes one as an
undiscounted step of the chain that costs (μ + α) c and does not count as time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Bools, Floats, Ints, group_sums, owners
from sojourn.core.criterion import Criterion, Terms
from sojourn.core.errors import InputError
from sojourn.exact.solver import solve_model, solve_posed
from sojourn.model.rows import Embedded
from sojourn.model.smdp import SMDP
from sojourn.policies.policy import Policy


class Steps(NamedTuple):
    """Rows of P without the diagonal. The chance of staying put is 1 minus a row's sum."""

    first: Ints
    target: Ints
    probability: Floats
    cost: Floats
    timed: Bools
    """False for an instant transition."""


def _off_diagonal(rows: Embedded, states: Ints) -> Floats:
    return np.where(rows.target == states[owners(rows.first)], 0.0, rows.weight)


@dataclass(frozen=True)
class Clock:
    """The discount rate α and uniformization rate μ, which all of a model's policies share."""

    alpha: float
    mu: float

    @classmethod
    def of(cls, model: SMDP, alpha: float) -> "Clock":
        rows = model.rows.embedded(alpha)
        timed = rows.time > 0
        rates = (
            group_sums(_off_diagonal(rows, model.row_state), rows.first)[timed] / rows.time[timed]
        )
        headroom = 1.02 if model.boxes else 1.0  # the fastest action may lie between grid points
        return cls(alpha, headroom * float(rates.max(initial=0)) or 1.0)

    @property
    def beta(self) -> float:
        return self.mu / (self.mu + self.alpha)

    def steps(self, rows: Embedded, states: Ints) -> Steps:
        timed = rows.time > 0
        per_step = np.where(timed, self.mu * rows.time, 1.0)
        probability = _off_diagonal(rows, states) / per_step[owners(rows.first)]
        cost = rows.cost / np.where(timed, rows.time, 1 / (self.mu + self.alpha))
        return Steps(rows.first, rows.target, probability, cost, timed)

    def lookahead(self, steps: Steps, states: Ints, potentials: Floats, gain: float) -> Floats:
        """J - βη̄ of each row, where J(i, a) = f_α(i, a) + β Σ_j P(i, j, a) g̃(j)."""
        here = potentials[states]
        change = steps.probability * (potentials[steps.target] - here[owners(steps.first)])
        ahead = here + group_sums(change, steps.first)
        return steps.cost + np.where(steps.timed, self.beta * (ahead - gain), ahead)


@dataclass(frozen=True, eq=False)
class UniformizedChain:
    """The chain of one policy, with its exact potentials. Arrays are in the order of the states.

    Attributes:
        alpha: The discount rate α, which is 0 under the average criterion.
        mu: The uniformization rate μ: the chain's steps per unit time.
        beta: The discount factor of one step, β = μ/(μ + α).
        transitions: The transition matrix P.
        performance: Each state's f_α, as a cost or a reward like the model's.
    """

    alpha: float
    mu: float
    beta: float
    transitions: sparse.csr_array
    performance: Floats

    def _as_model(self, cost: Floats) -> SMDP:
        states = np.arange(len(cost))
        return SMDP.from_arrays(self.transitions, state_index=states, cost=cost)

    @cached_property
    def stationary(self) -> Floats:
        """The stationary distribution π of P."""
        solution = solve_model(self._as_model(np.sqrt(np.arange(len(self.performance)))))
        if solution.gain is None:
            raise InputError("Potentials need a policy with one recurrent class; this has several.")
        return solution.time_shares.to_numpy()

    @property
    def gain(self) -> float:
        """The mean performance η̄ = π f_α."""
        return float(self.stationary @ self.performance)

    @cached_property
    def potentials(self) -> Floats:
        """The chain's potentials g̃. Those of the SMDP itself are g̃/(μ + α)."""
        centred = self._as_model(self.performance - self.gain)
        criterion = Terms(np.log1p(self.alpha / self.mu), None).criterion(ends=False)
        values = solve_posed(centred, criterion).values.to_numpy()
        return values - self.stationary @ values + self.gain


def uniformized(model: SMDP, policy: Policy, criterion: Criterion) -> UniformizedChain:
    if policy.has_options or (fixed := policy.chain(model)) is None:
        raise InputError("Potentials need a policy whose action depends on the state alone.")
    clock = Clock.of(model, criterion.rate)
    steps = clock.steps(fixed.rows.embedded(clock.alpha), fixed.row_state)
    if model.terminal.any() or not steps.timed.all():
        raise InputError("A model with terminal states or instant transitions has no such chain.")
    moves = sparse.csr_array((steps.probability, steps.target, steps.first), (len(steps.cost),) * 2)
    staying = sparse.diags_array(np.maximum(1 - moves.sum(axis=1), 0))
    return UniformizedChain(
        clock.alpha, clock.mu, clock.beta, moves + staying, model.sign * steps.cost
    )
