"""Chooses the tabular agents' defaults for maps: the same random search for each, on four rooms.

Every agent gets as many draws, on seeds that no reported figure uses. A draw is scored by the mean
length of its training episodes plus five times that under its final policy, relative to the optimum.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import sojourn
from sojourn.api.pose import pose
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.training.plan import plan

DRAWS, SEEDS = 150, range(1000, 1012)
VALUES = {
    "learning_rate": [0.1, 0.25, 0.5, 0.75, 1.0],
    "half_life": [3, 10, 30, 100, 1000],
    "epsilon": [0.01, 0.03, 0.1, 0.2, 0.3],
}
OPTIONS = {
    "option_epsilon": [0.01, 0.05, 0.2],
    "policy_rate": [0.25, 0.5, 1, 2],
    "termination_rate": [0.05, 0.25, 1],
    "deliberation_cost": [0.0, 1e-4, 1e-3],
}


def ratios(agent, problem, best, seed, episodes):
    learner = plan(problem, agent, Budget(episodes=episodes)).build(seed)
    lengths = learner.advance(UNLIMITED // 2)["length"]
    final = problem.score(learner.policy(), seed).episode_length
    return lengths.mean() / best, final / best


def main(name="four-rooms", episodes=1000):
    problems = [pose(sojourn.load(name), seed) for seed in SEEDS]
    optima = [problem.best_score().episode_length for problem in problems]
    searches = {
        sojourn.QLearning: VALUES,
        sojourn.Sarsa: VALUES,
        sojourn.OptionCritic: VALUES | OPTIONS,
    }
    for kind, choices in searches.items():
        rng = np.random.default_rng(0)
        draws = [{key: rng.choice(values) for key, values in choices.items()} for _ in range(DRAWS)]

        def judge(draw, kind=kind):
            runs = zip(problems, optima, SEEDS, strict=True)
            return np.mean([ratios(kind(**draw), *run, int(episodes)) for run in runs], axis=0)

        with ThreadPoolExecutor() as pool:
            results = np.array(list(pool.map(judge, draws)))
        for k in np.argsort(results @ [1, 5])[:3]:
            settings = {key: float(value) for key, value in draws[k].items()}
            print(
                f"{kind.name}: training {results[k, 0]:.3f}, final {results[k, 1]:.3f}, {settings}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
