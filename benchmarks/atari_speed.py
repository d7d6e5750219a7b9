"""Training's share of the emulator's own rate: `python benchmarks/atari_speed.py [GAME ...]`.

The emulator plays at random, with the agents' frames, copies and threads, and no network. All take
turns, so that they share any change in the machine's speed. Start-up and DQN's warm-up are left out.
"""

import sys
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

import sojourn
from rounds import ROUNDS, in_turn, span
from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget
from sojourn.core.parallel import cores
from sojourn.training.plan import plan

STEPS = 4096
AGENTS = {
    "ppo": sojourn.PPO(),
    "option-critic": sojourn.OptionCritic(),
    "oc-sqo": sojourn.OptionCritic(options="auto"),
    "dqn": sojourn.DQN(warmup=1024, exploration=0.001),
}


def play(games, rng):
    for _ in range(STEPS // games.num_envs):
        games.step(rng.integers(games.single_action_space.n, size=games.num_envs))


@one_blas_thread()
def measure(game, threads):
    problem = sojourn.pose(f"{game}NoFrameskip-v4")
    agents = (agent.changed(threads=threads, device="cpu") for agent in AGENTS.values())
    learners = [plan(problem, agent, Budget(1_000_000)).build(0) for agent in agents]
    games = problem.make_env.vector(learners[0].agent.envs, threads)
    games.reset(seed=0)
    rivals = [partial(play, games, np.random.default_rng(0))]
    rivals += [partial(learner.advance, STEPS) for learner in learners]
    with ExitStack() as stack:
        for each in (games, *learners):
            stack.enter_context(closing(each))
        emulator, *speeds = STEPS / in_turn(*rivals, rounds=1 + ROUNDS)[:, 1:]
    print(f"{game} on {threads} cores: the emulator takes {span(emulator, 0)} steps/s")
    for name, speed in zip(AGENTS, speeds, strict=True):
        shares = 100 * speed / emulator
        print(f"  {name}: {np.median(speed):,.0f}, or {np.median(shares):.0f}% ({span(shares, 0)})")


if __name__ == "__main__":
    for each in sys.argv[1:] or ["Breakout", "Assault"]:
        measure(each, cores())
