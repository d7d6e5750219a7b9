"""Deep Option-Critic, and PPO as its case of one option. `returns` and `losses` have the equations.

Departures from Liu et al. (2021), whose Algorithm 1 updates after every step: by default, rollouts of
many copies of the environment are learnt from for several epochs, with PPO's clipped loss and
standardised advantages. `update="one-step"` restores the paper's rule. The critic learns Q_Ω
directly, and the sampled return stands for Q_U. A deliberation cost that is given is charged as in
Harb et al. (2018). The automatic one is only a margin in the termination gradient, as in Bacon et al. (2017).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from sojourn.agents.deep import returns
from sojourn.agents.deep.learner import DeepLearner
from sojourn.agents.deep.losses import Samples, likelihood, option_critic_loss
from sojourn.agents.deep.settings import (
    OnPolicySettings,
    OptionSettings,
)
from sojourn.core.arrays import Bools
from sojourn.core.budget import Budget
from sojourn.core.storage import Checkpoint
from sojourn.networks.acting import NO_OPTION, choose_actions, choose_options
from sojourn.networks.hardware import require_memory
from sojourn.networks.heads import Heads, OptionNetwork
from sojourn.policies.network import OptionNetworkPolicy
from sojourn.policies.policy import Policy
from sojourn.policies.termination import advantage_by, chance_by
from sojourn.problems.problem import Problem

_RECENT_STEPS = 100_000
_DELIBERATION_SHARE = 0.05
_SOFTNESS = 0.4
_GAIN_MEMORY = 0.9


class Rollout(NamedTuple):
    """By step and copy."""

    outputs: np.ndarray
    arriving: np.ndarray
    option: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    discount: np.ndarray
    time: np.ndarray
    over: np.ndarray
    fresh: np.ndarray
    mask: np.ndarray | None
    next_outputs: np.ndarray


class DeepOptionCritic(DeepLearner):
    agent: OnPolicySettings

    def __init__(
        self,
        problem: Problem,
        agent: OnPolicySettings,
        seed: int,
        budget: Budget,
        options: OptionSettings | None = None,
        inherited: Checkpoint | None = None,
    ) -> None:
        """Without `options` it is PPO. `inherited` is another run's policy, to start from."""
        self.reports_options, self.options = options is not None, options or OptionSettings()
        self.count, self.epsilon = self.options.options, self.options.option_epsilon
        super().__init__(problem, agent, seed, budget, partial(OptionNetwork, options=self.count))
        if inherited:
            self.inherit(inherited)
        encoder = self.batch.encoder
        shape = min(agent.rollout, self.steps_left), agent.envs, encoder.width
        require_memory(
            int(np.prod(shape)) * encoder.dtype.itemsize, "A rollout", "Lower rollout or envs."
        )
        self.observations = torch.empty(
            shape, dtype=getattr(torch, encoder.dtype.name), device=self.device
        )
        self.earned = np.zeros(2)
        self.begin()
        # Fading counts of each option's steps, then of starts.
        self.recent = np.zeros(self.count + 1)

    @property
    def deliberation(self) -> float:
        """ξ. One that is small beside the noise in the values would end every option at once."""
        cost = self.options.deliberation_cost if self.count > 1 else 0.0
        return _DELIBERATION_SHARE * self.network.unit if cost == "auto" else cost

    @property
    def _charge(self) -> float:
        """What a switch takes from the return. A cost that nobody asked for would reward an early end."""
        return 0.0 if self.options.deliberation_cost == "auto" else self.deliberation

    def _endings(self, heads: Heads) -> np.ndarray:
        """β, by sample and option."""
        learnt = expit(heads.terminations)
        if self.options.rule is None:
            return learnt
        return chance_by(self.options.rule, learnt, self.network.in_rewards(heads.values))

    def begin(self) -> None:
        self.option = np.full(self.batch.count, NO_OPTION)

    def cycle(self) -> None:
        rate = self.learning_rate
        with self.acting():
            rollout = self.collect(min(self.agent.rollout, self.steps_left))
        self.learn_from(rollout, rate)

    def learn_from(self, rollout: Rollout, rate: float) -> None:
        rows = self.observations[: len(rollout.reward)].flatten(0, 1)
        samples = self.samples(rollout)
        self.network.train()
        orders = self.tensor(
            np.array([self.rng.permutation(len(rows)) for _ in range(self.agent.epochs)])
        )
        for order in orders:
            for chosen in order.tensor_split(max(len(rows) // self.agent.batch_size, 1)):
                part = Samples._make(
                    each if each is None else each.index_select(0, chosen) for each in samples
                )
                heads = self.network.split(self.network(rows.index_select(0, chosen)))
                self.optimiser.descend(
                    option_critic_loss(heads, self.network.log_spread, part, self.agent), rate
                )
        self.optimiser.check()
        self.network.eval().trunk.observe(rows)

        self.recent *= np.exp(-len(rows) / min(_RECENT_STEPS, self.steps / 5))
        self.recent += [
            *np.bincount(rollout.option.ravel(), minlength=self.count),
            rollout.fresh.sum(),
        ]

    def collect(self, length: int) -> Rollout:
        batch, copies, spreads = self.batch, np.arange(self.batch.count), self.network.spreads()
        steps, cut = [], dict[tuple[int, int], np.ndarray]()
        for t in range(length):
            self.observations[t].copy_(torch.from_numpy(batch.observations), non_blocking=True)
            outputs, arriving, mask = self.outputs(self.observations[t]), self.option, batch.masks
            heads = self.network.split(outputs)
            endings = self._endings(heads) if self.count > 1 else None
            option, fresh = choose_options(heads.values, endings, arriving, self.epsilon, self.rng)
            spread = None if spreads is None else spreads[option]
            choose = partial(choose_actions, heads.policies[copies, option], spread, mask)
            self.running[3] += fresh
            action = self.steer(choose(self.rng), partial(choose, None))
            step, reward, discount = self.take(action)
            if self.visit and (bonuses := self.bonuses()) is not None:
                reward = reward + bonuses[self.visit.landmark]
            self.option = np.where(step.over, NO_OPTION, option)
            cut |= {(t, k): row for k, (row, _) in step.last.items() if not step.terminated[k]}
            steps.append(
                (
                    outputs,
                    arriving,
                    option,
                    action,
                    reward,
                    discount,
                    step.time,
                    step.over,
                    fresh,
                    mask,
                )
            )
            if self.progress == 1:
                break

        *columns, masks = zip(*steps, strict=True)
        arrays = list(map(np.array, columns))
        ahead = self.outputs(self.tensor(np.vstack([batch.observations, *cut.values()])))
        next_outputs = np.concatenate([arrays[0][1:], ahead[None, : batch.count]])
        for place, outputs in zip(cut, ahead[batch.count :], strict=True):
            next_outputs[place] = outputs
        return Rollout._make(
            [*arrays, None if batch.masks is None else np.array(masks), next_outputs]
        )

    def steer(self, actions: np.ndarray, likeliest: Callable[[], np.ndarray]) -> np.ndarray:
        """The actions to take, given those that the network drew, and a way to get its likeliest."""
        return actions

    def samples(self, rollout: Rollout, ignored: Bools | None = None) -> Samples:
        """Steps that are `ignored` were another policy's, and teach nothing."""
        network = self.network
        here, ahead = network.split(rollout.outputs), network.split(rollout.next_outputs)
        values = network.in_rewards(here.values)
        arrival = returns.value_on_arrival(
            network.in_rewards(ahead.values),
            self._endings(ahead),
            rollout.option,
            self.epsilon,
            self._charge,
        )
        taken = returns.of_option(values, rollout.option)
        errors = rollout.reward + rollout.discount * arrival - taken
        if not self.problem.episodic:
            self.earned = _GAIN_MEMORY * self.earned + [errors.sum(), rollout.time.sum()]
            errors -= self.gain * rollout.time
        learnt = np.ones(errors.shape, bool) if ignored is None else ~ignored
        advantage = returns.advantages(
            errors * learnt, rollout.discount, rollout.over | ~learnt, self.agent.trace_decay
        )
        target = taken + advantage
        arrived = rollout.arriving != NO_OPTION
        worths = advantage_by(
            self.options.rule,
            returns.worth_of_staying(values, self.epsilon, self.deliberation),
            values,
        )
        staying = returns.of_option(worths, rollout.arriving) * arrived

        network.follow(target)
        scale = network.unit
        if self.options.update == "clipped" and learnt.sum() > 1:
            own = advantage if ignored is None else advantage[learnt]
            advantage, scale = (advantage - own.mean()) * learnt, own.std() + 1e-8

        def flat(array: np.ndarray) -> Tensor:
            kind = np.float32 if array.dtype.kind == "f" else array.dtype
            return self.tensor(array.reshape(-1, *array.shape[2:]).astype(kind))

        option, action = flat(rollout.option), flat(rollout.action)
        mask = None if rollout.mask is None else flat(rollout.mask)
        with torch.no_grad():
            before, _ = likelihood(
                network.split(flat(rollout.outputs)), network.log_spread, option, action, mask
            )
        return Samples(
            option,
            action,
            before,
            flat(advantage / scale),
            flat((target - network.centre) / network.unit),
            flat(rollout.arriving * arrived),
            flat(staying / scale),
            flat(_SOFTNESS * self.deliberation / scale * arrived),
            mask,
        )

    @property
    def gain(self) -> float:
        """g, as the ratio of fading sums. Under a discount it only centres the values."""
        return self.earned[0] / (self.earned[1] or 1)

    def policy(self) -> Policy:
        saved = self.stored_policy(
            "option-network",
            self.network,
            own_termination=self.options.rule is not None,
            options=self.count,
            greedy=self.agent.greedy,
            option_epsilon=self.epsilon,
            centring=self.gain / rate if (rate := self.problem.criterion.rate) else 0.0,
        )
        return OptionNetworkPolicy(saved, self.agent.network, self.options.rule)

    def summary(self) -> dict[str, object]:
        if not self.reports_options:
            return super().summary()
        usage, starts = self.recent[:-1], self.recent[-1]
        return super().summary() | {
            "options": self.count,
            "option_usage": (usage / (usage.sum() or 1)).tolist(),
            "option_length": min(usage.sum() / max(starts, 1e-9), self.steps / self.batch.count),
        }

    def export(self) -> Checkpoint:
        return super().export() | {
            "recent": self.recent,
            "earned": self.earned,
            "option": self.option,
        }

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.recent = saved["recent"].copy()
        self.earned = saved["earned"]
        self.option = saved["option"]
