"""The deep update rules, against their definitions."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch

import sojourn
from sojourn.agents.deep.losses import Samples, option_critic_loss
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.networks.acting import NO_OPTION
from sojourn.networks.heads import OptionNetwork
from sojourn.training.plan import plan
from toys import Counter


def learner(env, agent, steps=1000):
    made = plan(pose(env, 0, discount_factor=0.9), agent, Budget(steps)).build(0)
    made.batch.reset(made.rng)
    made.begin()
    return made


def test_with_one_option_the_loss_is_ppos():
    torch.manual_seed(0)
    outputs, (old, advantage, target) = torch.randn(50, 1, 5), torch.randn(3, 50)
    action, first, nothing = torch.randint(3, (50,)), torch.zeros(50, dtype=int), torch.zeros(50)
    samples = Samples(first, action, old, advantage, target, first, nothing, nothing, None)
    agent = SimpleNamespace(clip=0.2, value_weight=0.5, entropy=0.01)
    policy = torch.distributions.Categorical(logits=outputs[:, 0, 2:])
    ratio = (policy.log_prob(action) - old).exp()
    clipped = torch.max(-advantage * ratio, -advantage * ratio.clamp(0.8, 1.2)).mean()
    ppo = (
        clipped + 0.25 * ((outputs[:, 0, 0] - target) ** 2).mean() - 0.01 * policy.entropy().mean()
    )
    assert option_critic_loss(
        OptionNetwork.split(outputs), None, samples, agent
    ).item() == pytest.approx(ppo.item(), rel=1e-6)


def test_one_option_trains_exactly_as_ppo_does():
    agents = sojourn.PPO(), sojourn.OptionCritic(options=1, deliberation_cost=0)
    ppo, one = (sojourn.train("CartPole-v1", agent, steps=1024, figures=False) for agent in agents)
    for name, weights in ppo.policy.export()["weights"].items():
        assert np.array_equal(weights, one.policy.export()["weights"][name])


def test_the_termination_gradient_is_at_the_next_state_for_the_option_that_arrived():
    made = learner(
        Counter, sojourn.OptionCritic(form="deep", envs=4, option_epsilon=1, deliberation_cost=0)
    )
    with torch.no_grad():
        made.network.head.weight.normal_(std=0.3)
    rollout = made.collect(12)
    values = made.network.in_rewards(rollout.outputs[..., 0])
    outputs = torch.tensor(rollout.outputs).flatten(0, 1).requires_grad_()
    option_critic_loss(
        made.network.split(outputs), None, made.samples(rollout), made.agent
    ).backward()
    gradient, expected = outputs.grad[..., 1].reshape(12, 4, 4).numpy(), np.zeros((12, 4, 4))
    for t, copy in np.ndindex(11, 4):
        if not rollout.over[t, copy]:
            option, there = rollout.option[t, copy], values[t + 1, copy]
            ending = 1 / (1 + np.exp(-rollout.outputs[t + 1, copy, option, 1]))
            expected[t + 1, copy, option] = ending * (1 - ending) * (there[option] - there.mean())
    assert (rollout.arriving[1:] != rollout.option[1:])[rollout.arriving[1:] != NO_OPTION].any()
    assert gradient / np.abs(gradient).max() == pytest.approx(
        expected / np.abs(expected).max(), abs=1e-5
    )


@pytest.mark.parametrize("terminates", [False, True])
def test_a_reset_is_no_transition(terminates):
    def env():
        return gym.wrappers.FlattenObservation(Counter(terminates))

    made = learner(env, sojourn.DQN(envs=3, buffer_size=60, lookahead=1, train_every=300))
    made.cycle()
    drawn = made.replay.sample(500, 2, made.rng)
    before, after = drawn.observation.argmax(1), drawn.next_observation.argmax(1)
    assert set(before) == {0, 1, 2, 3} and (after == np.minimum(before + 2, 4)).all()
    assert drawn.reward == pytest.approx(before + 0.9 * (before + 1) * (before < 3))
    assert drawn.discount == pytest.approx(0.9 ** (after - before) * ~((after == 4) & terminates))

    made = learner(env, sojourn.PPO(envs=1))
    rollout = made.collect(8)
    assert rollout.reward.ravel().tolist() == [0, 1, 2, 3] * 2
    if not terminates:
        assert rollout.next_outputs[3] == pytest.approx(made.outputs(torch.eye(5)[4:]), abs=1e-6)


def test_stacked_frames_are_stored_once_as_bytes_and_come_back_whole():
    made, seen = (
        learner(sojourn.load("ALE/Breakout-v5"), sojourn.DQN(envs=2, buffer_size=300)),
        set(),
    )
    for _ in range(250):
        before, action = made.batch.observations, made.batch.random_actions(made.rng)
        step, reward, discount = made.take(action)
        made.replay.add(action, reward, discount, step)
        after = [
            step.last[k][0] if k in step.last else made.batch.observations[k] for k in range(2)
        ]
        seen |= {hash(a.tobytes() + b.tobytes()) for a, b in zip(before, after, strict=True)}
    drawn = made.replay.sample(600, 1, made.rng)
    assert made.episodes and made.replay.columns["frame"].nbytes == 300 * 84 * 84
    assert all(
        hash(a.tobytes() + b.tobytes()) in seen
        for a, b in zip(drawn.observation, drawn.next_observation, strict=True)
    )
