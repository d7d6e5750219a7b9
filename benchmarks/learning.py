"""Learning SMDPs: `python benchmarks/learning.py [samples] [criss-cross] [queues]`."""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import queues
import sojourn
from sojourn.envs.model_env import ModelEnv
from sojourn.parallel import local_pool

CRISS_CROSS_SEEDS = 1
CASES = Path(__file__).parents[1] / "tests" / "cases" / "published"


def trained(problem, agent, seed, **budget):
    with TemporaryDirectory() as out:
        run = sojourn.train(
            problem, agent, seed=seed, out=out, figures=False, progress=False, **budget
        )
        return run.policy, run.result


def gap_from_samples(name, agent, seed):
    """On a model the tables see sampled next states and mean durations; the network sees samples of both."""
    if agent == "actor-critic":
        return trained(name, sojourn.ActorCritic(expectations=False), seed, steps=100_000)[1]["gap"]
    return trained(name, agent, seed)[1]["gap"]


def samples():
    with local_pool(None) as pool:
        for name in (
            CASES / "tijms_maintenance.csv",
            CASES / "howard_foreman.csv",
            "actor-example",
        ):
            for agent in ("q-learning", "sarsa", "actor-critic"):
                gaps = list(pool.map(partial(gap_from_samples, name, agent), range(10)))
                print(
                    f"{Path(name).stem}, {agent}: median {np.median(gaps):.2%}, worst {max(gaps):.2%}",
                    flush=True,
                )


class Uniformized(ModelEnv):
    """Equal steps in time, which is how PPO can be given a network of queues."""

    RATE = 4.2

    def step(self, action):
        events = self.model.outcomes(self.state, self.named(self._choices, action))
        rates, cost = np.cumsum([event.rate for event in events]), sum(self.state)
        which = rates.searchsorted(self.np_random.random() * self.RATE)
        observation, info = self._arrive(
            events[which].next_state if which < len(events) else self.state
        )
        return observation, -cost / self.RATE, False, False, info


def criss_cross():
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    model = sojourn.load("criss-cross")
    best, env = sojourn.solve(model).gain, Uniformized(model.dynamics)
    for seed in range(CRISS_CROSS_SEEDS):
        policy, result = trained(model.dynamics, "actor-critic", seed)
        own = sojourn.evaluate(model, policy)
        torch.set_num_threads(1)
        envs = VecNormalize(DummyVecEnv([partial(Uniformized, model.dynamics)] * 16))
        peer, deadline = (
            PPO("MlpPolicy", envs, n_steps=256, batch_size=256, seed=seed),
            time.monotonic() + result["seconds"],
        )
        peer.learn(10**9, lambda *_, end=deadline: time.monotonic() < end)
        actions, _ = peer.predict(
            envs.normalize_obs(np.array(model.states, np.float32)), deterministic=True
        )
        theirs = sojourn.evaluate(
            model,
            [env.named(env.choices(s), a) for s, a in zip(model.states, actions, strict=True)],
        )
        print(
            f"seed {seed}: {own.gain / best - 1:.3%} over the optimum in {result['steps']:,} steps and "
            f"{result['seconds']:.0f} s; PPO {theirs.gain / best - 1:.1%} in {peer.num_timesteps:,} steps",
            flush=True,
        )


def eight_queues():
    import resource

    model, best = queues.queues(), queues.optimum()
    policy, result = trained(model, "actor-critic", 0)
    low, high = np.array(sojourn.evaluate(model, policy, steps=1_000_000).interval) / best - 1
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{low:.2%} to {high:.2%} over the optimum, in {result['seconds']:.0f} s and {memory:.2f} GB"
    )


if __name__ == "__main__":
    for each in sys.argv[1:] or ["queues", "samples", "criss-cross"]:
        {"samples": samples, "criss-cross": criss_cross, "queues": eight_queues}[each]()
