"""Policy iteration with learnt potentials and an actor network (Tang et al., 2007).

Each iteration samples L steps of the uniformized chain for Algorithm 1, carrying g̃ and η̄ over from
the last policy, and then improves the network by Algorithm 2 or 3. For α > 0, with evaluation error
ε and improvement error δ in the maximum norm,

    limsup ‖η_α - η_α*‖ ≤ (δ + 2βε)/(1 - β) = ((μ + α)δ + 2με)/α

The paper's last form omits the 2. One departure: a share of the steps are short excursions from
random states. They teach g̃, but not η̄, about states that the present policy never reaches.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from sojourn.agents.actor.chain import Clock, Steps
from sojourn.agents.actor.improvement import ActorNetwork, ActorSettings, Lookahead
from sojourn.agents.actor.td import Estimates, Traces, learn_potentials
from sojourn.agents.learner import Learner, Metrics
from sojourn.core.arrays import Floats, Ints
from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.exact.solver import solve_posed
from sojourn.model.smdp import SMDP
from sojourn.policies.index import NO_ACTION, ModelIndex
from sojourn.policies.table import TablePolicy

_EXCURSION_LENGTH = 10
_MEMORY_STEPS = 50_000


class ActorLearner(Learner):
    def __init__(
        self, model: SMDP, criterion: Criterion, agent: ActorSettings, seed: int, budget: Budget
    ) -> None:
        self.model, self.criterion, self.agent = model, criterion, agent
        self.budget, self.path_length = Budget(budget.steps, agent.iterations), agent.path_length
        self.rng = np.random.default_rng([seed, 1])
        self.clock = Clock.of(self.model, self.criterion.rate)
        self.actor = ActorNetwork(self.model, self.clock, agent, self.rng)
        self.nonterminal = np.flatnonzero(~self.model.terminal)
        self.row_of = np.where(self.model.terminal, -1, np.cumsum(~self.model.terminal) - 1)
        self.estimates = Estimates(
            np.zeros(len(self.row_of)), np.zeros(len(self.row_of)), np.zeros(3)
        )
        self.steps = self.iteration = 0
        self.state, self.stopped = int(self.rng.choice(self.model.start)), False
        self.evaluated_theta = self.actor.theta  # the weights whose policy g̃ describes
        self.policy_model = self.actor.restricted()

    @property
    def progress(self) -> float:
        return 1.0 if self.stopped else self.budget.share_used(self.steps, self.iteration)

    @one_blas_thread()
    def advance(self, steps: int) -> Metrics:
        rows, last = [], self.steps + steps
        while self.progress < 1 and self.steps < last:
            self._iterate()
            gain = self.model.sign * self.estimates.gain
            rows.append((self.steps, self.iteration, gain, self._score()))
        names = "step", "iteration", "estimated_gain", "score"
        return dict(zip(names, zip(*rows, strict=True), strict=True))

    def _iterate(self) -> None:
        agent, estimates, before = self.agent, self.estimates, self._chain_of(self.policy_model)
        old_gain = estimates.gain
        old_potentials = estimates.potentials.copy()
        first_state = self.state
        if self.progress < 0.5:  # while the policy still changes, the step sizes must not die away
            estimates.visits[:] /= 1 + min(self.path_length / _MEMORY_STEPS, 1)
        visited = self._sample(before)

        self.evaluated_theta = self.actor.theta
        lookahead = Lookahead(self.actor, estimates.potentials, estimates.gain)
        if agent.update == "fit":
            # Fitting to convergence on a short path would forget the states that the path missed.
            self.actor.fit(visited, lookahead, int(np.clip(self.path_length // 10, 2, 300)))
        elif agent.update == "direct-all":
            self.actor.descend(visited, lookahead)
        else:
            first_state = first_state if first_state in visited else visited[0]
            self.actor.descend(np.array([first_state]), lookahead)
        self.policy_model, self.iteration = self.actor.restricted(), self.iteration + 1

        if agent.stop != "iterations":
            change: Any = {
                "gain": estimates.gain - old_gain,
                "potentials": estimates.potentials - old_potentials,
                "improvement": self._lookahead(self._chain_of(self.policy_model))
                - self._lookahead(before),
            }[agent.stop]
            self.stopped = bool(np.abs(change).max() < agent.tolerance)

    def _sample(self, chain: Steps) -> Ints:
        """Algorithm 1 for one path's worth of steps. Returns the states that it visited."""
        agent, visited = self.agent, np.zeros(len(self.row_of), bool)
        traces = Traces(
            self.clock.beta, agent.trace_decay, agent.trace == "replacing", agent.half_life
        )
        last = min(self.steps + self.path_length, self.budget.steps)

        def follow(starts: Ints, length: int, learn_gain: bool) -> int:
            state, taken = learn_potentials(
                chain,
                self.row_of,
                traces,
                self.estimates,
                starts,
                length,
                learn_gain,
                visited,
                self.rng,
            )
            self.steps += taken
            return state

        if len(self.nonterminal) < len(self.row_of):  # paths end, so each starts afresh
            while left := last - self.steps:
                length = min(left, 10 * len(self.nonterminal))
                follow(self.rng.choice(self.nonterminal, left // length), length, False)
            self.state = int(self.rng.choice(self.nonterminal))
            return np.flatnonzero(visited)
        excursions = int(agent.excursions * (last - self.steps)) // _EXCURSION_LENGTH
        length = last - self.steps - excursions * _EXCURSION_LENGTH
        self.state = follow(np.array([self.state]), length, True)
        follow(self.rng.choice(self.nonterminal, excursions), _EXCURSION_LENGTH, False)
        return np.flatnonzero(visited)

    def _chain_of(self, policy_model: SMDP) -> Steps:
        return self.clock.steps(policy_model.rows.embedded(self.clock.alpha), self.nonterminal)

    def _lookahead(self, steps: Steps) -> Floats:
        return self.clock.lookahead(
            steps, self.nonterminal, self.estimates.potentials, self.estimates.gain
        )

    def _score(self) -> float:
        try:
            return solve_posed(self.policy_model, self.criterion).score
        except InputError:  # an intermediate policy may never reach a terminal state
            return np.nan

    def policy(self) -> TablePolicy:
        if self.model.boxes:
            return TablePolicy.taking(
                ModelIndex(replace(self.policy_model, boxes=self.model.boxes)), self.row_of
            )
        codes = np.full(len(self.row_of), NO_ACTION)
        codes[self.nonterminal] = self.policy_model.row_action
        rows = np.full(len(self.row_of), NO_ACTION)
        rows[self.nonterminal] = np.flatnonzero(
            self.model.row_action == codes[self.model.row_state]
        )
        return TablePolicy.taking(ModelIndex(self.model), rows)

    def summary(self) -> dict[str, object]:
        stopped_by = self.agent.stop if self.stopped else "iterations"
        return {"iterations": self.iteration, "stopped_by": stopped_by} | self._error_bound()

    def _error_bound(self) -> dict[str, float]:
        """The paper's bound on η_α, with the ε and δ of the last iteration."""
        alpha, mu = self.clock.alpha, self.clock.mu
        if not alpha:
            return {}
        potentials, gain = self.estimates.potentials, self.estimates.gain
        improved = self._lookahead(self._chain_of(self.policy_model))
        delta = max((improved - Lookahead(self.actor, potentials, gain).least()).max(), 0.0)
        values = solve_posed(
            self.actor.restricted(self.evaluated_theta), self.criterion
        ).values.to_numpy()
        # The exact g̃ is (μ + α)V less a constant, which has no effect on the improvement.
        epsilon = np.ptp(potentials - (mu + alpha) * self.model.sign * values) / 2
        bound = ((mu + alpha) * delta + 2 * mu * epsilon) / alpha
        return {"evaluation_error": epsilon, "improvement_error": delta, "error_bound": bound}

    def export(self) -> Checkpoint:
        return {
            "theta": self.actor.theta,
            "evaluated": self.evaluated_theta,
            "estimates": self.estimates._asdict(),
            "place": [self.steps, self.iteration, self.state, self.stopped],
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, saved: Checkpoint) -> None:
        self.actor.theta, self.evaluated_theta = saved["theta"], saved["evaluated"]
        self.estimates, self.policy_model = Estimates(**saved["estimates"]), self.actor.restricted()
        self.steps, self.iteration, self.state, self.stopped = saved["place"]
        self.rng.bit_generator.state = saved["rng"]
