"""Our defaults on both papers' problems, over many seeds: `python benchmarks/papers.py [actor] [rooms]`."""

import sys
from contextlib import closing
from functools import partial

import numpy as np

import sojourn
from sojourn.agents.catalogue import as_agent
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.core.parallel import local_pool
from sojourn.training.plan import plan


def trial(name, agent, rate, seed):
    """What `train` does, without the files."""
    problem = pose(sojourn.load(name), seed, discount_rate=rate)
    with closing(plan(problem, agent, Budget(), workers=1).build(seed)) as learner:
        while learner.progress < 1:
            learner.advance(10**7)
        score, best = problem.score(learner.policy(), seed), problem.best_score()
        return learner.summary() | {
            "score": score.value,
            "episode_length": score.episode_length,
            "optimal_score": best.value,
            "optimal_episode_length": best.episode_length,
            "steps": learner.steps,
        }


def columns(pool, name, agent, rate, seeds, keys):
    results = list(pool.map(partial(trial, name, agent, rate), range(seeds)))
    return [np.array([result.get(key, 1) for result in results]) for key in keys]


def actor(pool):
    for rate in (0, 0.05):
        costs, best = columns(
            pool, "actor-example", sojourn.Actor(), rate, 20, ["score", "optimal_score"]
        )
        gaps = costs / best - 1
        print(f"defaults, α = {rate}: median gap {np.median(gaps):.3%}, worst {gaps.max():.3%}")


def rooms(pool):
    keys = "episode_length", "optimal_episode_length", "steps", "options"
    for name in ("q-learning", "sarsa", "option-critic", "oc-sqo"):
        lengths, best, steps, options = columns(
            pool, "four-rooms", as_agent(name, {}), None, 30, keys
        )
        excess = lengths / best - 1
        print(
            f"{name}: {excess.mean():.1%} ± {excess.std(ddof=1) / 30**0.5:.1%} over the optimum, "
            f"worst {excess.max():.1%}, {steps.mean():,.0f} steps, counts {np.bincount(options)[1:]}"
        )


if __name__ == "__main__":
    with local_pool(None) as workers:
        for experiment in sys.argv[1:] or ["actor", "rooms"]:
            {"actor": actor, "rooms": rooms}[experiment](workers)
