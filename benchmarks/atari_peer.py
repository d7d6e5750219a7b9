"""Scores at equal wall time, beside Stable-Baselines3: `python benchmarks/atari_peer.py`.

We train for a number of steps, and the peer then for as many seconds, each on one core. It has its
CnnPolicy, its Atari wrappers, one copy of the game and its default settings. Those are not meant for short
runs on Atari. So its PPO is also run with RL Zoo's, whose rate would hardly fall in so few steps, and its DQN
with ten times as many copies to the target. Its DQN's ε falls to ours, over a tenth of its expected steps.
A score is the mean of the whole games that ended in the last fifth of the steps, and its standard error.
"""

import time
from contextlib import closing
from itertools import product

import numpy as np
import stable_baselines3 as sb3
import torch
from scipy.stats import sem
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

import sojourn
from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget
from sojourn.core.parallel import local_pool
from sojourn.training.plan import plan

STEPS, SEED = 300_000, 0
OURS = {"ppo": sojourn.PPO(threads=1, device="cpu"), "dqn": sojourn.DQN(threads=1, device="cpu")}
ZOO = {
    "copies": 8,
    "n_steps": 128,
    "n_epochs": 4,
    "batch_size": 256,
    "learning_rate": 2.5e-4,
    "clip_range": 0.1,
    "ent_coef": 0.01,
}
PEERS = {
    "ppo": {"its defaults": {}, "RL Zoo's": ZOO},
    "dqn": {"its defaults": {}, "a quicker target": {"target_update_interval": 1000}},
}
_PROBE_STEPS = 1000
_ENDLESS = 10**9


def late_games(steps, returns):
    steps, returns = np.array(steps), np.array(returns)
    return returns[steps > 0.8 * steps.max()]


def in_words(games, steps):
    return f"{games.mean():.1f} ± {sem(games):.1f} in {len(games)} games, after {steps:,} steps"


def ours(name, agent):
    planned = plan(sojourn.pose(name), OURS[agent], Budget(STEPS))
    with one_blas_thread(), closing(planned.build(SEED)) as learner:
        began = time.monotonic()
        games = learner.advance(STEPS)
        return time.monotonic() - began, late_games(games["step"], games["return"])


def make_peer(name, agent, copies=1, **settings):
    kind = sb3.PPO if agent == "ppo" else sb3.DQN
    games = VecFrameStack(make_atari_env(f"ale_py:{name}", copies, seed=SEED), 4)
    return kind("CnnPolicy", games, seed=SEED, device="cpu", **settings)


def expected_dqn_steps(name, seconds):
    probe, began = make_peer(name, "dqn", buffer_size=_PROBE_STEPS), time.monotonic()
    probe.learn(_PROBE_STEPS)
    return int(_PROBE_STEPS * seconds / (time.monotonic() - began))


def theirs(name, agent, settings, seconds):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if agent == "dqn":
        expected = expected_dqn_steps(name, seconds)
        settings = settings | {
            "buffer_size": 2 * expected,
            "exploration_fraction": 0.1 * expected / _ENDLESS,
            "exploration_final_eps": 0.01,
        }
    peer = make_peer(name, agent, **settings)
    games, deadline = [], time.monotonic() + seconds

    def goes_on(local, _):
        ended = (info["episode"]["r"] for info in local["infos"] if "episode" in info)
        games.extend((peer.num_timesteps, score) for score in ended)
        return time.monotonic() < deadline

    peer.learn(_ENDLESS, callback=goes_on)
    return peer.num_timesteps, late_games(*zip(*games, strict=True))


def contest(game, agent):
    name = f"{game}NoFrameskip-v4"
    seconds, own = ours(name, agent)
    lines = [f"{agent} on {game}, {seconds:.0f} s: {in_words(own, STEPS)}"]
    for title, settings in PEERS[agent].items():
        steps, games = theirs(name, agent, settings, seconds)
        ratio = own.mean() / games.mean()
        lines.append(f"  {title}: {in_words(games, steps)}; ours is {ratio:.1f} times that")
    return "\n".join(lines)


if __name__ == "__main__":
    games, agents = zip(*product(["Breakout", "Assault"], OURS), strict=True)
    with local_pool(None) as pool:
        for line in pool.map(contest, games, agents):
            print(line, flush=True)
