"""Actor-Critic on a model, the next step that Tang et al. (2007) propose: a network w for the potentials
beside the actor. Its TD error is theirs, for every criterion, but as an expectation over successors:

    δ(s,a) = r(s,a) - g h(s,a) + Σ_j Q(s,a,j) w(j) - w(s)        g = Σ (r + Q w - w) / Σ h on the paths
    w(s_t) is fitted to w(s_t) + δ_t + λφ δ_t+1 + (λφ)² δ_t+2 + …

so that the noise vanishes as w converges. The actor is fitted too, as in their Algorithm 3. Finite
actions are fitted to the softmax of δ(s,·). A point of a box is moved along the slope of δ, which is
measured between two mirrored random points. The walk stays on the embedded chain, not the uniformized
one, and a random action cuts the trace.
"""

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from sojourn.agents.deep.learner import DeepLearner
from sojourn.agents.deep.returns import advantages
from sojourn.agents.deep.settings import ActorCriticSettings
from sojourn.core.arrays import Floats, group_sums
from sojourn.core.budget import Budget
from sojourn.core.storage import Checkpoint, as_literal, from_literal
from sojourn.model.sampling import draw_outcomes
from sojourn.networks.acting import FORBIDDEN, choose_actions
from sojourn.networks.heads import ActorAndCritic
from sojourn.policies.network import ActorPolicy
from sojourn.problems.problem import Problem

_SHARPNESS = 10.0


class Rollout(NamedTuple):
    """Indexed by step and walker. A walker is one of the trajectories that run side by side."""

    features: np.ndarray
    value: np.ndarray
    output: np.ndarray
    """The actor's action probabilities, or its point in the box."""
    earned: np.ndarray
    """δ + g h, by action or point."""
    time: np.ndarray
    allowed: np.ndarray
    noise: np.ndarray
    discount: np.ndarray
    """The discount of the step taken; 0 where the trace is cut."""


class ActorCriticLearner(DeepLearner):
    agent: ActorCriticSettings

    def __init__(
        self, problem: Problem, agent: ActorCriticSettings, seed: int, budget: Budget
    ) -> None:
        super().__init__(problem, agent, seed, budget, ActorAndCritic)
        self.model = problem.lookahead()
        self.continuous, self.gain = self.batch.decoder.continuous, 0.0
        self.states: list[Hashable] = []

    def begin(self) -> None:
        self.states = self.states or [self._start() for _ in range(self.batch.count)]

    def _start(self) -> Hashable:
        return self.model.starts[self.rng.integers(len(self.model.starts))]

    @property
    def exploration(self) -> float:
        return self.agent.exploration * max(1 - self.elapsed, 0.1)

    def cycle(self) -> None:
        rate, spread, network = self.learning_rate, self.exploration, self.network
        steps: list[Rollout] = []
        while len(steps) < self.agent.rollout and self.progress < 1:
            steps.append(self._step(spread))
        rollout = Rollout._make(map(np.array, zip(*steps, strict=True)))
        probabilities = 0.5 if self.continuous else rollout.output
        earned = (probabilities * rollout.earned).sum(axis=2)
        time = (probabilities * rollout.time).sum(axis=2)
        if not self.problem.episodic:
            self.gain = earned.sum() / (time.sum() or 1)
        errors, cut = earned - self.gain * time, rollout.discount == 0
        values = rollout.value + advantages(errors, rollout.discount, cut, self.agent.trace_decay)
        errors_by_action = rollout.earned - self.gain * rollout.time
        actor_targets = self._actor_targets(rollout, errors_by_action, spread)

        rows, actor_target, allowed = (
            self.tensor(each.reshape(values.size, -1))
            for each in (rollout.features, actor_targets, rollout.allowed)
        )
        # Scale the inputs on the first rollout only: later changes would undo what has been learnt.
        if self.steps == values.size:
            network.observe(rows)
        network.follow(values)
        target = self.tensor((values.reshape(-1) / network.unit).astype(np.float32))
        network.train()
        for _ in range(self.agent.epochs):
            order = self.tensor(self.rng.permutation(len(rows)))
            for chosen in order.tensor_split(max(len(rows) // self.agent.batch_size, 1)):
                loss = self._loss(*(each[chosen] for each in (rows, target, actor_target, allowed)))
                self.optimiser.descend(loss, rate)
        network.eval()
        self.optimiser.check()

    def _actor_targets(self, rollout: Rollout, errors: Floats, spread: float) -> np.ndarray:
        if self.continuous:
            slope = (errors[..., :1] - errors[..., 1:]) * rollout.noise
            step = spread * np.clip(slope / (np.abs(slope).mean() or 1), -5, 5)
            moved = np.clip(rollout.output + step, -1 - spread / 2, 1 + spread / 2)
            return moved.astype(np.float32)
        regret = np.where(rollout.allowed, errors, -np.inf).max(axis=2, keepdims=True) - errors
        positive_regrets = regret[rollout.allowed & (regret > 0)]
        temperature = 1.0
        if len(positive_regrets):
            temperature = np.median(positive_regrets) / _SHARPNESS * spread / self.agent.exploration
        logits = np.where(rollout.allowed, -regret / temperature, -np.inf)
        return softmax(logits, axis=2).astype(np.float32)

    def _loss(self, rows: Tensor, target: Tensor, actor_target: Tensor, allowed: Tensor) -> Tensor:
        critic = nn.functional.mse_loss(self.network.potentials(rows), target)
        output = self.network.actor(rows)
        if self.continuous:
            return critic + nn.functional.mse_loss(output, actor_target)
        logits = output.masked_fill(~allowed, FORBIDDEN)
        return critic + nn.functional.cross_entropy(logits, actor_target)

    def _step(self, spread: float) -> Rollout:
        rng, count, features = self.rng, self.batch.count, self.model.features(self.states)
        with torch.inference_mode():
            output = self.network.actor(self.tensor(features)).cpu().numpy()
        noise = rng.choice([-1.0, 1.0], output.shape)
        points = None
        if self.continuous:  # two mirrored points, scaled from [-1, 1] to the unit box
            points = (1 + output[:, None] + spread * np.stack([noise, -noise], 1)) / 2
        ahead = self.model.look(self.states, points)
        with torch.inference_mode():
            values = self.network.potentials(self.tensor(np.vstack([features, ahead.features])))
        value, next_values = np.split(
            self.network.unit * values.cpu().numpy().astype(float), [count]
        )

        rows, place = ahead.rows.embedded(self.problem.criterion.rate), (ahead.walker, ahead.code)
        row_at = np.full((count, 2 if self.continuous else output.shape[1]), -1)
        row_at[place] = np.arange(len(ahead.rows))
        allowed = row_at >= 0
        future = group_sums(rows.weight * (next_values * ~ahead.ends)[rows.target], rows.first)
        earned = (future - rows.cost - value[ahead.walker])[row_at]

        choice, explores = np.zeros(count, int), np.zeros(count, bool)
        if not self.continuous:
            explores = rng.random(count) < spread
            choice = choose_actions(output * ~explores[:, None], None, allowed, rng)
            output = softmax(np.where(allowed, output, FORBIDDEN), axis=1)
        chosen = row_at[np.arange(count), choice]
        outcome = draw_outcomes(ahead.rows.probability, ahead.rows.first, chosen, rng.random(count))
        ended = ahead.ends[rows.target[outcome]]
        self.states = [
            self._start() if end else ahead.states[j]
            for j, end in zip(rows.target[outcome], ended, strict=True)
        ]
        plain = ahead.rows.embedded(0.0) if self.problem.criterion.rate else rows
        self.count_step(-plain.cost[chosen], plain.time[chosen], np.flatnonzero(ended).tolist())
        discount = rows.weight[outcome] / ahead.rows.probability[outcome] * ~(ended | explores)
        return Rollout(features, value, output, earned, rows.time[row_at], allowed, noise, discount)

    def policy(self) -> ActorPolicy:
        saved = self.stored_policy("actor-network", self.network.actor, epsilon=0.0)
        return ActorPolicy(saved, self.agent.network)

    def export(self) -> Checkpoint:
        return super().export() | {"states": list(map(as_literal, self.states))}

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.states = list(
            map(partial(from_literal, otherwise=self.model.starts[0]), saved["states"])
        )
