"""The first guess at the number of options (Liu, Zhu and Liu, 2021).

Count, for each state, the random episodes that passed through it. The estimate m is the number of
states that share the highest count, and the counts from m to the cap c are tried.

As printed, the paper replaces m by 2 when it is within the cap, and by the negative c - m when it
is not. We read that as: start at m if 2 ≤ m ≤ c, else at 2.
"""

from contextlib import closing

import numpy as np

from sojourn.core.budget import Budget
from sojourn.experience.walks import Walk, random_walk
from sojourn.options.clustering import MOST_CLUSTERED, ClusteredExplorer
from sojourn.problems.problem import Problem

_MOST_STEPS = 5_000_000


def visit_estimate(
    problem: Problem, budget: Budget, rng: np.random.Generator, *, clustered: bool
) -> tuple[int, int]:
    """The estimate m, and the steps of random play that it took."""
    if clustered:
        with closing(ClusteredExplorer(problem, rng)) as explorer:
            explorer.explore(min(budget.steps, MOST_CLUSTERED), budget.episodes)
        walk = explorer.walk
    else:
        with closing(problem.world()) as world:
            walk = random_walk(world, Budget(min(budget.steps, _MOST_STEPS), budget.episodes), rng)
    return most_visited(walk), len(walk.state)


def most_visited(walk: Walk) -> int:
    states = np.concatenate([walk.state, walk.next_state])
    passed = np.unique(np.stack([states, np.tile(walk.episode, 2)]), axis=1)[0]
    episodes = np.unique(passed, return_counts=True)[1]
    return int((episodes == episodes.max()).sum())


def counts_to_sweep(estimate: int, cap: int) -> list[int]:
    return list(range(estimate if 2 <= estimate <= cap else min(2, cap), cap + 1))
