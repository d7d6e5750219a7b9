"""Actor-Critic on a model, the next step that Tang et al. (2007) propose: a network w for the potentials
beside the actor. Its TD error is theirs, for every criterion, but as an expectation over successors:

    δ(s,a) = r(s,a) - g h(s,a) + Σ_j Q(s,a,j) w(j) - w(s)        g = Σ (r + Q w - w) / Σ h on the paths
    w(s_t) is fitted to w(s_t) + δ_t + λφ δ_t+1 + (λφ)² δ_t+2 + …

so that the noise vanishes as w converges. What is left of it changes slowly along a path, so the target's
change from one step to the next is far surer than its level, and the fit gives that more weight. The actor
is fitted too, as in their Algorithm 3, to a target that `improvers` gives. The walk stays on the embedded
chain, not the uniformized one.

Three things keep it steady where queues are long. Errors count for less in costly states, whose potentials
are large. Walkers go back to the start in the first half of a run, so that none stays where an early policy
left it. And the potentials fade, as under a slight discount, so that they stay finite under a policy that
is not yet stable.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sojourn.agents.deep.appraisal import Appraisal, appraised
from sojourn.agents.deep.improvers import Improver, OptionImprover, PointImprover
from sojourn.agents.deep.network_learner import NetworkLearner
from sojourn.agents.deep.returns import advantages
from sojourn.agents.deep.settings import ActorCriticSettings
from sojourn.core.arrays import Bools, Floats
from sojourn.core.budget import Budget
from sojourn.core.storage import Checkpoint, as_literal, from_literal
from sojourn.networks.heads import weights_of
from sojourn.networks.potentials import ActorAndCritic
from sojourn.policies.actor import ActorPolicy, actor_decoder
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.spaces.description import describe
from sojourn.spaces.encoding import Encoder

_MOST_FITTED, _MOST_OPTIONS_FITTED = 16_384, 1_000_000
"""States in each round. Neighbours on a path are so alike that more would add little."""
_FADING_STEPS = 4000
_ROUNDS_AT_A_STEP_OF_1, _FIRST_STEP_SIZES = 120, (0.4, 6.0)
_ROUNDS_WITH_THE_RULE, _SHARE_WITH_THE_RULE = 20, 0.1
_MOST_TO_SCORE = 30_000_000
_ROUNDS_TO_THE_FIRST_RESTART, _HORIZONS_TO_A_RESTART = 5, 5

Act = Callable[[np.ndarray], np.ndarray]


class Paths(NamedTuple):
    """By walker, and within that by step."""

    states: np.ndarray
    actions: np.ndarray
    ended: Bools


class ActorCriticLearner(NetworkLearner):
    agent: ActorCriticSettings
    network: ActorAndCritic

    def __init__(
        self, problem: Problem, agent: ActorCriticSettings, seed: int, budget: Budget
    ) -> None:
        self.model, self.seed = problem.lookahead(), seed
        observations, actions = problem.spaces
        build = partial(ActorAndCritic, unbounded=bool(agent.unbounded))
        coders = Encoder(describe(observations)), actor_decoder(actions)
        super().__init__(problem, agent, seed, budget, build, *coders)
        self.improver: Improver = (
            PointImprover()
            if self.decoder.continuous
            else OptionImprover(self.model, self._step_size)
        )
        self.states = self._starts(agent.envs)
        self.of_the_rule: Checkpoint = {}

    def _starts(self, count: int) -> np.ndarray:
        return self.model.starts[self.rng.integers(len(self.model.starts), size=count)]

    @property
    def exploration(self) -> float:
        least = 0.1 if self.decoder.continuous else 0.0
        return self.agent.exploration * max(1 - self.elapsed, least)

    def _step_size(self) -> float:
        """Bolder in a run of few rounds. It grows as the learning rate falls, to settle close calls."""
        rounds = self.budget.steps / (self.agent.envs * self.agent.rollout)
        first = np.clip((_ROUNDS_AT_A_STEP_OF_1 / rounds) ** 2, *_FIRST_STEP_SIZES)
        return float(first / max(1 - self.elapsed, 0.1))

    def cycle(self) -> None:
        if self.agent.start_rule and not self.steps:
            self._start_from(self.agent.start_rule())
            return
        spread = self.exploration

        def act(states: np.ndarray) -> np.ndarray:
            return self.improver.act(self._outputs(states), states, spread, self.rng)

        self._learn_from(self._walk(act), spread)

    def _start_from(self, rule: Policy) -> None:
        """All in one cycle, so that a run which has a checkpoint needs the rule no more."""
        model = self.problem.own_model
        assert model is not None
        act, last = rule.on_walkers(model, self.model), _SHARE_WITH_THE_RULE * self.budget.steps
        for _ in range(_ROUNDS_WITH_THE_RULE):
            if self.steps < last and self.progress < 1:
                self._learn_from(self._walk(act), None)
        score = self.problem.score(rule, self.seed, min(self.budget.steps, _MOST_TO_SCORE))
        self.of_the_rule = {"start_score": score.value}
        if score.estimate:
            self.of_the_rule["start_interval"] = score.estimate.interval

    def _outputs(self, states: np.ndarray) -> np.ndarray:
        return self.outputs(self.tensor(self.model.features(states)), self.network.actor)

    def _walk(self, act: Act) -> Paths:
        steps = []
        for _ in range(min(self.agent.rollout, self.steps_left)):
            actions = act(self.states)
            reached, ended = self.model.step(self.states, actions, self.rng)
            if ended.any():
                reached[ended] = self._starts(int(ended.sum()))
            steps.append((self.states, actions, ended))
            self.states = reached
        by_walker = (np.stack(column, axis=1) for column in zip(*steps, strict=True))
        return Paths._make(each.reshape(-1, *each.shape[2:]) for each in by_walker)

    def _appraise(self, states: np.ndarray, actions: np.ndarray) -> Appraisal:
        rate = self.problem.criterion.rate
        return appraised(self.model, self.network.values, rate, states, actions)

    def _by_step(self, column: np.ndarray) -> np.ndarray:
        return column.reshape(self.agent.envs, -1).T

    def _learn_from(self, paths: Paths, spread: float | None) -> None:
        """Without a `spread`, the actor learns to take the actions that were taken."""
        problem, rate, is_first = self.problem, self.learning_rate, not self.steps
        appraisal = self._appraise(paths.states, paths.actions)
        gain = 0.0 if problem.episodic else appraisal.earned.sum() / (appraisal.time.sum() or 1)
        errors = appraisal.errors(gain)
        count = min(len(errors), _MOST_FITTED, max(_MOST_OPTIONS_FITTED // self.decoder.size, 256))
        fitted = np.sort(self.rng.choice(len(errors), count, replace=False))
        states, actions = paths.states[fitted], paths.actions[fitted]
        if spread is None:
            for_the_actor = self.improver.imitation(states, actions)
        else:
            output = self._outputs(states)
            for_the_actor, luck = self.improver.lesson(
                output, states, actions, spread, self._appraise, gain
            )
            errors[fitted] -= luck
        values = self._returns(errors, appraisal, paths.ended)
        is_last = paths.ended[fitted] | ((fitted + 1) % (len(errors) // self.agent.envs) == 0)
        pairs = np.column_stack([fitted, fitted + ~is_last])
        values, features = values[pairs], self.model.features(paths.states[pairs.ravel()])
        if is_first:  # later, this would undo what has been learnt
            self.network.observe(self.tensor(features))
        self.network.widen(self.tensor(features))
        self.network.follow(values)
        weights = _weights(appraisal.value[fitted])
        features = features.reshape(count, 2, -1)
        self._fit(rate, features, values / self.network.unit, weights, for_the_actor)
        self._count(appraisal, paths.ended)
        if problem.episodic:
            self._cut_long_episodes()
        else:
            self._restart_some(self._by_step(appraisal.duration).sum(axis=0))

    def _returns(self, errors: Floats, appraisal: Appraisal, ended: Bools) -> Floats:
        time, value, rate = appraisal.time, appraisal.value, self.problem.criterion.rate
        if not self.problem.episodic and time.any():
            fading = max(1 / (_FADING_STEPS * time.mean()) - rate, 0)
            errors = errors - fading * time * value
            errors -= time * errors.sum() / time.sum()
        errors, discounts, ended = map(self._by_step, (errors, 1 - rate * time, ended))
        return value + advantages(errors, discounts, ended, self.agent.trace_decay).T.ravel()

    def _fit(self, rate: float, *columns: np.ndarray) -> None:
        network, count = self.network.train(), len(columns[0])
        misfit = partial(_misfit, self.agent.change_weight)
        tensors = [self.tensor(column.astype(np.float32)) for column in columns]
        for _ in range(self.agent.epochs):
            order = self.tensor(self.rng.permutation(count))
            batches = max(count // self.agent.batch_size, 1)
            shuffled = (each[order].tensor_split(batches) for each in tensors)
            for rows, values, weights, for_the_actor in zip(*shuffled, strict=True):
                errors = network.potentials(rows.flatten(0, 1)) - values.flatten()
                critic = misfit(weights, errors[:, None]).square().mean()
                actor = self.improver.loss(network.actor(rows[:, 0]), for_the_actor)
                self.optimiser.descend(critic + actor, rate)
        network.eval()
        self.optimiser.check()
        if self.agent.unbounded:
            rows, values, weights, _ = tensors
            network.solve_outputs(rows.flatten(0, 1), values.flatten(), partial(misfit, weights))

    def _count(self, appraisal: Appraisal, ended: Bools) -> None:
        columns = map(self._by_step, (appraisal.plain_reward, appraisal.duration, ended))
        for reward, duration, is_over in zip(*columns, strict=True):
            if self.progress < 1:
                self.count_step(reward, duration, np.flatnonzero(is_over).tolist())

    def _cut_long_episodes(self) -> None:
        """Or all could end up where there is no way out. Their limits differ, so some see the late ends."""
        limits = self.agent.rollout << (1 + np.arange(self.agent.envs) % 8)
        cut = np.flatnonzero(self.running[1] >= limits)
        self.states[cut] = self._starts(len(cut))
        self.end_episodes(cut.tolist())

    def _restart_some(self, time_walked: Floats) -> None:
        """Under a discount α, also after a few times 1 / α, since only what follows the start counts."""
        rounds = self.steps / (self.agent.envs * self.agent.rollout)
        chance = max(1 - 2 * self.elapsed, 0) / (rounds + _ROUNDS_TO_THE_FIRST_RESTART)
        discounted = -np.expm1(-self.problem.criterion.rate * time_walked / _HORIZONS_TO_A_RESTART)
        restarts = self.rng.random(len(self.states)) < chance + discounted
        self.states[restarts] = self._starts(int(restarts.sum()))

    def policy(self) -> ActorPolicy:
        saved = self.stored_policy("actor-network", self.network.actor, epsilon=0.0)
        critic = weights_of(self.network).items()
        saved["critic"] = {
            name: each.copy() for name, each in critic if not name.startswith("actor.")
        }
        return ActorPolicy(saved | {"unbounded": bool(self.agent.unbounded)}, self.agent.network)

    def summary(self) -> dict[str, object]:
        return super().summary() | self.of_the_rule

    def export(self) -> Checkpoint:
        states = list(map(as_literal, self.model.saved(self.states)))
        return super().export() | {"states": states, "of_the_rule": self.of_the_rule}

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        (start,) = self.model.saved(self.model.starts[:1])
        if states := [from_literal(each, otherwise=start) for each in saved["states"]]:
            self.states = self.model.restored(states)
        self.of_the_rule = saved.get("of_the_rule", {})


def _misfit(change_weight: float, weights: Tensor, errors: Tensor) -> Tensor:
    """From rows for each fitted state and then the next on its path: its error, and the change in that."""
    here, after, scale = errors[::2], errors[1::2], weights.sqrt()[:, None]
    return torch.cat([scale * here, change_weight**0.5 * scale * (after - here)])


def _weights(values: Floats) -> Floats:
    excess = values.max() - values
    weights = 1 / (1 + excess / (np.median(excess) or 1))
    return weights / weights.mean()
