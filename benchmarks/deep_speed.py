"""Steps per second beside Stable-Baselines3: `python benchmarks/deep_speed.py [cartpole] [dqn] [atari]`.

The peer trains a copy of our layers, in the same memory layout, with the same rollout, epochs, batch,
threads, arithmetic and fused Adam. Each library steps the environments in its own way: on Atari we use
ale-py's vector environment, and the peer whichever of its two is faster. Start-up is left out.
"""

import copy
import sys
from contextlib import ExitStack, closing
from functools import partial

import ale_py
import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack
from torch import nn

import sojourn
from rounds import ROUNDS, in_turn, span
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan

gym.register_envs(ale_py)
CARTPOLE = "CartPole-v1"
ADAM = {"fused": True, "eps": 1e-5}


class SameLayers(BaseFeaturesExtractor):
    """Our trunk's layers. The peer scales an image itself, and a vector not at all."""

    def __init__(self, observation_space, trunk):
        super().__init__(observation_space, trunk.width)
        self.convolutions = copy.deepcopy(getattr(trunk, "convolutions", None))
        self.dense, self.background = copy.deepcopy(trunk.dense), trunk.background

    def forward(self, observations):
        if self.convolutions is None:
            return self.dense(observations)
        images = observations.contiguous(memory_format=torch.channels_last)
        images.sub_(self.background.permute(2, 0, 1), alpha=1 / 255)
        return self.dense(self.convolutions(images).permute(0, 2, 3, 1).flatten(1))


class ValueHead(nn.Linear):
    """Our PPO is Option-Critic with one option, so it has an idle output for the termination."""

    def __init__(self, width):
        super().__init__(width, 2)

    def forward(self, features):
        return super().forward(features)[:, :1]


class SameHeads(ActorCriticPolicy):
    def _build(self, lr_schedule):
        super()._build(lr_schedule)
        self.value_net = ValueHead(self.features_dim)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), **ADAM)


def same_network(learner):
    return {
        "features_extractor_class": SameLayers,
        "features_extractor_kwargs": {"trunk": learner.network.trunk},
        "net_arch": [],
        "optimizer_kwargs": ADAM,
    }


def weights(network):
    return sum(each.numel() for each in network.parameters())


def ours(name, agent, steps):
    return plan(pose(sojourn.load(name), 0), agent, Budget((1 + ROUNDS) * steps)).build(0)


def their_ppo(env, learner):
    agent = learner.agent
    return sb3.PPO(
        SameHeads,
        env,
        n_steps=agent.rollout,
        batch_size=agent.batch_size,
        n_epochs=agent.epochs,
        learning_rate=agent.learning_rate,
        gae_lambda=agent.trace_decay,
        clip_range=agent.clip,
        ent_coef=agent.entropy,
        max_grad_norm=agent.max_gradient,
        policy_kwargs=same_network(learner) | {"ortho_init": False},
        device=learner.device,
    )


def their_dqn(env, learner):
    agent = learner.agent
    return sb3.DQN(
        "MlpPolicy",
        env,
        learning_rate=agent.learning_rate,
        buffer_size=agent.buffer_size,
        learning_starts=agent.warmup,
        batch_size=agent.batch_size,
        train_freq=agent.train_every // agent.envs,
        gradient_steps=agent.gradient_steps,
        n_steps=agent.lookahead,
        target_update_interval=agent.target_every,
        exploration_initial_eps=agent.epsilon,
        exploration_final_eps=agent.epsilon,
        max_grad_norm=agent.max_gradient,
        policy_kwargs=same_network(learner),
        device=learner.device,
    )


def advance_peer(model, threads, steps):
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    model.learn(steps, reset_num_timesteps=False)


def compare(title, steps, own, peers, with_options=None):
    for peer in peers:
        assert weights(getattr(peer, "q_net", peer.policy)) == weights(own.network)
    learners = [own, with_options] if with_options else [own]
    rivals = [partial(learner.advance, steps) for learner in learners]
    rivals += [partial(advance_peer, peer, own.agent.threads, steps) for peer in peers]
    with ExitStack() as stack:
        for each in (*learners, *(peer.env for peer in peers)):
            stack.enter_context(closing(each))
        speeds = steps / in_turn(*rivals, rounds=1 + ROUNDS)[:, 1:]  # the first round warms up
    assert all(peer.num_timesteps == own.steps for peer in peers)
    theirs = max(speeds[len(learners) :], key=np.median)
    print(
        f"{title}, {weights(own.network):,} weights: {span(speeds[0], 0)} against "
        f"{span(theirs, 0)} steps/s, {span(speeds[0] / theirs)} times",
        flush=True,
    )
    if with_options:
        print(f"  Option-Critic: {span(speeds[1] / speeds[0])} of our PPO's speed", flush=True)


def cartpole(steps=8192):
    own, with_options = (
        ours(CARTPOLE, kind(), steps) for kind in (sojourn.PPO, sojourn.OptionCritic)
    )
    peer = their_ppo(make_vec_env(CARTPOLE, own.agent.envs), own)
    compare("PPO on CartPole", steps, own, [peer], with_options)


def dqn(steps=4096):
    own = ours(CARTPOLE, sojourn.DQN(double=False, exploration=0.01), steps)
    peer = their_dqn(make_vec_env(CARTPOLE, own.agent.envs), own)
    compare("DQN on CartPole", steps, own, [peer])


def their_games(name, count):
    games = partial(make_atari_env, f"ale_py:{name}", count)
    envs = games(), games(vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"})
    return [VecFrameStack(env, 4) for env in envs]


def atari(steps=1024):
    same = {"precision": "float32", "preset": "compact"}
    plain_dqn = sojourn.DQN(double=False, exploration=0.01, warmup=512, buffer_size=10_000, **same)
    for game in ("Breakout", "Assault"):
        name = f"{game}NoFrameskip-v4"
        for title, agent, theirs in (
            ("PPO", sojourn.PPO(**same), their_ppo),
            ("DQN", plain_dqn, their_dqn),
        ):
            own = ours(name, agent, steps)
            peers = [theirs(env, own) for env in their_games(name, own.agent.envs)]
            compare(f"{title} on {game}", steps, own, peers)


if __name__ == "__main__":
    for each in sys.argv[1:] or ["cartpole", "dqn", "atari"]:
        {"cartpole": cartpole, "dqn": dqn, "atari": atari}[each]()
