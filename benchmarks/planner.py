"""How good the planner is with its defaults: python benchmarks/planner.py [SEEDS [CASE ...]].

Every policy is priced exactly. Each line has the median and the range over the seeds from 0.
"""

import sys
import time
from functools import partial

import gymnasium as gym
import numpy as np

import sojourn
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan

MOST_STEPS = 1_000_000
FACTOR = 0.99


def learner_of(problem, seed, steps):
    return plan(problem, sojourn.Planner(), Budget(steps)).build(seed)


def policy_after(problem, seed, steps):
    learner = learner_of(problem, seed, steps)
    learner.advance(steps)
    return learner.policy()


def gap(name, steps, seed, *, one_path=False):
    """In percent of the optimum."""
    model = sojourn.load(name)
    problem = pose(model, seed)
    policy = policy_after(pose(model.to_env(), seed) if one_path else problem, seed, steps)
    return 100 * abs(problem.evaluate(policy).score / problem.optimum().score - 1)


def steps_to_a_good_route(name, seed):
    """Until the episode length is first within 20% of the best, looking after each 10% more steps."""
    problem = pose(sojourn.load(name), seed)
    learner, good = learner_of(problem, seed, MOST_STEPS), 1.2 * problem.best_score().episode_length
    while learner.progress < 1:
        learner.advance(max(100, learner.steps // 10))
        if problem.score(learner.policy()).episode_length < good:
            break
    return learner.steps


def shortfall(name, steps, seed, **arguments):
    """Of the discounted return, in percent of the best, by the environment's own table."""
    make_env = partial(gym.make, name, **arguments)
    policy, env = policy_after(pose(make_env, seed), seed, steps), make_env().unwrapped
    states, actions = np.arange(env.observation_space.n), env.action_space.n
    moves, rewards = np.zeros((len(states), actions, len(states))), np.zeros((len(states), actions))
    for state, by_action in env.P.items():
        for action, outcomes in by_action.items():
            for chance, after, reward, ended in outcomes:
                moves[state, action, after] += FACTOR * chance * (not ended)
                rewards[state, action] += chance * reward

    def values(taken):
        return np.linalg.solve(np.eye(len(states)) - moves[states, taken], rewards[states, taken])

    best = found = values([policy.act(state) for state in states])
    for _ in range(30):
        best = values((rewards + moves @ best).argmax(axis=1))
    start = env.initial_state_distrib
    return 100 * abs(start @ found / (start @ best) - 1)


CASES = {
    "tandem-2M": partial(gap, "tandem", 2_000_000),
    "tandem-20M": partial(gap, "tandem", 20_000_000),
    "tandem-path-500k": partial(gap, "tandem", 500_000, one_path=True),
    "criss-cross-2M": partial(gap, "criss-cross", 2_000_000),
    "four-rooms": partial(steps_to_a_good_route, "four-rooms"),
    "nine-rooms": partial(steps_to_a_good_route, "nine-rooms"),
    "sixteen-rooms": partial(steps_to_a_good_route, "sixteen-rooms"),
    "lake-10k": partial(shortfall, "FrozenLake-v1", 10_000, map_name="8x8"),
    "lake-100k": partial(shortfall, "FrozenLake-v1", 100_000, map_name="8x8"),
    "taxi-10k": partial(shortfall, "Taxi-v4", 10_000),
    "cliff-2k": partial(shortfall, "CliffWalking-v1", 2000),
}

if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    for case in sys.argv[2:] or CASES:
        began = time.monotonic()
        low, middle, high = np.percentile(
            [CASES[case](seed) for seed in range(seeds)], [0, 50, 100]
        )
        seconds = (time.monotonic() - began) / seeds
        print(
            f"{case:18}{middle:10.2f} ({low:.2f} to {high:.2f}), {seconds:.1f} s each", flush=True
        )
