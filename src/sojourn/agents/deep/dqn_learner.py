"""DQN (Mnih et al., 2015), with the square of this error as its loss:

    Q(s_t, a_t) - (r_t + … + γ^(n-1) r_t+n-1 + γ^n Q_target(s_t+n, a*))

Departures that make it a stronger baseline: a* is the online network's best action (van Hasselt et
al., 2016), returns span n steps, several copies of the environment step together, and the optimiser
is Adam with a falling rate. `bonus` goes by the counts of `landmarks` as they stand when a step is replayed.
The paper's Huber loss would mute the rare large errors at an episode's
end, and let the values drift. Only a true end drops the last term; a time limit does not.
"""

import copy

import numpy as np
import torch
from torch import Tensor

from sojourn.agents.deep.learner import DeepLearner
from sojourn.agents.deep.replay import Replay, Transitions
from sojourn.agents.deep.settings import DQNSettings
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.networks.acting import FORBIDDEN, choose_actions
from sojourn.networks.heads import QNetwork, load_weights, weights_of
from sojourn.policies.network import QPolicy
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem

_BYTES_AT_ONCE = 4_000_000
_FINAL_EPSILON_ON_IMAGES = 0.01


class DQNLearner(DeepLearner):
    agent: DQNSettings

    def __init__(
        self,
        problem: Problem,
        agent: DQNSettings,
        seed: int,
        budget: Budget,
        inherited: Checkpoint | None = None,
    ) -> None:
        super().__init__(problem, agent, seed, budget, QNetwork)
        if self.batch.decoder.continuous:
            raise InputError(f"dqn needs finitely many actions, not {problem.spaces[1]}. Use ppo.")
        if inherited:
            self.inherit(inherited)
        self.replay = Replay(self.batch, agent.buffer_size, budget.steps, counted=bool(agent.bonus))
        self.target = copy.deepcopy(self.network).requires_grad_(False)
        self.target.trunk.background = self.network.trunk.background  # which is taken later
        self.copied_at: int | None = None

    @property
    def epsilon(self) -> float:
        if self.steps < self.agent.warmup:
            return 1.0
        decay_left = max(1 - self.elapsed / self.agent.exploration, 0)
        return self.agent.epsilon + (1 - self.agent.epsilon) * decay_left

    def begin(self) -> None:
        self.replay.begin(self.replay.copies)

    def _collect(self) -> None:
        agent, batch = self.agent, self.batch
        for _ in range(min(max(agent.train_every // batch.count, 1), self.steps_left)):
            action = batch.random_actions(self.rng)
            exploit = self.rng.random(batch.count) >= self.epsilon
            if exploit.any():
                values = self.outputs(self.tensor(batch.observations))
                action = np.where(exploit, choose_actions(values, None, batch.masks, None), action)
            step, reward, discount = self.take(action)
            self.replay.add(action, reward, discount, step, self.visit)
            if self.progress == 1:
                break

    def cycle(self) -> None:
        agent, batch = self.agent, self.batch
        with self.acting():
            self._collect()
        if self.steps < agent.warmup:
            return
        if self.copied_at is None or self.steps - self.copied_at >= agent.target_every:
            if not self.network.trunk.scales_are_final:
                self.network.trunk.observe(
                    self.tensor(self.replay.sample(256, 1, self.rng).observation)
                )
            self.target.load_state_dict(self.network.state_dict())
            self.copied_at = self.steps
        for _ in range(max(batch.count // agent.train_every, 1)):
            self._learn()

    def _learn(self) -> None:
        agent, rate = self.agent, self.learning_rate
        # Drawing and valuing many small batches as one costs far less than one by one.
        at_once = int(
            np.clip(_BYTES_AT_ONCE // (agent.batch_size * self.batch.observations[0].nbytes), 1, 16)
        )
        for done in range(0, agent.gradient_steps, at_once):
            count = agent.batch_size * min(at_once, agent.gradient_steps - done)
            drawn = self.replay.sample(count, agent.lookahead, self.rng, self.bonuses())
            columns = (
                self.tensor(drawn.observation),
                self.tensor(drawn.action[:, None]),
                self._targets(drawn),
            )
            self.network.train(agent.network is not None)
            for rows, action, target in zip(
                *(each.split(agent.batch_size) for each in columns), strict=True
            ):
                value = self.network(rows).gather(1, action)
                self.optimiser.descend(torch.nn.functional.mse_loss(value, target), rate)
            self.network.eval()
        self.optimiser.check()

    @torch.no_grad()
    def _targets(self, drawn: Transitions) -> Tensor:
        rows = self.tensor(drawn.next_observation)
        values = self.target(rows)
        preferences = self.network(rows) if self.agent.double else values
        if drawn.next_mask is not None:
            preferences = preferences.masked_fill(~self.tensor(drawn.next_mask), FORBIDDEN)
        best = values.gather(1, preferences.argmax(1, keepdim=True))
        return self.tensor(drawn.reward[:, None]) + self.tensor(drawn.discount[:, None]) * best

    def policy(self) -> Policy:
        # A little noise keeps a game from stalling, as Breakout does until the ball is served.
        epsilon = _FINAL_EPSILON_ON_IMAGES if self.network.trunk.kind == "image" else 0.0
        saved = self.stored_policy("q-network", self.network, epsilon=epsilon)
        return QPolicy(saved, self.agent.network)

    def summary(self) -> dict[str, object]:
        return super().summary() | {"epsilon": self.epsilon}

    def export(self) -> Checkpoint:
        own = {
            "target": weights_of(self.target),
            "copied_at": self.copied_at,
            "replay": self.replay.export(),
        }
        return super().export() | own

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        load_weights(self.target, saved["target"])
        self.copied_at = saved["copied_at"]
        self.replay.restore(saved["replay"])
