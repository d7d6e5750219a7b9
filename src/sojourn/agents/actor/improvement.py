"""Improving the actor (Tang et al., 2007), with J(i, a) = f_α(i, a) + β Σ_j P(i, j, a) g̃(j).

Algorithm 2:  θ ← θ - γ ∂J/∂a ∂v/∂θ, until θ moves by less than ε
Algorithm 3:  fit v(i, θ) to argmin_a J(i, a) by least squares

Departures: the paper's equation 9 drops the sum over j by misprint. The multi-state form of
Algorithm 2 descends the mean of J over the visited states, not one state after another. Both
algorithms take a bounded number of steps, so that a noisy g̃ cannot undo what was learnt before.
Finite sets of actions are ours: see `heads`.
"""

from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from sojourn.agents.actor.chain import Clock
from sojourn.agents.actor.heads import BoxHead, ChoiceHead, heads_of
from sojourn.agents.actor.network import Loss, Network, state_inputs
from sojourn.core.arrays import Floats, Ints, offsets
from sojourn.exact.action_search import minimise_actions
from sojourn.model.smdp import SMDP

_DESCENT_STEPS = 10


class ActorSettings(NamedTuple):
    """The settings of `Actor`, with every default filled in."""

    update: str
    trace_decay: float
    trace: str
    path_length: int
    iterations: int
    excursions: float
    half_life: float
    inputs: str
    hidden: int
    descent_rate: float
    descent_tolerance: float
    stop: str
    tolerance: float


class Lookahead:
    """J, up to a constant, for one estimate of the potentials."""

    def __init__(self, actor: "ActorNetwork", potentials: Floats, gain: float) -> None:
        self.model, self.clock, self.estimate = actor.model, actor.clock, (potentials, gain)
        self.at_rows = self.clock.lookahead(actor.all_steps, self.model.row_state, *self.estimate)

    def at(self, states: Ints, actions: list[Hashable]) -> Floats:
        rows = self.model.rows_at(states, actions).embedded(self.clock.alpha)
        return self.clock.lookahead(self.clock.steps(rows, states), states, *self.estimate)

    def best_points(self, states: Ints) -> tuple[dict[int, Hashable], Floats]:
        """The best action in each of these states' intervals or boxes, and its J."""
        where, found = minimise_actions(self.model, states.tolist(), self.at_rows, self.at)
        costs = self.at(np.array(where), found)
        best = {where[k]: k for k in np.argsort(-costs)}
        return {i: found[k] for i, k in best.items()}, costs[[best[i] for i in states]]

    def least(self) -> Floats:
        """min_a J in each state that has actions."""
        nonterminal = np.flatnonzero(~self.model.terminal)
        least = np.minimum.reduceat(self.at_rows, self.model.first_row[nonterminal])
        if boxed := sorted(self.model.boxes):
            least[np.searchsorted(nonterminal, boxed)] = self.best_points(np.array(boxed))[1]
        return least


class ActorNetwork:
    def __init__(
        self, model: SMDP, clock: Clock, agent: ActorSettings, rng: np.random.Generator
    ) -> None:
        self.model, self.clock, self.agent, self.heads = model, clock, agent, heads_of(model)
        self.all_steps = clock.steps(model.rows.embedded(clock.alpha), model.row_state)
        self.inputs = state_inputs(model, binary_only=agent.inputs == "binary")
        ends = offsets([head.width for head in self.heads])
        self.columns = [slice(*pair) for pair in pairwise(ends)]
        self.network = Network(self.inputs.shape[1], agent.hidden, int(ends[-1]))
        self.theta = self.network.initial(rng)

    def restricted(self, theta: Floats | None = None) -> SMDP:
        """The model with only the actions that the network takes, now or with other weights."""
        model = self.model
        outputs = self.network.outputs(self.theta if theta is None else theta, self.inputs)
        nonterminal = np.flatnonzero(~model.terminal)
        chosen: dict[int, Hashable] = {}
        for head, columns in zip(self.heads, self.columns, strict=True):
            own = outputs[head.states, columns]
            if isinstance(head, BoxHead):
                chosen.update(zip(head.states.tolist(), head.actions(own), strict=True))
            elif model.boxes:
                actions = map(model.action_of, head.rows(own))
                chosen.update(zip(head.states.tolist(), actions, strict=True))
            else:
                return model.taking(head.rows(own))
        return model.taking_actions([chosen[state] for state in nonterminal.tolist()])

    def descend(self, states: Ints, lookahead: Lookahead) -> None:
        """Algorithm 2: gradient descent on J."""
        loss = self._mean_loss(states, lambda head, own: head.expected_cost(own, lookahead.at_rows))
        for _ in range(_DESCENT_STEPS):
            _, gradient = self.network.loss_and_gradient(self.theta, self.inputs[states], loss)
            step = self.agent.descent_rate * gradient
            self.theta = self.theta - step
            if np.linalg.norm(step) < self.agent.descent_tolerance:
                return

    def fit(self, states: Ints, lookahead: Lookahead, iterations: int) -> None:
        """Algorithm 3: least squares to the best actions."""

        def misfit(head: ChoiceHead | BoxHead, own: Ints) -> Loss:
            if isinstance(head, BoxHead):
                return head.misfit(own, lookahead.best_points(own)[0])
            return head.misfit(own, lookahead.at_rows)

        self.theta = minimize(
            self.network.loss_and_gradient,
            self.theta,
            (self.inputs[states], self._mean_loss(states, misfit)),
            "L-BFGS-B",
            jac=True,
            options={"maxiter": iterations, "ftol": 1e-10, "gtol": 1e-7},
        ).x

    def _mean_loss(
        self, states: Ints, loss_of: Callable[[ChoiceHead | BoxHead, Ints], Loss]
    ) -> Loss:
        """The mean over `states` of their heads' losses."""
        parts = []
        for head, columns in zip(self.heads, self.columns, strict=True):
            if len(places := np.flatnonzero(np.isin(states, head.states))):
                parts.append((places, columns, loss_of(head, states[places])))

        def loss(outputs: Floats) -> tuple[float, Floats]:
            total, gradient = 0.0, np.zeros_like(outputs)
            for places, columns, part in parts:
                value, gradient[places, columns] = part(outputs[places, columns])
                total += value
            return total / len(states), gradient / len(states)

        return loss
