from itertools import pairwise

import numpy as np
import pytest

import sojourn
from sojourn.agents.oc_sqo.estimate import counts_to_sweep, most_visited
from sojourn.experience.walks import Walk


def test_the_estimate_counts_episodes_not_visits():
    paths = [[0, 1, 1, 1, 1, 3, 4], [0, 2, 3, 4], [0, 2, 3, 5]]
    steps = [(n, a, 0, b) for n, path in enumerate(paths) for a, b in pairwise(path)]
    assert most_visited(Walk(*np.array(steps).T)) == 2


@pytest.mark.parametrize(
    ("estimate", "counts"), [(4, [4, 5]), (1, [2, 3, 4, 5]), (9, [2, 3, 4, 5])]
)
def test_the_sweep_starts_at_the_estimate_if_it_is_within_the_cap(estimate, counts):
    assert counts_to_sweep(estimate, 5) == counts


@pytest.mark.parametrize(
    ("problem", "steps", "search"),
    [
        ("four-rooms", 200_000, {}),
        ("four-rooms", 200_000, {"estimate": "visits", "search": "sweep"}),
        ("FrozenLake-v1", 6000, {}),
    ],
)
def test_one_seed_gives_one_result_on_any_number_of_cores(problem, steps, search):
    agent = sojourn.OptionCritic(options="auto", max_options=3, candidate_seeds=2, **search)
    one, two = (sojourn.train(problem, agent, steps=steps, seed=1, jobs=jobs) for jobs in (1, 2))
    assert one.metrics.equals(two.metrics)
    assert one.result | {"run": 0, "seconds": 0} == two.result | {"run": 0, "seconds": 0}
    assert one.result["steps"] == one.result["exploration_steps"] + sum(
        c["steps"] for c in one.result["candidates"]
    )
    assert 0.99 * steps < one.result["steps"] <= steps
