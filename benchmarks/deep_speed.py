"""Steps per second beside Stable-Baselines3: `python benchmarks/deep_speed.py [cartpole] [dqn] [breakout]`.

Both get the same settings, threads, arithmetic and size of network. Start-up is left out. On Atari,
Stable-Baselines3 runs with whichever of its two vector environments is faster.
"""

import sys
import time
from contextlib import closing

import ale_py
import gymnasium as gym
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack

import sojourn
from sojourn.envs.problem import pose
from sojourn.learning import Budget
from sojourn.runs.learners import plan

gym.register_envs(ale_py)
BREAKOUT = "BreakoutNoFrameskip-v4"


def speed(advance, steps):
    """The best of three stretches, after one to warm up."""
    times = []
    for _ in range(4):
        began = time.perf_counter()
        advance(steps)
        times.append(time.perf_counter() - began)
    return steps / min(times[1:])


def ours(name, agent, steps):
    planned = plan(pose(sojourn.load(name), 0), agent, Budget(4 * steps))
    with closing(planned.build(0)) as learner:
        return speed(learner.advance, steps), planned.agent


def theirs(model, threads, steps):
    torch.set_num_threads(threads)
    with closing(model.env):
        return speed(lambda count: model.learn(count, reset_num_timesteps=False), steps)


def their_ppo(policy, env, agent):
    return sb3.PPO(
        policy,
        env,
        n_steps=agent.rollout,
        batch_size=agent.batch_size,
        n_epochs=agent.epochs,
        learning_rate=agent.learning_rate,
        gae_lambda=agent.trace_decay,
        clip_range=agent.clip,
        ent_coef=agent.entropy,
    )


def show(title, own, peer):
    print(f"{title}: {own:,.0f} against {peer:,.0f} steps/s, {own / peer:.2f} times", flush=True)


def cartpole(steps=8192):
    own, agent = ours("CartPole-v1", sojourn.PPO(), steps)
    model = their_ppo("MlpPolicy", make_vec_env("CartPole-v1", agent.envs), agent)
    show("PPO on CartPole", own, theirs(model, agent.threads, steps))
    show(
        "Option-Critic against our PPO", ours("CartPole-v1", sojourn.OptionCritic(), steps)[0], own
    )


def dqn(steps=4096):
    own, agent = ours("CartPole-v1", sojourn.DQN(double=False), steps)
    model = sb3.DQN(
        "MlpPolicy",
        make_vec_env("CartPole-v1", agent.envs),
        learning_rate=agent.learning_rate,
        buffer_size=agent.buffer_size,
        learning_starts=agent.warmup,
        batch_size=agent.batch_size,
        train_freq=agent.train_every // agent.envs,
        gradient_steps=agent.gradient_steps,
        n_steps=agent.lookahead,
        target_update_interval=agent.target_every,
        policy_kwargs={"net_arch": [agent.hidden] * 2},
    )
    show("DQN on CartPole", own, theirs(model, agent.threads, steps))


def breakout(steps=1024):
    own, agent = ours(BREAKOUT, sojourn.PPO(precision="float32"), steps)
    peers = []
    for kind in (DummyVecEnv, SubprocVecEnv):
        env = VecFrameStack(make_atari_env(f"ale_py:{BREAKOUT}", agent.envs, vec_env_cls=kind), 4)
        peers.append(theirs(their_ppo("CnnPolicy", env, agent), agent.threads, steps))
    show("PPO on Breakout", own, max(peers))
    options, _ = ours(BREAKOUT, sojourn.OptionCritic(precision="float32"), steps)
    show("Option-Critic against our PPO", options, own)


if __name__ == "__main__":
    for each in sys.argv[1:] or ["cartpole", "dqn", "breakout"]:
        {"cartpole": cartpole, "dqn": dqn, "breakout": breakout}[each]()
